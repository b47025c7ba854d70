defmodule Pelemay.Compiler.Opt.LanesTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defp assert_in_lanes(twins, args), do: assert_vectorised(twins, :run, args)

  test "uneven loops over integers, of which some outgrow their lanes" do
    twins =
      twins do
        def run(list, k), do: for(x <- list, x != 7, do: gcd(x, k))
        defp gcd(a, a), do: a
        defp gcd(a, b) when a > b, do: gcd(a - b, b)
        defp gcd(a, b), do: gcd(a, b - a)
      end

    for n <- [5, 6], do: assert_native_twice(twins, :run, [Enum.to_list(1..n), 360])
    for n <- [31, 32, 33, 700], do: assert_in_lanes(twins, [Enum.to_list(1..n), 360])

    large = Enum.map(1..99, &(&1 * 2 ** 25))
    assert_in_lanes(twins, [large, 2 ** 29])
    for k <- [2 ** 30, 2 ** 32], do: assert_native_twice(twins, :run, [large, k])

    assert_in_lanes(twins, [Enum.to_list(1..40), 100_003])
  end

  test "a lane that overflows or raises goes on alone" do
    twins =
      twins do
        def run(list), do: Enum.map(list, &steps(&1, 0))
        defp steps(1, n), do: n
        defp steps(x, n) when rem(x, 2) == 0, do: steps(div(x, 2), n + 1)
        defp steps(x, n) when x > 0, do: steps(3 * x + 1, n + 1)
      end

    assert_in_lanes(twins, [Enum.to_list(1..500)])
    assert_native_twice(twins, :run, [Enum.to_list(1..50) ++ [2 ** 58 - 1, 27]])
    assert_handed_back(twins, :run, [Enum.to_list(1..50) ++ [-4, 27]])
  end

  test "floats, and no harm from looking past an early exit" do
    twins =
      twins do
        def run(list, limit), do: Enum.find_index(list, &(grow(1, &1 / 64, 0, limit) == 9))
        defp grow(x, _rate, n, limit) when x > limit, do: n
        defp grow(x, rate, n, limit), do: grow(x * (1 + rate) + rate, rate, n + 1, limit)
      end

    assert_in_lanes(twins, [Enum.to_list(1..200), 100])
    assert_in_lanes(twins, [Enum.to_list(1..40) ++ [0, -64, nil | :tail], 100])
    assert_handed_back(twins, :run, [Enum.to_list(900..990), 1.797e308])
  end

  test "division and remainders of either sign, up to and past what a double holds" do
    twins =
      twins do
        def run(list, k), do: Enum.reduce(list, [], &[euclid(&1, k, 0) | &2])
        defp euclid(a, 0, sum), do: {a, sum}
        defp euclid(a, b, sum), do: euclid(b, rem(a, b), sum + div(a, b) + div(b, 7))
      end

    :rand.seed(:exsss, 14)

    for bits <- [20, 49, 50, 51, 54, 58], sign <- [1, -1] do
      list = for _ <- 1..400, do: :rand.uniform(2 ** (bits + 1)) - 2 ** bits
      edges = for by <- -2..2, edge <- [2 ** bits, -(2 ** bits)], do: edge + by
      args = [edges ++ list, sign * (:rand.uniform(2 ** bits) + 1)]
      if bits < 50, do: assert_in_lanes(twins, args), else: assert_native_twice(twins, :run, args)
    end
  end

  test "a loop that starts from the last one's result" do
    twins =
      twins do
        def run(list), do: Enum.scan(list, 1, &down(&1 + &2, 0))
        defp down(x, n) when x < 3, do: n + x
        defp down(x, n), do: down(x - 3, n + 1)
      end

    assert_native_twice(twins, :run, [Enum.to_list(1..300)])
  end
end
