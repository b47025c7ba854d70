defmodule Pelemay.Runtime.Heap.HeapTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @count 100_000

  setup_all do
    twins =
      twins backend: :cpu, threads: 1 do
        def halves(n), do: Enum.map(1..n, &(&1 / 2))
        def pairs(n), do: for(x <- 1..n, rem(x, 9) != 0, do: {x, x / 2})
        def columns(n), do: 1..n |> Enum.map(&{&1, &1 / 2}) |> Enum.unzip()
        def rows(n), do: for(y <- 1..div(n, 50), do: for(x <- 1..50, do: %{at: x / y}))
      end

    for function <- functions(), do: assert_native_twice(twins, function, [@count])
    %{twins: twins}
  end

  defp functions, do: [:halves, :pairs, :columns, :rows]

  defp in_new_process(options, work) do
    {_, monitor} = :erlang.spawn_opt(fn -> exit({:done, work.()}) end, [:monitor | options])
    assert_receive {:DOWN, ^monitor, _, _, {:done, answer}}, 60_000
    answer
  end

  defp size(what), do: elem(Process.info(self(), :garbage_collection_info), 1)[what]

  test "a large result is built in the heap, and no collection has copied it", %{twins: twins} do
    for function <- functions() do
      copied_share = fn ->
        result = apply(twins.native, function, [@count])
        :erlang.yield()
        copied = size(:recent_size) + size(:old_heap_size) + size(:mbuf_size)
        copied / :erts_debug.flat_size(result)
      end

      # A program holds a word for each term that its result will refer to. On a busy machine it
      # suspends more often, and its roots may then fill the heap.
      assert Enum.any?(1..20, fn _ -> in_new_process([], copied_share) < 0.2 end), "#{function}"
    end
  end

  test "the heap does not grow from call to call, and keeps its own minimum", %{twins: twins} do
    for minimum <- [1000, 3_000_000] do
      {own, now, heap} =
        in_new_process([min_heap_size: minimum], fn ->
          own = Process.info(self(), :min_heap_size)
          Enum.each(1..60, fn _ -> twins.native.halves(@count) end)
          {own, Process.info(self(), :min_heap_size), size(:heap_block_size)}
        end)

      assert now == own
      assert heap in minimum..max(2 * minimum, 6 * 4 * @count)
    end
  end

  test "a process with a limit on its heap is given no reservation", %{twins: twins} do
    limit = %{size: 100_000_000, kill: true}

    assert in_new_process([max_heap_size: limit], fn ->
             Pelemay.Runtime.Heap.reserve(1_000_000)
             size(:heap_block_size)
           end) < 10_000

    assert in_new_process([max_heap_size: limit], fn -> twins.native.halves(@count) end) ==
             twins.plain.halves(@count)
  end
end
