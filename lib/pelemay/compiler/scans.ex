defmodule Pelemay.Compiler.Scans do
  @moduledoc false
  # Recognises a scan: a tail recursion that steps along a list or a binary until it meets something,
  # and only compares and counts on its way. Parsers call one for each token:
  #
  #     defp indent(<<?\s, rest::binary>>, width), do: indent(rest, width + 1)
  #     defp indent(_line, width), do: width
  #
  # The BEAM takes a nanosecond or two a step, and the input's size does not tell how many there will
  # be. So even a site's closed gate costs a good part of a call.

  alias Pelemay.Compiler.{Definitions, Locals, Syntax}

  @spec scan?(Definitions.function_id(), [Definitions.clause()]) :: boolean()
  def scan?(function, clauses) do
    {steps, ends} = Enum.split_with(clauses, &(Locals.called(elem(&1, 3)) == function))

    steps != [] and Enum.all?(steps, &step?/1) and Enum.all?(ends, &light?(elem(&1, 3))) and
      Enum.any?(ends, fn {_, patterns, _, _} -> not Enum.any?(patterns, &empty?/1) end)
  end

  defp step?({_, patterns, guards, {_function, _, args}}),
    do: Enum.any?(patterns, &takes_front?/1) and light?(guards) and light?(args)

  defp takes_front?({:=, _, sides}), do: Enum.any?(sides, &takes_front?/1)
  defp takes_front?(pattern), do: match?([_ | _], pattern) or match?({:<<>>, _, [_ | _]}, pattern)

  defp empty?(pattern), do: pattern in [[], ""] or match?({:<<>>, _, []}, pattern)

  defp light?({{:., _, [:erlang, name]}, _, args}) do
    arity = length(args)

    (name in [:+, :-, :andalso, :orelse] or :erl_internal.comp_op(name, arity) or
       :erl_internal.bool_op(name, arity) or :erl_internal.type_test(name, arity)) and
      light?(args)
  end

  defp light?({left, right}), do: light?([left, right])
  defp light?({:{}, _, fields}) when is_list(fields), do: light?(fields)
  defp light?(list) when is_list(list), do: Enum.all?(list, &light?/1)
  defp light?(code), do: Syntax.version(code) != nil or Syntax.constant?(code)
end
