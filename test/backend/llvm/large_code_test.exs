defmodule Pelemay.Backend.Llvm.LargeCodeTest do
  # LLVM would take a minute to optimise the code here, so it runs unoptimised or is refused.
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  test "the balanced trees of the standard library run natively" do
    twins =
      twins do
        def set(keys), do: Enum.reduce(keys, :gb_sets.empty(), &:gb_sets.add_element/2)
        def tree(keys), do: Enum.reduce(keys, :gb_trees.empty(), &:gb_trees.enter(&1, [&1], &2))
      end

    keys = for i <- 1..200, do: rem(i * i, 97)
    for function <- [:set, :tree], do: assert_native_twice(twins, function, [keys])
  end

  test "so does a chain of a thousand divisions, in a program and in blocks" do
    twins =
      from_text("""
      def fold(list), do: Enum.reduce(list, 1, &step10(&1 + &2))
      def map(list), do: Enum.map(list, &step10/1)
      defp step0(x), do: rem(x * 5_000_011, 1_000_000_007)
      #{levels(10, &"defp step#{&1}(x), do: step#{&1 - 1}(step#{&1 - 1}(x))")}
      """)

    for function <- [:fold, :map], do: assert_native(twins, function, [[1, 2, 3]])
  end

  test "a program that keeps hundreds of terms across as many pauses is refused" do
    twins =
      from_text("""
      def run(rows) do
        Enum.map(rows, fn row ->
          #{levels(250, &"list#{&1} = elem(row, #{&1 - 1})")}
          0 #{Enum.map_join(1..250, &" + length(list#{&1})")}
        end)
      end
      """)

    assert_handed_back(twins, :run, [[Tuple.duplicate([1], 250)]])
    assert Pelemay.explain(twins.native) =~ "its code is too large for one kernel"
  end

  defp levels(count, line), do: Enum.map_join(1..count, "\n", line)
  defp from_text(text), do: compile(Code.string_to_quoted!(text), backend: :cpu, threads: 1)
end
