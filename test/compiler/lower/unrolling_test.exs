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

  test "an element that needs more iterations than are written out goes to the program" do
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

  # Each of these defines `f/2`, which is called as `f(x, 0)`.
  @spellings [
    "defp f(0, s), do: s; defp f(n, s) do rest = div(n, 100); f(rest, s + rem(n, 100)) end",
    "defp f(0, s), do: s; defp f(n, s), do: f(tens(n), s + 1); defp tens(n), do: div(n, 10)",
    "@base 16; defp f(0, s), do: s; defp f(n, s), do: f(div(n, @base), s + rem(n, @base))",
    "defp f(n, s) when n > 0, do: f(Integer.floor_div(n, 7), s + 1); defp f(_, s), do: s",
    "defp f(n, s), do: if(n == 0, do: s, else: f(n >>> 4, s + (n &&& 15)))",
    "defp f(n, s), do: (case n do 0 -> s; _ -> f(n |> div(10) |> div(10), s + 1) end)",
    "defp f(n, s), do: (cond do n < 10 -> s + n; true -> f(div(n - rem(n, 10), 10), s + 1) end)",
    "defp f(n, s) when is_integer(n) and n <= 0, do: s; defp f(n, s), do: f(div(n, 8), s + 1)",
    "defp f(1, s), do: s; defp f(n, s), do: f(div(n, 2), s + 1)",
    "defp f(n, i) when i < 6, do: f(rem(n * 31, 1009), i + 1); defp f(n, _), do: n",
    "defp f(n, -12), do: n; defp f(n, i), do: f(n + i, i - 3)",
    "defp f(0, _), do: 0; defp f(n, s), do: rem(n, 10) + f(div(n, 10), s)",
    "defp f(0, s), do: s; defp f(n, s) when rem(n, 2) == 1, do: f(div(n, 4), s + 0.5); " <>
      "defp f(n, s), do: if(n == 6, do: :six, else: f(div(n, 8), s + 1))"
  ]

  for code <- @spellings do
    test "it is unrolled: #{code}" do
      code = "def run(list), do: Enum.map(list, &f(&1, 0)); " <> unquote(code)
      twins = compile(Code.string_to_quoted!(code))
      assert_in_blocks(twins, [Enum.to_list(1..300) ++ [987_654_321, 2 ** 32 - 1]])
    end
  end

  test "a recursion that is long, or whose bound depends on the data, is not unrolled" do
    for code <- [
          "defp f(n, 50), do: n; defp f(n, i), do: f(n + i, i + 1)",
          "defp f(0, s), do: s; defp f(n, s), do: f(n - 1, s + n)",
          "defp f(n, s) when n > 99, do: s; defp f(n, _), do: f(n * 2, 0)",
          "defp f(0, _), do: 1; defp f(n, s), do: f(div(n, 4), s) + f(div(n, 8), s)"
        ] do
      twins = compile(Code.string_to_quoted!("def run(l), do: Enum.map(l, &f(&1, 0)); " <> code))
      assert_native(twins, :run, [[1, 20]])
      refute Pelemay.explain(twins.native) =~ "kernel for"
    end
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
