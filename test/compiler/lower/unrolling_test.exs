defmodule Pelemay.Compiler.Lower.UnrollingTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defp ran_a_program?(twins),
    do: Pelemay.explain(twins.native) =~ "\n  specialised kernel, for the data"

  defp assert_in_blocks(twins, args) do
    assert_native_twice(twins, :run, args)
    assert Pelemay.explain(twins.native) =~ ~r/kernel for .*: gives/
    refute ran_a_program?(twins)
  end

  test "a recursion over digits runs in blocks, and in the program for wide integers" do
    twins =
      twins do
        def run(source, k), do: Enum.map(source, &(reversed(&1, 0) + reversed(k, 0)))
        defp reversed(0, digits), do: digits
        defp reversed(n, digits), do: reversed(div(n, 10), digits * 10 + rem(n, 10))
      end

    for source <- [-3000..3000, [0], [10 ** 14 + 7, 5, -(10 ** 14)]],
        do: assert_in_blocks(twins, [source, 120])

    for wide <- [2 ** 50 - 1, 2 ** 55, 10 ** 25],
        do: assert_native_twice(twins, :run, [Enum.to_list(1..3000) ++ [wide], 1])

    assert ran_a_program?(twins)
    assert_handed_back(twins, :run, [[12, 3.5], 1])
  end

  test "an element that needs more rounds than are written out goes to the program" do
    twins =
      twins do
        def run(list), do: list |> Enum.map(&ones(&1, 0)) |> Enum.sum()
        defp ones(n, count), do: if(n > 0, do: ones(n >>> 1, count + (n &&& 1)), else: count)
      end

    assert_in_blocks(twins, [[-1, 0, 1, 77, 2 ** 32 - 1]])
    for n <- [2 ** 32, 2 ** 33 - 1, 2 ** 49], do: assert_native_twice(twins, :run, [[3, n]])
    assert ran_a_program?(twins)
  end

  test "a count down from a literal, whose values change type or raise on the way" do
    twins =
      twins do
        def run(list), do: Enum.map(list, &root(&1, 1, 6))
        defp root(_x, guess, 0), do: guess
        defp root(x, guess, _steps) when guess * guess == x, do: :exact
        defp root(x, guess, steps), do: root(x, (guess + x / guess) / 2, steps - 1)
      end

    assert_in_blocks(twins, [[1, 2, 2.5, 9, 1.0e9, -3.5]])
    assert_handed_back(twins, :run, [[4, -1]])
  end

  test "an error in a later element comes before a recursion that would never end" do
    twins =
      twins do
        def run(list), do: list |> Enum.map(&div(60, &1)) |> Enum.map(&length_of(&1, 0))
        defp length_of(0, bits), do: bits
        defp length_of(n, bits), do: length_of(n >>> 1, bits + 1)
      end

    assert_in_blocks(twins, [[1, 7, 61]])
    assert_handed_back(twins, :run, [[-1 | Enum.to_list(5000..0//-1)]])
  end

  test "a recursion of unknown length is left to the program" do
    twins =
      twins do
        def run(list, n), do: Enum.map(list, &down(&1, n))
        defp down(x, 0), do: x
        defp down(x, n), do: down(x + n, n - 1)
      end

    assert_native_twice(twins, :run, [[1, 2], 5])
    refute Pelemay.explain(twins.native) =~ "kernel for"
  end
end
