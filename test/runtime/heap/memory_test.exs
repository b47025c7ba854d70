defmodule Pelemay.Runtime.Heap.MemoryTest do
  # These fill limits that the whole node shares.
  use ExUnit.Case
  import Pelemay.Test.{Twins, Vm}

  defp warm(twins, function, args),
    do: for(_ <- 1..2, do: {Pelemay.await(twins.native), apply(twins.native, function, args)})

  defp in_new_process(options, work) do
    {_, monitor} = :erlang.spawn_opt(fn -> exit({:done, work.()}) end, [:monitor | options])
    assert_receive {:DOWN, ^monitor, _, _, reason}, 60_000
    reason
  end

  test "a loop that drops each state for the next runs in a small heap" do
    twins =
      twins backend: :cpu, threads: 1 do
        def age(levels, days) do
          Enum.reduce(1..days, levels, fn day, levels ->
            Enum.map(levels, &rem(rem(rem(&1 * &1 + day, 1013) * 71, 997) * 31, 983))
          end)
        end
      end

    levels = Enum.to_list(1..500)
    warm(twins, :age, [levels, 3])
    Pelemay.await(twins.native)

    assert {:done, {:total_heap_size, words}} =
             in_new_process([], fn ->
               assert_native(twins, :age, [levels, 9000])
               Process.info(self(), :total_heap_size)
             end)

    assert words < 1_000_000
  end

  test "a large result is built natively, on one thread or on many" do
    for threads <- [1, 2] do
      twins =
        twins backend: :cpu, threads: threads do
          def marks(n),
            do: for(x <- 1..n, rem(x, 7) > 0, do: {rem(rem(x * x, 1013) * 71, 997), x})
        end

      warm(twins, :marks, [20_000])
      Pelemay.await(twins.native)

      assert in_new_process([], fn -> length(twins.native.marks(1_400_000)) end) ==
               {:done, 1_200_000}

      assert %{native_calls: calls, handed_back: 0} = counts(twins.native)
      assert calls > 0
    end
  end

  test ":max_heap_size ends a runaway call of any form, and spares a call that fits" do
    for threads <- [1, 2] do
      twins =
        twins backend: :cpu, threads: threads do
          def climb(n), do: length(steps(n, []))
          def each(ns), do: Enum.map(ns, &length(steps(&1, [])))
          def triples(n), do: Enum.map(1..n, &(&1 * 3))
          defp steps(0, seen), do: seen
          defp steps(n, seen), do: steps(n - 1, [n | seen])
        end

      limit = [max_heap_size: %{size: 5_000_000, kill: true, error_logger: false}]

      for {function, fits, runs_away} <- [
            {:climb, 200_000, -1},
            {:each, [5, 200_000], [5, -1]},
            {:triples, 200_000, 60_000_000}
          ] do
        assert {:done, _} =
                 in_new_process(limit, fn -> assert_native(twins, function, [fits]) end)

        assert in_new_process(limit, fn -> apply(twins.native, function, [runs_away]) end) ==
                 :killed
      end

      # The VM itself counts the lists, and only the block kernel's results are off the heap.
      assert [_] = Regex.scan(~r/caller's :max_heap_size/, Pelemay.explain(twins.native))
    end
  end

  test "calls past the node's most suspended ones run on the BEAM, until others end" do
    twins =
      twins backend: :cpu, threads: 1 do
        def program(n), do: Enum.count(1..n, &(rem(&1 * 31, 1009) > 500))
        def blocks(n), do: 1..n |> Enum.map(&rem(&1 * 31, 1009)) |> Enum.sum()
      end

    for function <- [:program, :blocks] do
      assert_native_twice(twins, function, [2_000_000])
      before = counts(twins.native).handed_back

      callers =
        for _ <- 1..1100 do
          caller = spawn(twins.native, function, [2_000_000_000])
          Enum.find(Stream.cycle([caller]), &(elem(Process.info(&1, :reductions), 1) > 2000))
          tap(caller, &:erlang.suspend_process/1)
        end

      assert counts(twins.native).handed_back - before == 1100 - 1024
      assert_handed_back(twins, function, [2_000_000])
      assert Pelemay.explain(twins.native) =~ "1,024 other calls"

      Enum.each(callers, &Process.exit(&1, :kill))
      assert eventually(fn -> assert_same(twins, function, [2_000_000]) == :native end)
    end
  end
end
