defmodule Pelemay.Compiler.Lower.FusionTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  test "a list that is bound inside an expression is made once for the code after it too" do
    twins =
      twins do
        def counted(rows) do
          Enum.map(rows, fn row ->
            share =
              1 /
                (
                  big = Enum.reject(row, &(&1 < 2))
                  Enum.product(big) + length(big)
                )

            {share, Enum.min(big), length(big)}
          end)
        end

        def in_a_subject(rows) do
          Enum.map(rows, fn row ->
            case (
                   halves = Enum.map(row, &div(&1, 2))
                   Enum.sum(halves) + length(halves)
                 ) do
              0 -> 0
              _ -> Enum.sum(halves) * length(halves)
            end
          end)
        end
      end

    for function <- [:counted, :in_a_subject],
        do: assert_native_twice(twins, function, [[[1, 2, 3], [4, 0]]])

    assert twins.native.counted([[1, 2, 3]]) == [{0.125, 2, 2}]
    assert twins.native.in_a_subject([[4, 6]]) == [10]
  end

  for threads <- [1, 3] do
    test "with #{threads} threads, hours of inner steps do not come before an earlier stage's error" do
      twins =
        twins backend: :cpu, threads: unquote(threads) do
          def made(list, n), do: list |> check() |> Enum.map(&spin(1..n, &1))
          def passed(list, range), do: list |> check() |> Enum.map(&spin(range, &1))

          def nested(list, n) do
            for x <- check(list), i <- 1..n, j <- 1..n, k <- 1..n, reduce: 0 do
              state -> rem(state * 3 + x + i + j + k, 7)
            end
          end

          def in_elements(pairs) do
            pairs
            |> Enum.map(fn {x, range} -> {div(6, x), range} end)
            |> Enum.map(fn {x, range} -> spin(range, x) end)
          end

          def beside(list, range) do
            checked = check(list)
            state = spin(range, 1)
            Enum.sum(checked) + state
          end

          defp check(list), do: Enum.map(list, &div(6, &1))
          defp spin(range, x), do: Enum.reduce(range, x, &rem(&1 + 3 * &2, 7))
        end

      calls = fn last, n ->
        [
          made: [[1, last], n ** 3],
          passed: [[1, last], 1..(n ** 3)],
          nested: [[1, last], n],
          in_elements: [[{1, 1..(n ** 3)}, {last, 1..2}]],
          beside: [[1, last], 1..(n ** 3)]
        ]
      end

      for {function, args} <- calls.(2, 20), do: assert_native(twins, function, args)
      for {function, args} <- calls.(0, 50_000), do: assert_handed_back(twins, function, args)
      assert_native(twins, :made, [[1], 100_000])
      assert_native(twins, :passed, [[1], 1..100_000])
    end
  end

  test "a sum that a vector loop works out and does not keep may still overflow" do
    twins =
      twins do
        def sometimes(bytes, gain) do
          for <<x <- bytes>>, reduce: 0.0 do
            total ->
              more = total + x * gain
              if x == 9, do: total, else: more
          end
        end

        def never(bytes, gain) do
          for <<x <- bytes>>, reduce: 0.0 do
            total ->
              _more = total + x * gain
              total + x * 1.0e306
          end
        end

        def in_a_guard(bytes, gain) do
          for <<x <- bytes>>, reduce: 0.0 do
            total when is_float(total + x * gain) -> total + x * 1.0e306
            total -> total
          end
        end

        def in_its_branch(bytes, gain) do
          for <<x <- bytes>>, reduce: 0.0 do
            total -> if x == 9, do: total + x / 4, else: total + x * gain
          end
        end
      end

    zeros = :binary.copy(<<0>>, 300)
    bytes = Enum.join([zeros, <<8>>, zeros, <<9>>, zeros])

    for function <- [:sometimes, :never, :in_a_guard, :in_its_branch],
        do: assert_native_twice(twins, function, [bytes, 0.5])

    assert_handed_back(twins, :sometimes, [bytes, 1.5e307])
    assert_handed_back(twins, :never, [bytes, 1.98e307])
    assert_native(twins, :in_a_guard, [bytes, 1.98e307])
    assert Pelemay.explain(twins.native) =~ ~r/in_its_branch.*with vector loops/s
  end
end
