defmodule Pelemay.Runtime.Builtins.OrderTest do
  # These tests check what is evaluated, and in which order answers come.
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  test "a stream stops where its consumer does, and an Enum stage does not" do
    twins =
      twins do
        def eager(l), do: l |> Enum.map(&div(6, &1)) |> Enum.find(&(&1 < 0))
        def lazy(l), do: l |> Stream.map(&div(6, &1)) |> Enum.find(&(&1 < 0))
        def both(l), do: l |> Enum.map(&div(6, &1)) |> Stream.map(&div(6, &1)) |> Enum.take(1)

        def endless(n),
          do: Stream.iterate(1, &(&1 * 3)) |> Stream.filter(&(&1 > 5)) |> Enum.take(n)

        def vast(n),
          do:
            1..1_000_000_000_000_000
            |> Stream.concat([0])
            |> Stream.drop(n)
            |> Enum.find(&(rem(&1, 7) == 0))
      end

    assert_handed_back(twins, :eager, [[1, -1, 0]])
    assert_native_twice(twins, :lazy, [[1, -1, 0 | :tail]])
    assert_native_twice(twins, :both, [[1, 7]])
    assert_handed_back(twins, :both, [[1, 0]])
    for n <- [0, 5], do: assert_native_twice(twins, :endless, [n])
    assert_native_twice(twins, :vast, [100])
  end

  test "a list that is unused, or used only in a branch, still raises" do
    twins =
      twins do
        def run(rows, flag) do
          Enum.map(rows, fn row ->
            _unused = Enum.map(row, &div(1, &1))
            rarely = Enum.map(row, &div(1, &1 - 1))
            if flag, do: Enum.sum(rarely), else: 0
          end)
        end
      end

    assert_native_twice(twins, :run, [[[2, 3]], true])
    for row <- [[2, 0], [2, 1]], do: assert_handed_back(twins, :run, [[row], false])
  end

  test "a range is summed, counted and indexed by a formula" do
    twins =
      twins do
        def total(range), do: Enum.sum(range)

        def facts(ranges),
          do: Enum.map(ranges, &{Enum.count(&1), Enum.at(&1, -2), Enum.max(&1), 10 in &1})
      end

    vast = 1..1_000_000_000_000_000//3
    assert_native_twice(twins, :total, [vast])
    assert_native_twice(twins, :facts, [[vast, 10..-7//-4, 5..5]])
  end

  test "ties go to the element that Elixir picks, or to Elixir" do
    twins =
      twins do
        def extremes(l), do: {Enum.min(l), Enum.max(l), Enum.min_max(l), Enum.max_by(l, &abs/1)}

        def stable(l),
          do: {Enum.sort_by(l, &abs/1), Enum.sort_by(l, &abs/1, :desc), Enum.sort(l, &>=/2)}

        def sorted(l), do: Enum.sort(l)
      end

    for list <- [[1, 1.0, -1], [1.0, 1, -1.0], [0.0, minus_zero(), 0]] do
      for function <- [:extremes, :stable], do: assert_native_twice(twins, function, [list])
      assert_handed_back(twins, :sorted, [list])
    end
  end

  test "a sort by key is as unstable as the VM's, where it starts on equal pairs" do
    twins = twins(do: def(run(l, order), do: Enum.sort_by(l, &abs/1, order)))
    assert_handed_back(twins, :run, [[1.0, 1, 0, 3], :asc])
    assert_handed_back(twins, :run, [[3, -2, minus_zero(), 0.0], :desc])
    assert_native(twins, :run, [[1, 1, -1, 1.0, 0, 3, 3], :asc])

    longer = fn _, lists -> for list <- lists, x <- [0, 1, 1.0, -1, 2], do: [x | list] end

    paths =
      for list <- Enum.reduce(1..5, [[]], longer),
          order <- [:asc, :desc],
          do: assert_same(twins, :run, [list, order])

    assert Enum.count(paths, &(&1 == :native)) > 0.75 * length(paths)
  end

  test "long sorts of every kind of key are stable" do
    twins = twins(do: def(run(l, order), do: Enum.sort_by(l, &elem(&1, 0), order)))

    keys = [
      fn -> :rand.uniform(50) - 25 end,
      fn -> :rand.normal() * 10 ** :rand.uniform(30) end,
      fn -> Enum.random([1, -1]) * 2 ** 62 + :rand.uniform(2 ** Enum.random([3, 40])) end,
      fn -> Enum.random([:rand.uniform(99), :rand.uniform(99) / 2, 2 ** 53 + 1, 2 ** 53 / 1]) end,
      fn -> Enum.random(["a", "ab", :a, nil, {1, :rand.uniform(9)}, [1.5], 3]) end
    ]

    for key <- keys, n <- [47, 300, 40_000], order <- [:asc, :desc] do
      assert_native(twins, :run, [for(i <- 1..n, do: {key.(), i}), order])
    end
  end

  test "a map is walked in the order of the function that walks it" do
    walks =
      quote do
        [
          Enum.map(map, &elem(&1, 0)),
          Enum.filter(map, &elem(&1, 1)),
          Enum.flat_map(map, &[&1]),
          Enum.reduce(map, [], &[&1 | &2]),
          for({key, _} <- map, do: key),
          map |> Stream.map(& &1) |> Enum.to_list(),
          map |> Enum.to_list() |> Enum.map(& &1),
          Enum.max_by(map, fn _ -> 0 end),
          Enum.sort_by(map, fn _ -> 0 end),
          Enum.sort_by(map, fn _ -> 0 end, :desc),
          Enum.find(map, & &1),
          Enum.group_by(map, fn _ -> 0 end),
          Enum.split_with(map, & &1),
          {Map.keys(map), Map.values(map)}
        ]
      end

    twins =
      compile(
        quote do
          def given(maps), do: Enum.map(maps, fn map -> unquote(walks) end)
          def built(lists), do: Enum.map(lists, fn list -> with_map(Enum.frequencies(list)) end)
          defp with_map(map), do: unquote(walks)
        end
      )

    for n <- [1, 5, 32, 33, 700] do
      keys = for i <- 1..n//1, do: Enum.at([i, "#{i}", :"key_#{i}", {i}], rem(i, 4))
      assert_native(twins, :given, [[Map.new(keys, &{&1, 1})]])
      assert_native(twins, :built, [[keys]])
    end
  end

  test "the first stage's arguments are evaluated once, in their order" do
    module =
      module("""
      defpelemay backend: :cpu do
        def run(list), do: :lists.foldl(&div(&2, &1), send(self(), 60), send(self(), list))
      end
      """)

    assert module.run([2, 3]) == 10
    assert_raise ArithmeticError, fn -> module.run([0]) end
    assert Process.info(self(), :messages) == {:messages, [60, [2, 3], 60, [0]]}
    assert counts(module) == %{native_calls: 1, handed_back: 1}
  end

  test "of keys that differ only in a zero's sign, a map keeps the one that Elixir's does" do
    twins =
      twins do
        def run(list), do: Enum.frequencies(list)
        def index(list), do: Map.new(list, &{&1, 1})
      end

    for others <- [3, 40], zeros <- [[0.0, minus_zero()], [minus_zero(), 0.0]] do
      assert_same(twins, :index, [Enum.to_list(1..others) ++ zeros])
      assert_same(twins, :run, [Enum.to_list(1..others) ++ Enum.map(zeros, &%{size: {&1}})])
    end

    assert_native(twins, :run, [[%{size: 0.0}, %{size: 0.0}]])
  end
end
