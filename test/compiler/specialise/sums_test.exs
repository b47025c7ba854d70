defmodule Pelemay.Compiler.Specialise.SumsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  setup_all do
    twins =
      twins do
        def total(source), do: source |> Enum.map(& &1) |> Enum.sum()
        def squares(source, k), do: Enum.sum(Enum.map(source, &(&1 * &1 * k)))

        def halves_from(source, n),
          do: source |> Enum.map(&if(&1 < n, do: &1, else: &1 / 2)) |> Enum.sum()
      end

    %{twins: twins}
  end

  test "an empty sum is the integer 0", %{twins: twins} do
    for source <- [[], 1..0//1], do: assert_native(twins, :squares, [source, 1.5])
  end

  test "integer sums pass 64 and 128 bits natively, in both directions", %{twins: twins} do
    for k <- [1, -1],
        source <- [1..5_000_000, List.duplicate(2 ** 62 + 12_345, 5000), [2 ** 32, 1], [2 ** 32]] do
      assert_native(twins, :squares, [source, k])
    end

    for list <- [
          [2 ** 63 - 1, 1],
          [-(2 ** 63), -1],
          [-(2 ** 63)],
          [2 ** 62, 2 ** 62, -(2 ** 63)],
          [2 ** 59 - 1, 1]
        ] do
      assert_native(twins, :total, [list])
    end
  end

  test "floats are added in their order", %{twins: twins} do
    assert_native(twins, :total, [
      for(_ <- 1..10_001, do: :rand.normal() * 10 ** :rand.uniform(12))
    ])

    assert_native(twins, :total, [[minus_zero()]])
    assert_handed_back(twins, :total, [[1.0e308, 1.0e308, -1.0e308]])
  end

  test "a sum is exact until its first float", %{twins: twins} do
    assert_native(twins, :total, [[2 ** 53, 1, 1, 0.5, 1, 1]])
    assert_native(twins, :total, [List.duplicate(2 ** 45 + 1, 3000) ++ [0.1, 7]])
    assert_native(twins, :total, [List.duplicate(0.1, 3000) ++ List.duplicate(2 ** 45 + 1, 3000)])
    for n <- [0, 5000, 20_000], do: assert_native(twins, :halves_from, [1..10_000, n])
    assert_handed_back(twins, :total, [[2 ** 62, 2 ** 62, 2 ** 62, 0.5]])
  end

  test "a term that is no number raises", %{twins: twins} do
    for list <- [[nil], [1, true], [1.5, "2"]], do: assert_handed_back(twins, :total, [list])
  end
end
