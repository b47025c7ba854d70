defmodule Pelemay.Compiler.Syntax do
  @moduledoc false
  # Questions about expanded code.

  @doc "Elixir gives each binding of a clause a version of its own. `nil` for what is no variable."
  @spec version(Macro.t()) :: term()
  def version({name, meta, context}) when is_atom(name) and is_atom(context), do: meta[:version]
  def version(_other), do: nil

  @doc "Every place that names a variable, patterns included."
  @spec variables(Macro.t()) :: [Macro.t()]
  def variables(code), do: for(part <- Macro.prewalker(code), version(part), do: part)

  @doc "The variables that a match binds for the code after this code."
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

  def constant?({form, _, parts}) when form in [:{}, :%{}, :%], do: constant?(parts)
  def constant?({left, right}), do: constant?(left) and constant?(right)
  def constant?(list) when is_list(list), do: Enum.all?(list, &constant?/1)
  def constant?(other), do: is_number(other) or is_atom(other) or is_binary(other)

  @doc "Whether evaluating it does nothing: it cannot raise, so its place in the order is free."
  @spec simple?(Macro.t()) :: boolean()
  def simple?(code),
    do: version(code) != nil or function?(code) or constant?(code) or match?({:<<>>, _, []}, code)

  @doc "Whether it is written as a range."
  @spec range?(Macro.t()) :: boolean()
  def range?({{:., _, [Range, :new]}, _, _}), do: true
  def range?({:%, _, [Range, _]}), do: true
  def range?({:%{}, _, fields}), do: {:__struct__, Range} in fields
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

  defp bound_by(pattern) do
    pattern |> Macro.prewalk(&if(match?({:^, _, [_]}, &1), do: nil, else: &1)) |> variables()
  end
end
