defmodule Pelemay.Compiler.Lower.LibraryTest do
  # These tests cover the corners where a function of Enum or Stream is more than a walk over its elements.
  use ExUnit.Case, async: true
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  test "a sorter sees only the two ends of a range" do
    twins =
      twins do
        def greatest(source), do: Enum.max(source, &(div(60, &1) >= rem(&2, 7)))
        def least(source), do: Enum.min(source, &(rem(&1, 7) <= rem(&2, 7)), fn -> :none end)
      end

    for source <- [1..20, 20..1//-3, 5..5, 3..18//4, Enum.to_list(1..20), [0]],
        function <- [:greatest, :least],
        do: assert_native(twins, function, [source])

    assert twins.native.least(1..20) == 1
    assert twins.native.least(Enum.to_list(1..20)) == 7
    assert_native(twins, :least, [1..0//1])
    assert_handed_back(twins, :greatest, [0..0])
  end

  test "entries of a large map that tie keep the order in which each function meets them" do
    twins =
      twins do
        def sort(map), do: Enum.sort(map, fn {_, a}, {_, b} -> a >= b end)
        def rising(map), do: Enum.sort_by(map, &elem(&1, 1))
        def falling(map), do: Enum.sort_by(map, &elem(&1, 1), :desc)
        def by_sorter(map), do: Enum.sort_by(map, &elem(&1, 1), &>=/2)
        def best(map), do: Enum.max_by(map, &elem(&1, 1), &>/2)
        def last_few(map), do: map |> Stream.take(-3) |> Enum.map(&elem(&1, 0))
        def joined(map), do: map |> Stream.concat([{0, 0}]) |> Enum.map(&elem(&1, 0))
      end

    for size <- [20, 100],
        function <- [:sort, :rising, :falling, :by_sorter, :best, :last_few, :joined],
        do: assert_native(twins, function, [Map.new(1..size, &{&1, rem(&1, 3)})])
  end

  test "a stream checks its arguments even if nothing goes through it" do
    twins =
      twins do
        def sizes(rows, offset, count, size) do
          Enum.map(rows, fn row ->
            _numbered = Stream.with_index(row, offset)
            _few = row |> Stream.take(count) |> Stream.drop(count)
            _chunks = Stream.chunk_every(row, size)
            length(row)
          end)
        end
      end

    assert_native(twins, :sizes, [[[1], [2, 3]], 1, 1, 1])

    for arguments <- [[1.0, 1, 1], [1, nil, 1], [1, 1, 0]],
        do: assert_handed_back(twins, :sizes, [[[1], [2, 3]] | arguments])
  end

  test "a guard that fails half way builds nothing of what failed" do
    twins =
      twins do
        def verdicts(rows) do
          Enum.map(rows, fn {flag, key} ->
            case if(flag, do: [[key]], else: []) do
              list when %{{hd(list)} => 1} == %{{[1]} => 1} -> :built
              _ when hd(key) < flag -> :compared
              _ -> :neither
            end
          end)
        end
      end

    rows = [{true, 1}, {false, 1}, {false, [1]}, {true, 2}]
    assert_native_twice(twins, :verdicts, [rows])
    assert twins.native.verdicts(rows) == [:built, :neither, :compared, :neither]
  end

  test "a guard that is sure to have failed reads no term after that" do
    for guard <- ["k === hd(x)", "x.a.b == k", "k === [1 | elem(x, 0)]"] do
      source = "def run(xs, k), do: for(x <- xs, do: match?(_ when [{x} + 1, #{guard}] == k, x))"
      {twins, _warning} = with_io(:stderr, fn -> compile(Code.string_to_quoted!(source)) end)
      assert_native_twice(twins, :run, [[1, [[1]], %{}, {2}], [1]])
    end
  end

  test "a guard that builds an improper list does not fail" do
    twins =
      twins do
        def verdicts(rows) do
          Enum.map(rows, fn
            {cell, head, tail} when cell == [head | tail] -> :same
            _ -> :other
          end)
        end
      end

    assert_native(twins, :verdicts, [[{[1, 2], 1, [2]}, {[1], 1, [2]}]])
    assert_native(twins, :verdicts, [[{[1 | 2], 1, 2}]])
    assert twins.native.verdicts([{[1 | 2], 1, 2}]) == [:same]
  end
end
