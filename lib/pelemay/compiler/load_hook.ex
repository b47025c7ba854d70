defmodule Pelemay.Compiler.LoadHook do
  @moduledoc false
  # Makes a module list its sites, and announce them when it is loaded.

  alias Pelemay.Runtime.Registry
  alias Pelemay.Site

  @spec define([Site.t()], Macro.Env.t()) :: Macro.t()
  def define([], _env), do: nil

  def define(sites, env) do
    # A module has one hook, so this one calls the user's.
    own_hook =
      case Module.delete_attribute(env.module, :on_load) do
        nil -> :ok
        {name, 0} -> {name, [], []}
      end

    quote generated: true do
      @doc false
      def __pelemay_sites__, do: unquote(Macro.escape(sites))

      @on_load :__pelemay_load__

      # A release loads this before any of Pelemay. The registry finds such modules when it starts.
      @doc false
      def __pelemay_load__ do
        with :ok <- unquote(own_hook) do
          case :erlang.whereis(unquote(Registry)) do
            :undefined -> :ok
            _ -> unquote(Registry).loading(__MODULE__, __pelemay_sites__())
          end
        end
      end
    end
  end
end
