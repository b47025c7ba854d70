defmodule Pelemay.Frontend.Sites.ShortLoops do
  @moduledoc false
  # This module recognises tail recursions whose calls are so short that even a site's closed gate
  # would slow them. Their arguments give a probe nothing to measure. There are two kinds:
  #
  #     defp bits(0, count), do: count                        # It divides an argument by a literal,
  #     defp bits(n, count), do: bits(div(n, 2), count + 1)   # so it has few steps.
  #
  #     defp indent(<<?\s, rest::binary>>, n), do: indent(rest, n + 1)   # A scan compares and counts
  #     defp indent(_line, n), do: n                                     # up to a token's end.

  alias Pelemay.Frontend.{Definitions, Locals, Syntax}

  @light [:+, :-, :andalso, :orelse]
  @arithmetic @light ++ ~w(* div rem band bor bxor bsl bsr)a

  @spec logarithmic?(Definitions.function_id(), [Definitions.clause()]) :: boolean()
  def logarithmic?({_name, arity} = function, clauses) do
    {steps, _ends} = split(function, clauses)

    steps != [] and only?(function, clauses, @arithmetic) and
      Enum.any?(0..(arity - 1)//1, fn index -> Enum.all?(steps, &divides?(&1, index)) end)
  end

  @spec scan?(Definitions.function_id(), [Definitions.clause()]) :: boolean()
  def scan?(function, clauses) do
    {steps, ends} = split(function, clauses)
    any_pattern? = fn {_, patterns, _, _}, test -> Enum.any?(patterns, test) end

    steps != [] and only?(function, clauses, @light) and
      Enum.all?(steps, fn step -> any_pattern?.(step, &takes_front?/1) end) and
      not Enum.all?(ends, fn clause -> any_pattern?.(clause, &empty?/1) end)
  end

  defp split(function, clauses),
    do: Enum.split_with(clauses, &(Locals.called(elem(&1, 3)) == function))

  defp divides?({_, patterns, _, {_function, _, args}}, index) do
    case Enum.at(args, index) do
      {{:., _, [:erlang, operator]}, _, [value, literal]} when is_integer(literal) ->
        ((operator == :div and literal > 1) or (operator == :bsr and literal > 0)) and
          Syntax.version(value) != nil and
          Syntax.version(value) == Syntax.version(Enum.at(patterns, index))

      _other ->
        false
    end
  end

  defp takes_front?({:=, _, sides}), do: Enum.any?(sides, &takes_front?/1)
  defp takes_front?(pattern), do: match?([_ | _], pattern) or match?({:<<>>, _, [_ | _]}, pattern)

  defp empty?(pattern), do: pattern in [[], ""] or match?({:<<>>, _, []}, pattern)

  # `only?` returns whether the function has nothing but its own tail calls, these operators,
  # tests, and terms that it writes out.
  defp only?(function, clauses, operators) do
    Enum.all?(clauses, fn {_, _, guards, body} ->
      code = if Locals.called(body) == function, do: elem(body, 2), else: body
      plain?([guards, code], operators)
    end)
  end

  defp plain?({{:., _, [:erlang, name]}, _, args}, operators) do
    arity = length(args)

    (name in operators or :erl_internal.comp_op(name, arity) or :erl_internal.bool_op(name, arity) or
       :erl_internal.type_test(name, arity)) and plain?(args, operators)
  end

  defp plain?({form, _, parts}, operators) when form in [:{}, :|] and is_list(parts),
    do: plain?(parts, operators)

  defp plain?({left, right}, operators), do: plain?([left, right], operators)
  defp plain?(list, operators) when is_list(list), do: Enum.all?(list, &plain?(&1, operators))
  defp plain?(code, _operators), do: Syntax.version(code) != nil or Syntax.constant?(code)
end
