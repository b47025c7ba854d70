defmodule Pelemay.Compiler do
  @moduledoc false
  # Runs when a module's body has ended. Its definitions are expanded by then, so aliases, imports,
  # attributes and macros already mean what Elixir says they mean.

  alias Pelemay.Compiler.{Blocks, Definitions, LoadHook, Rewriter}

  @spec __before_compile__(Macro.Env.t()) :: Macro.t()
  defmacro __before_compile__(env) do
    marked = Blocks.take_marked_clauses(env.module)

    env.module
    |> Definitions.all()
    |> Enum.reduce([], &rewrite_definition(&1, &2, marked, env))
    |> Enum.reverse()
    |> Enum.sort_by(& &1.line)
    |> LoadHook.define(env)
  end

  defp rewrite_definition({function, clauses}, sites, marked, env) do
    {rewritten, sites} =
      Enum.map_reduce(clauses, sites, fn clause, sites ->
        case marked do
          %{^clause => options} -> Rewriter.rewrite(clause, function, options, env, sites)
          %{} -> {clause, sites}
        end
      end)

    if rewritten !== clauses, do: Definitions.replace(env.module, function, rewritten)
    sites
  end
end
