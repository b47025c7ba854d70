defmodule Pelemay.Runtime.Parallel.TasksTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @threads [backend: :cpu, threads: 3]

  test "blocks keep the order of results, of floats, and of a sum that changes type" do
    twins =
      twins @threads do
        def scale(source), do: Enum.map(source, &(&1 * 3 + 1))
        def squares(source), do: source |> Enum.map(&(&1 * &1)) |> Enum.sum()
        def inverses(source), do: source |> Enum.map(&(1 / &1)) |> Enum.sum()
      end

    integers = Enum.to_list(1..30_001)
    mixed = integers ++ [0.1] ++ integers ++ [2 ** 31]

    for function <- [:scale, :squares, :inverses], source <- [integers, 300_001..1//-7, mixed] do
      assert_parallel(twins, function, [source])
    end

    assert_parallel(twins, :squares, [1..30_000_000])
    assert_handed_back(twins, :inverses, [-90_000..5])
    assert_handed_back(twins, :scale, [integers ++ [nil]])
  end

  test "maps, filters and nested pipelines, over every kind of source" do
    twins =
      twins @threads do
        def rows(source, k),
          do: for(x <- source, rem(x, 5) != 0, do: {x, Enum.map(1..3, &(&1 * x / k))})

        def indexed(source),
          do:
            source
            |> Enum.with_index()
            |> Enum.flat_map(fn {x, i} -> [:math.sin(x), i] end)
            |> Enum.dedup()

        def sines(source, target), do: source |> Enum.map(&:math.sin/1) |> Enum.into(target)
        def table(source), do: Map.new(source, &{&1, :math.sin(&1)})

        def levels(bits),
          do: for(<<x::16, y::8 <- bits>>, into: <<1::3>>, do: <<round(9 * :math.sin(x + y))::8>>)
      end

    for source <- [
          1..3000,
          5000..-9//-3,
          Enum.to_list(1..700),
          [4],
          Pelemay.Array.from_list(Enum.to_list(1..900), :s16)
        ] do
      assert_parallel(twins, :rows, [source, 7])
      assert_parallel(twins, :indexed, [source])
      assert_parallel(twins, :table, [source])
      assert_parallel(twins, :sines, [source, Pelemay.Array.from_list([1.5], :f32)])
    end

    for size <- [0, 2, 64, 30_001], do: assert_parallel(twins, :levels, [:rand.bytes(size)])
    assert_handed_back(twins, :rows, [[1, 2 | 3], 7])
    assert_handed_back(twins, :rows, [1..3000, 0])
  end

  test "reductions have Elixir's ties and its order of floats" do
    twins =
      twins @threads do
        def counted(source), do: Enum.count(source, &(rem(&1, 3) == 1))

        def total(source),
          do: source |> Stream.filter(&(&1 != 7)) |> Stream.map(&(&1 * &1)) |> Enum.sum()

        def nearest(source), do: Enum.min_by(source, &abs(rem(trunc(&1), 50) - 20))

        def ends(source),
          do: source |> Enum.map(&if(&1 > 900, do: 1.0, else: 1)) |> Enum.min_max()

        def fold(source), do: source |> Enum.map(&:math.sin/1) |> Enum.reduce(0, &(&1 - &2 / 3))
      end

    for function <- [:counted, :total, :nearest, :ends, :fold],
        source <- [1..20_000, Enum.to_list(2000..1//-1)] do
      assert_parallel(twins, function, [source])
    end

    assert_parallel(twins, :total, [Enum.map(1..5000, &if(rem(&1, 9) == 0, do: &1 / 7, else: &1))])

    assert_native_twice(twins, :total, [[0.1 | Enum.to_list(1..50_000)]])
    assert_handed_back(twins, :nearest, [[]])
  end

  test "sorts are stable, and their keys and those of groups are worked out in tasks" do
    twins =
      twins @threads do
        def sorted(list), do: Enum.sort(list, :desc)
        def by_key(list), do: Enum.sort_by(list, &round(40 * :math.sin(&1)))
        def groups(list), do: Enum.group_by(list, &round(4 * :math.sin(&1)))
      end

    list = for _ <- 1..70_000, do: :rand.normal() * 1000
    for function <- [:sorted, :by_key, :groups], do: assert_parallel(twins, function, [list])
  end

  test "results share the caller's terms" do
    twins =
      twins @threads do
        def pick(places, label) do
          for %{name: name} = place <- places,
              :math.sin(place.x) > 0,
              do: {place, name, %{label | n: 1}}
        end
      end

    places = for x <- 1..500, do: %{x: x, name: {:place, [x, "#{x}"]}}
    args = [places, %{n: 0, text: Enum.to_list(1..20)}]
    assert_parallel(twins, :pick, args)

    assert :erts_debug.size({args, apply(twins.native, :pick, args)}) ==
             :erts_debug.size({args, apply(twins.plain, :pick, args)})
  end

  test "a task has the constants of its helpers" do
    twins =
      twins @threads do
        def run(xs, k), do: Enum.map(xs, &{judge(&1), k})
        defp judge(x) when rem(x, 7) == 0, do: {:error, :sevenfold}
        defp judge(x) when rem(x, 5) == 0, do: ["five", "fold"]
        defp judge(x), do: {:ok, :math.sin(x)}
      end

    assert_parallel(twins, :run, [1..3000, :k])
  end

  test "what cannot go to another thread and back runs on one" do
    twins =
      twins @threads do
        def tag(list, extra), do: Enum.map(list, &{:math.sin(&1), extra})
        def name(list), do: Enum.map(list, &Float.to_string(:math.sin(&1)))
      end

    for {function, args} <- [
          tag: [1..99, &abs/1],
          tag: [1..99, Enum.to_list(1..500_000)],
          name: [1..99]
        ],
        _ <- 1..2 do
      Pelemay.await(twins.native)
      assert_native(twins, function, args)
    end

    assert parallel_calls(twins.native) == 0
  end

  test "an early exit or a failure cancels elements that never end" do
    twins =
      twins @threads do
        def first(list), do: Enum.find(list, &(spin(&1) == :found))
        def lazy(list), do: list |> Stream.map(&spin/1) |> Enum.any?(&(&1 == :found))
        def eager(list), do: list |> Enum.map(&spin/1) |> Enum.any?(&(&1 == :found))
        def taken(list), do: list |> Stream.map(&spin/1) |> Enum.take(3)
        def folded(list), do: list |> Stream.map(&spin/1) |> Enum.reduce(&+/2)

        defp spin(0), do: 0
        defp spin(:here), do: :found
        defp spin(n) when n > 0, do: spin(n - 1)
        defp spin(n), do: spin(n)
      end

    endless = List.duplicate(-1, 50)
    slow = List.duplicate(300_000, 40)

    for function <- [:first, :lazy],
        do: assert_parallel(twins, function, [slow ++ [:here, nil | endless]])

    assert_handed_back(twins, :first, [slow ++ [nil | endless]])
    assert_handed_back(twins, :eager, [slow ++ [:here, nil | endless]])
    assert_native(twins, :taken, [[1, 2, 3 | endless]])
    assert_handed_back(twins, :folded, [slow ++ [:here | endless]])
  end

  test "tasks widen, recurse deeply and outlast the caller's garbage collections" do
    twins =
      twins @threads do
        def run(list), do: Enum.map(list, fn {n, _} = pair -> {depth(n) * 2 ** 62, pair} end)
        defp depth(0), do: 0
        defp depth(n), do: 1 + depth(n - 1)
      end

    list = for n <- 1..60, do: {rem(n * 7919, 200) * 1000, "n#{n}"}
    assert_parallel(twins, :run, [list])
    task = Task.async(fn -> twins.native.run(list) end)
    for _ <- 1..200, do: :erlang.garbage_collect(task.pid)
    assert Task.await(task) == twins.plain.run(list)
    assert Pelemay.explain(twins.native) =~ ~r/threads: up to 3, which \d+ calls have used/
  end

  test "a recursion through its own pipeline is not partitioned there" do
    twins =
      twins @threads do
        def weigh(children) when is_list(children),
          do: children |> Enum.map(&weigh/1) |> Enum.sum()

        def weigh(leaf), do: :math.sin(leaf)
      end

    assert_native_twice(twins, :weigh, [[1, [2, [3, 4]], 5]])
  end
end
