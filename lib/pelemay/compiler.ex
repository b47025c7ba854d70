defmodule Pelemay.Compiler do
  @moduledoc false
  # Runs when a module's body has ended. Its definitions are expanded by then, so aliases, imports,
  # attributes and macros already mean what Elixir says they mean.

  alias Pelemay.Compiler.{Blocks, Definitions, LoadHook, Rewriter}
  alias Pelemay.Site

  @spec __before_compile__(Macro.Env.t()) :: Macro.t()
  defmacro __before_compile__(env) do
    marked = Blocks.take_marked_clauses(env.module)
    definitions = Definitions.all(env.module)
    module = %{env: env, marked: marked, helpers: final_definitions(definitions, env.module)}

    definitions
    |> Enum.reduce([], &rewrite_definition(&1, &2, module))
    |> Enum.reverse()
    |> Enum.sort_by(& &1.line)
    |> LoadHook.define(env)
  end

  # Those that are sure to be the code that runs. A hook that comes after this one may redefine any
  # function or add clauses to it, and `@on_load` may put a NIF in its place.
  defp final_definitions(definitions, module) do
    last_hook? = match?([{__MODULE__, _} | _], Module.get_attribute(module, :before_compile))
    nifs = Module.get_attribute(module, :nifs) || []
    loads? = Module.get_attribute(module, :on_load) != nil

    for {function, [_ | _] = clauses} <- definitions,
        last_hook? and function not in nifs and
          not (loads? and Module.defines?(module, function, :def)),
        into: %{},
        do: {function, clauses}
  end

  defp rewrite_definition({function, clauses}, sites, %{env: env} = module) do
    {rewritten, sites} =
      Enum.map_reduce(clauses, sites, fn {meta, _, _, _} = clause, sites ->
        case module.marked do
          %{^clause => options} ->
            Rewriter.rewrite(
              clause,
              %{blank: blank_site(function, meta, options, env), helpers: module.helpers},
              sites
            )

          %{} ->
            {clause, sites}
        end
      end)

    if rewritten !== clauses, do: Definitions.replace(env.module, function, rewritten)
    sites
  end

  defp blank_site(function, meta, options, env) do
    %Site{
      module: env.module,
      function: function,
      file: Path.relative_to_cwd(env.file),
      line: Keyword.get(meta, :line, env.line),
      stages: [],
      backend: options.backend,
      strict: options.strict
    }
  end
end
