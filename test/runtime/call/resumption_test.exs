defmodule Pelemay.Runtime.Call.ResumptionTest do
  use ExUnit.Case
  import Pelemay.Test.Twins
  alias Pelemay.Runtime.Resumption

  @funs [map: &__MODULE__.triple/1, filter: &__MODULE__.odd?/1, reject: &__MODULE__.odd?/1]

  def triple(x), do: 3 * x
  def odd?(x), do: rem(x, 2) == 1

  test "each element is finished once and in order, whichever stretches are declined" do
    for source <- [1..400_000, 900_000..-300_000//-3, Enum.to_list(1..400_000)],
        {stage, fun} <- [{:reduce, &rem(&1 + 31 * &2, 1_000_003)} | @funs] do
      plain = &apply(Enum, stage, if(stage == :reduce, do: [&1, &2, fun], else: [&1, fun]))
      offers = :counters.new(1, [])

      native = fn stretch, acc ->
        :counters.add(offers, 1, 1)

        case rem(:counters.get(offers, 1), 7) do
          3 -> :interrupted
          5 -> :hand_back
          _ -> {:ok, plain.(stretch, acc)}
        end
      end

      start = if stage == :reduce, do: 7, else: []

      assert Resumption.run(:interrupted, stage, source, start, fun, native) ==
               {nil, plain.(source, start)}

      assert :counters.get(offers, 1) > 0
    end
  end

  test "a source that cannot be cut is left to Enum" do
    run =
      &Resumption.run(:interrupted, :map, &1, [], fn x -> x end, fn _, _ -> flunk("offered") end)

    assert run.(MapSet.new([1])) == {nil, [1]}
    assert run.(1..0//1) == {nil, []}
    assert catch_error(run.([1 | 2])) == :function_clause
  end

  test "a call that starts before its kernel is ready ends natively" do
    # The number makes a kernel that no cache has.
    modulus = 1_000_000 + :rand.uniform(1_000_000_000)

    twins =
      compile(
        quote do
          def run(rounds) do
            1..rounds
            |> Enum.reduce([1], fn n, [x | _] = seen -> [spin(x + n, 20_000) | seen] end)
            |> Enum.sum()
          end

          defp spin(x, 0), do: x
          defp spin(x, n), do: spin(rem(x * 31 + n, unquote(modulus)), n - 1)
        end,
        threads: 1
      )

    total = twins.native.run(10_000)
    assert counts(twins.native).native_calls > 0
    assert total == twins.plain.run(10_000)
  end

  test "one odd element leaves the others native" do
    twins =
      twins threads: 1 do
        def run(xs), do: Enum.map(xs, &{spin(&1, 500)})
        defp spin(x, 0), do: x
        defp spin(x, n), do: spin(rem(x * 31 + n, 1_000_003), n - 1)
      end

    # An integer this wide has the 128-bit kernel compiled too, and then fails on that.
    odd = [1, 2, 3, 4, 2 ** 200]
    for _ <- 1..2, do: {Pelemay.await(twins.native), assert_same(twins, :run, [odd])}
    Pelemay.await(twins.native)
    assert_same(twins, :run, [odd ++ Enum.to_list(1..50_000)])
    assert counts(twins.native).native_calls > 0
    assert_same(twins, :run, [Enum.to_list(1..50_000) ++ [:odd]])
  end
end
