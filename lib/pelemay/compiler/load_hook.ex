defmodule Pelemay.Compiler.LoadHook do
  @moduledoc false
  # Makes a module list its sites, and announce them when it is loaded.

  alias Pelemay.Runtime.{Registry, Twin}
  alias Pelemay.Site

  @doc "`twinned` are the functions with twins, which Elixir would drop if it saw no use of them."
  @spec define([Site.t()], [{atom(), arity()}], Macro.Env.t()) :: Macro.t()
  def define([], _twinned, _env), do: nil

  def define(sites, twinned, env) do
    twins =
      for {name, arity} <- twinned,
          do: quote(do: &(unquote({Twin.name(name), [], nil}) / unquote(arity)))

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
        _ = unquote(twins)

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
