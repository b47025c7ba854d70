defmodule Pelemay.Runtime.Call.BailoutReasonsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  alias Pelemay.Array

  defp assert_reason(twins, args, message) do
    assert_handed_back(twins, :run, args)
    assert Pelemay.explain(twins.native) =~ message
  end

  for threads <- [1, 3] do
    test "a sum on #{threads} threads says that it raises only where Elixir does" do
      twins =
        twins backend: :cpu, threads: unquote(threads) do
          def run(list), do: list |> Enum.map(&(&1 + 0)) |> Enum.sum()
        end

      zeros = List.duplicate(0, 5000)
      assert_reason(twins, [zeros ++ [2 ** 62, 2 ** 62, 2 ** 62, 0.5]], "more than 64 bits when")
      assert_reason(twins, [zeros ++ [1.0e308, 1.0e308]], ~r/:\d+: the last .* the code raises/)
    end
  end

  test "an infinity that is made an integer raises, and is not too wide" do
    twins =
      twins do
        def run(list, by), do: Enum.map(list, &trunc(&1 / by))
        def packed(data, by), do: for(<<x::16 <- data>>, into: <<>>, do: <<trunc(x / by)::16>>)
      end

    assert_handed_back(twins, :run, [[1, 2], 0])
    assert_handed_back(twins, :packed, [<<1::16, 2::16>>, 0])
    assert [_, _] = Regex.scan(~r/because the code raises/, Pelemay.explain(twins.native))
  end

  test "a source is blamed for what is wrong with it" do
    twins = twins(do: def(run(source), do: Enum.map(source, &{&1})))
    assert_reason(twins, [(2 ** 70)..(2 ** 70 + 3)], "a range did not have bounds")
    assert_reason(twins, [MapSet.new([1])], "no list, range, array or plain map")
    assert_reason(twins, [%{Array.new(:s16) | data: <<1>>}], "an array's type or data")
  end

  test "a failed task reports the reason that one thread finds" do
    twins =
      twins backend: :cpu, threads: 3 do
        def run(sources), do: Enum.map(sources, &Enum.map(&1, fn x -> {:math.sin(x)} end))
      end

    sources = List.duplicate([1, 2], 500)
    assert_parallel(twins, :run, [sources])
    assert_reason(twins, [sources ++ [(2 ** 70)..(2 ** 70)]], "a range did not have bounds")
  end

  test "a sort says when the order of ties stopped it" do
    twins = twins(do: def(run(list), do: Enum.sort_by(list, &(&1 * 0))))
    assert_reason(twins, [[1, 1.0, 1, 1.0, 2]], "compare equal")
  end

  test "a binary that is too long to append to is not called odd" do
    twins = twins(do: def(run(list, start), do: for(x <- list, into: start, do: <<x>>)))
    assert_reason(twins, [[1], :binary.copy(<<1>>, 100_000)], "to append to")
    refute Pelemay.explain(twins.native) =~ "odd bit"
  end

  test "an integer that is too wide for an array of floats does not raise" do
    twins = twins(do: def(run(list, array), do: for(x <- list, into: array, do: x)))
    assert_reason(twins, [[2 ** 70], Array.new(:f64)], "where it became a float")
  end
end
