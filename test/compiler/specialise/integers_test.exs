defmodule Pelemay.Compiler.Specialise.IntegersTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @signed Enum.to_list(-40..40)

  setup_all do
    twins =
      twins do
        def plus(list, k), do: Enum.map(list, &(&1 + k))
        def square(list), do: Enum.map(list, &(&1 * &1))
        def square_mod(list, m), do: Enum.map(list, &rem(&1 * &1, m))
        def up_and_down(list), do: list |> Enum.map(&(&1 * 4096)) |> Enum.map(&div(&1, 8192))
        def negate(list), do: Enum.map(list, &(-&1))
        def magnitude(list), do: Enum.map(list, &abs/1)
        def quotient(list, by), do: Enum.map(list, &div(&1, by))
        def remainder(list, by), do: Enum.map(list, &rem(&1, by))
        def modulo(list, by), do: Enum.map(list, &Integer.mod(&1, by))
        def floored(list, by), do: Enum.map(list, &Integer.floor_div(&1, by))
        def share(list, whole), do: Enum.map(list, &div(whole, &1))
        def left(list, value), do: Enum.map(list, &(value <<< &1))
        def right(list, value), do: Enum.map(list, &(value >>> &1))
        def bitwise(list), do: Enum.map(list, &bxor(bnot(&1) &&& 0xFF0, &1 ||| 3))
        def power(list, base), do: Enum.map(list, &(base ** &1))
        def to_float(list), do: Enum.map(list, &(&1 * 1.0))
      end

    %{twins: twins}
  end

  test "integers cross every edge of a representation without wrapping", %{twins: twins} do
    for bits <- [31, 32, 50, 51, 53, 59, 62], offset <- -2..2, sign <- [1, -1] do
      edge = sign * 2 ** bits + offset
      for k <- [1, -1], do: assert_native(twins, :plus, [[0, edge, 5], k])

      for function <- [:negate, :magnitude, :up_and_down, :to_float],
          do: assert_native(twins, function, [[edge]])
    end
  end

  test "a wide integer is seen wherever it lies in a long list", %{twins: twins} do
    for at <- [0, 15, 16, 17, 500, 1023, 1024, 2999],
        wide <- [2 ** 50, -(2 ** 50) - 1, 2 ** 58 + 1, 2 ** 62] do
      assert_native(twins, :remainder, [
        List.replace_at(Enum.to_list(1..3000), at, wide),
        1_000_003
      ])
    end
  end

  test "a step may need 128 bits if the result fits in 64", %{twins: twins} do
    assert_native(twins, :square_mod, [[3, 2 ** 32 + 1, 2 ** 62 + 11, -(2 ** 63)], 1_000_003])
    assert_native(twins, :square, [[3_037_000_499, -3_037_000_499]])
  end

  test "results and inputs of up to 127 bits stay native", %{twins: twins} do
    assert_native(twins, :square, [[1, 3_037_000_500]])
    assert_native(twins, :plus, [[2 ** 63 - 1], 1])
    assert_native(twins, :plus, [[1, 2 ** 64, -(2 ** 126)], -1])
    assert_native(twins, :plus, [[1], 2 ** 64])
    assert_native(twins, :negate, [[-(2 ** 63)]])
    assert_native(twins, :quotient, [[-(2 ** 63)], -1])
  end

  test "wider ones go back to the BEAM", %{twins: twins} do
    assert_handed_back(twins, :square, [[1, 2 ** 64]])
    assert_handed_back(twins, :plus, [[2 ** 127 - 1], 1])
    assert_handed_back(twins, :plus, [[1, 2 ** 128], -1])
    assert_handed_back(twins, :plus, [[1], 2 ** 127])
  end

  test "division has Elixir's signs", %{twins: twins} do
    for function <- [:quotient, :remainder, :modulo, :floored],
        by <- [1, -1, 7, -7, 8, 2 ** 55] do
      assert_native(twins, function, [@signed ++ [2 ** 60, -(2 ** 60)], by])
      assert_native(twins, function, [@signed, by])
    end

    assert_native(twins, :remainder, [[-(2 ** 63)], -1])
    assert_native(twins, :share, [@signed -- [0], -5040])
  end

  test "division in doubles is exact beside every multiple", %{twins: twins} do
    for _ <- 1..300 do
      by = :rand.uniform(2 ** :rand.uniform(49)) * Enum.random([1, -1])
      most = div(2 ** 50 - 2, abs(by))
      list = for m <- [1, most, -most, :rand.uniform(most)], offset <- -1..1, do: m * by + offset
      for function <- [:quotient, :remainder], do: assert_native(twins, function, [list, by])
    end
  end

  test "a zero or float divisor raises", %{twins: twins} do
    for function <- [:quotient, :remainder, :modulo, :floored], by <- [0, 2.0] do
      assert_handed_back(twins, function, [@signed, by])
    end

    assert_handed_back(twins, :share, [@signed, 1])
  end

  test "shifts may be negative or wider than a word", %{twins: twins} do
    assert_native(twins, :left, [Enum.to_list(-70..59), -5])
    assert_native(twins, :right, [Enum.to_list(-40..130) ++ [2 ** 40], -1_000_001])
    assert_native(twins, :left, [[64, 126], 1])
    assert_handed_back(twins, :left, [[127], 1])
    assert_handed_back(twins, :left, [[2 ** 40], 1])
    assert_native(twins, :bitwise, [@signed])
  end

  test "a power is an integer or a float as its operands decide", %{twins: twins} do
    assert_native(twins, :power, [Enum.to_list(-3..39), 3])
    assert_native(twins, :power, [[0, 1000, 1001], -1])
    assert_native(twins, :power, [[0, 2, 0.5], 1.1])
    assert_native(twins, :power, [[40, 80], 3])
    assert_handed_back(twins, :power, [[81], 3])
    assert_handed_back(twins, :power, [[-1], 0])
  end
end
