defmodule Pelemay.Compiler.Definitions do
  @moduledoc false
  # Reads and replaces the expanded clauses of a module that is still open.

  @type function_id :: {atom(), arity()}
  @type clause :: {meta :: keyword(), args :: [Macro.t()], guards :: [Macro.t()], Macro.t()}

  @doc "Every `def` and `defp`, in an order that does not vary between builds."
  @spec all(module()) :: [{function_id(), [clause()]}]
  def all(module) do
    for function <- Enum.sort(Module.definitions_in(module)),
        {:v1, kind, _meta, clauses} <- [Module.get_definition(module, function)],
        kind in [:def, :defp],
        do: {function, clauses}
  end

  @spec clauses(module(), function_id()) :: [clause()]
  def clauses(module, function), do: elem(Module.get_definition(module, function), 3)

  @doc """
  Swaps a function's clauses and nothing else.

  This is Elixir's private API. The public way, `Module.delete_definition/2` and a new `def`,
  expands the code again: it repeats warnings, runs `@on_definition` twice, reads names in the
  imports at the module's end, and on 1.14 forgets which private macros were used.
  """
  @spec replace(module(), function_id(), [clause()]) :: :ok
  def replace(module, {name, arity} = function, clauses) do
    {{_key, kind, meta, file, check, {defaults, _, _}}, _old} =
      :elixir_def.take_definition(module, function)

    :elixir_def.store_definition(check, kind, meta, name, arity, file, module, defaults, clauses)
    :ok
  end

  @doc "Defines a private function like `function`, but for its name and its clauses."
  @spec copy_as_private(module(), function_id(), atom(), [clause()]) :: :ok
  def copy_as_private(module, {name, arity} = function, new_name, clauses) do
    {{_key, kind, meta, file, check, {defaults, _, _}}, old} =
      :elixir_def.take_definition(module, function)

    :elixir_def.store_definition(check, kind, meta, name, arity, file, module, defaults, old)
    unchecked = if check in [true, false], do: false, else: :none

    :elixir_def.store_definition(
      unchecked,
      :defp,
      meta,
      new_name,
      arity,
      file,
      module,
      0,
      clauses
    )

    :ok
  end

  @doc "Whether it is a definition that default arguments made, which cannot be replaced."
  @spec defaults?([clause()]) :: boolean()
  def defaults?(clauses), do: match?([{_, _, _, {:super, _, _}}], clauses)
end
