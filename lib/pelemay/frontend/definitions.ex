defmodule Pelemay.Frontend.Definitions do
  @moduledoc false
  # This module reads the expanded definitions of a module that is still open.

  @type function_id :: {atom(), arity()}
  @type clause :: {meta :: keyword(), args :: [Macro.t()], guards :: [Macro.t()], Macro.t()}

  @typedoc "A definition has the shape that it has in Elixir's debug information."
  @type t :: {function_id(), :def | :defp | :defmacro | :defmacrop, meta :: keyword(), [clause()]}

  @doc "`all` returns the definitions in an order that does not vary between builds."
  @spec all(module()) :: [t()]
  def all(module) do
    for function <- Enum.sort(Module.definitions_in(module)) do
      {:v1, kind, meta, clauses} = Module.get_definition(module, function)
      {function, kind, meta, clauses}
    end
  end

  @spec function?(t()) :: boolean()
  def function?({_function, kind, _meta, _clauses}), do: kind in [:def, :defp]

  @doc """
  `defaults?` returns whether the clauses only pass their arguments on, as those that default
  arguments make do.
  """
  @spec defaults?([clause()]) :: boolean()
  def defaults?(clauses), do: match?([{_, _, _, {:super, _, args}}] when is_list(args), clauses)
end
