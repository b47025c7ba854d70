defmodule Pelemay.Frontend.Syntax do
  @moduledoc false
  # This module answers questions about expanded code.

  @doc """
  Elixir gives each binding of a clause its own version. `version` returns that, or `nil` for
  anything but a variable.
  """
  @spec version(Macro.t()) :: term()
  def version({name, meta, context}) when is_atom(name) and name != :_ and is_atom(context),
    do: meta[:version]

  def version(_other), do: nil

  @doc "`variables` returns every occurrence of a variable, those in patterns included."
  @spec variables(Macro.t()) :: [Macro.t()]
  def variables(code), do: for(part <- Macro.prewalker(code), version(part), do: part)

  @doc """
  `map_children` maps over the expressions that are directly inside `code`, and over lists and
  clauses of them. It leaves out patterns, guards and the types of segments, which may look like
  calls but hold no code that runs as such.
  """
  @spec map_children(Macro.t(), acc, (Macro.t(), acc -> {Macro.t(), acc})) :: {Macro.t(), acc}
        when acc: term()
  def map_children({form, meta, [head, value]}, acc, fun) when form in [:=, :<-, :->] do
    {value, acc} = fun.(value, acc)
    {{form, meta, [head, value]}, acc}
  end

  def map_children({:"::", meta, [value, type]}, acc, fun) do
    {value, acc} = fun.(value, acc)
    {type, acc} = map_sizes(type, acc, fun)
    {{:"::", meta, [value, type]}, acc}
  end

  def map_children({:&, meta, [{:/, at, [{{:., _, _}, _, []} = remote, arity]}]}, acc, fun) do
    {remote, acc} = map_children(remote, acc, fun)
    {{:&, meta, [{:/, at, [remote, arity]}]}, acc}
  end

  def map_children({:&, _, [_]} = local, acc, _fun), do: {local, acc}

  # The heads of `cond` and of a `receive`'s timeout are expressions.
  def map_children({form, meta, [blocks]}, acc, fun) when form in [:cond, :receive] do
    {blocks, acc} =
      Enum.map_reduce(blocks, acc, fn
        {key, clauses}, acc when form == :cond or key == :after ->
          {clauses, acc} = Enum.map_reduce(clauses, acc, &map_arguments(&1, &2, fun))
          {{key, clauses}, acc}

        block, acc ->
          fun.(block, acc)
      end)

    {{form, meta, [blocks]}, acc}
  end

  def map_children({{:., _, _} = dot, meta, args}, acc, fun) when is_list(args) do
    {dot, acc} = map_arguments(dot, acc, fun)
    map_arguments({dot, meta, args}, acc, fun)
  end

  def map_children({_, _, args} = code, acc, fun) when is_list(args),
    do: map_arguments(code, acc, fun)

  def map_children({left, right}, acc, fun) do
    {[left, right], acc} = Enum.map_reduce([left, right], acc, fun)
    {{left, right}, acc}
  end

  def map_children(list, acc, fun) when is_list(list), do: Enum.map_reduce(list, acc, fun)
  def map_children(leaf, acc, _fun), do: {leaf, acc}

  @doc "`leaked` returns the variables that a match in `code` binds for the code after it."
  @spec leaked(Macro.t()) :: [Macro.t()]
  def leaked({:=, _, [pattern, value]}), do: bound_by(pattern) ++ leaked(value)
  def leaked({:case, _, [subject, _clauses]}), do: leaked(subject)
  def leaked({form, _, _}) when form in [:fn, :cond, :for, :with, :try, :receive], do: []
  def leaked({callee, _, args}) when is_list(args), do: leaked([callee | args])
  def leaked({left, right}), do: leaked([left, right])
  def leaked(list) when is_list(list), do: Enum.flat_map(list, &leaked/1)
  def leaked(_leaf), do: []

  @spec function?(Macro.t()) :: boolean()
  def function?(code), do: match?({form, _, [_ | _]} when form in [:fn, :&], code)

  @spec constant?(Macro.t()) :: boolean()
  def constant?({{:., _, [:erlang, sign]}, _, [number]}) when sign in [:+, :-],
    do: is_number(number)

  def constant?({form, _, parts}) when form in [:{}, :%{}, :%] and is_list(parts),
    do: constant?(parts)

  def constant?({left, right}), do: constant?(left) and constant?(right)
  def constant?(list) when is_list(list), do: Enum.all?(list, &constant?/1)
  def constant?(other), do: is_number(other) or is_atom(other) or is_binary(other)

  @doc """
  `simple?` returns whether evaluating `code` does nothing. Such code cannot raise, so it may be
  moved.
  """
  @spec simple?(Macro.t()) :: boolean()
  def simple?(code),
    do: version(code) != nil or function?(code) or constant?(code) or match?({:<<>>, _, []}, code)

  @doc "`range?` returns whether `code` is written as a range."
  @spec range?(Macro.t()) :: boolean()
  def range?({{:., _, [Range, :new]}, _, _}), do: true
  def range?({:%, _, [Range, _]}), do: true
  def range?({:%{}, _, [_ | _] = fields}), do: {:__struct__, Range} in fields
  def range?(_other), do: false

  @spec with_as_cases(keyword(), [Macro.t()]) :: Macro.t()
  def with_as_cases(meta, args) do
    {steps, [blocks]} = Enum.split(args, -1)
    other = {:other, [version: :unmatched], __MODULE__}
    otherwise = if blocks[:else], do: {:case, meta, [other, [do: blocks[:else]]]}, else: other

    List.foldr(steps, blocks[:do], fn
      {:<-, at, [head, value]}, rest ->
        {:case, at, [value, [do: [{:->, at, [[head], rest]}, {:->, at, [[other], otherwise]}]]]}

      step, rest ->
        {:__block__, [], [step, rest]}
    end)
  end

  defp map_arguments({callee, meta, args}, acc, fun) do
    {args, acc} = Enum.map_reduce(args, acc, fun)
    {{callee, meta, args}, acc}
  end

  defp map_sizes({:-, _, [_, _]} = traits, acc, fun),
    do: map_arguments(traits, acc, &map_sizes(&1, &2, fun))

  defp map_sizes({:size, _, [_]} = size, acc, fun), do: map_arguments(size, acc, fun)
  defp map_sizes(trait, acc, _fun), do: {trait, acc}

  # A pin and the size of a segment read their variables.
  defp bound_by(pattern) do
    pattern
    |> Macro.prewalk(fn
      {:^, _, [_]} -> nil
      {:"::", _, [value, _type]} -> [value]
      other -> other
    end)
    |> variables()
  end
end
