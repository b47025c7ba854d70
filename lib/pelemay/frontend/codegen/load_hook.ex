defmodule Pelemay.Frontend.Codegen.LoadHook do
  @moduledoc false
  # This module makes a module list its sites, and announce them when it is loaded.

  import Pelemay.Frontend.Codegen.Build
  alias Pelemay.Frontend.Definitions
  alias Pelemay.Jit.Registry
  alias Pelemay.Site

  @doc "`define` returns the definitions, and which of them is the module's `@on_load`."
  @spec define([Site.t()], module()) :: {[Definitions.t()], Definitions.function_id()}
  def define(sites, module) do
    meta = [generated: true]
    failure = variable(:failure)
    announce = call(Registry, :loading, [module, {:__pelemay_sites__, meta, []}], meta)

    # A release loads the module before any of Pelemay. The registry finds it when it starts.
    registry = call(:erlang, :whereis, [Registry], meta)
    announce = choice(registry, [{:undefined, :ok}, {any(), announce}], meta)

    # A module has one hook, so this one calls the user's.
    load =
      case Module.get_attribute(module, :on_load) do
        nil -> announce
        {name, 0} -> choice({name, meta, []}, [{:ok, announce}, {failure, failure}], meta)
      end

    definitions =
      for {name, body} <- [__pelemay_sites__: Macro.escape(sites), __pelemay_load__: load],
          do: {{name, 0}, :def, meta, [{meta, [], [], body}]}

    {definitions, {:__pelemay_load__, 0}}
  end
end
