defmodule Pelemay.Runtime.Fiber.SchedulersTest do
  # Times are of the CPU, since a busy machine can stop a thread for any time.
  use ExUnit.Case
  import Pelemay.Test.Twins
  import Pelemay.Test.Vm

  @vast 1..1_000_000_000_000_000

  setup_all do
    module =
      module("""
      defpelemay backend: :cpu do
        def total(source), do: source |> Enum.map(&rem(&1 * 7, 1000)) |> Enum.sum()
        def scale(source), do: Enum.map(source, &(&1 * 1.5))
        def slow(source), do: source |> Enum.map(&:math.fmod(&1 * 1.0e300, 3.0e-300)) |> Enum.sum()
        def level(audio), do: for(<<x::signed-32 <- audio>>, reduce: 0, do: (sum -> sum + abs(x)))
        def invert(pixels), do: for(<<x <- pixels>>, into: <<>>, do: <<255 - x>>)
        def spin(n), do: if(n == 0, do: 0, else: spin(rem(n, 9) + 1))
        def tree(0), do: 1
        def tree(n), do: rem(tree(n - 1) + tree(n - 1), 9)
        def third(source), do: Enum.map(source, &div(1, &1 - 3))
      end
      """)

    for source <- [[1], 1..2],
        function <- [:total, :scale, :slow],
        do: apply(module, function, [source])

    %{sample: module}
  end

  test "other work goes on while more callers than cores never end", %{sample: module} do
    assert {module.spin(0), module.tree(3)} == {0, 8}
    endless = [fn -> module.total(@vast) end, fn -> module.spin(1) end, fn -> module.tree(99) end]
    callers = for _ <- 1..(2 * System.schedulers_online()), work <- endless, do: spawn(work)

    on_exit(fn -> Enum.each(callers, &Process.exit(&1, :kill)) end)
    Enum.each(callers, &wait_until_native/1)
    heap = Enum.to_list(1..300_000)

    assert within?(100, fn -> assert module.total([1, 2]) == 21 end)
    assert within?(100, fn -> Process.sleep(1) end)
    assert within?(100, fn -> :erlang.garbage_collect() end)
    assert length(heap) == 300_000
    assert Enum.all?(callers, &Process.alive?/1)
  end

  test "a killed caller stops using the CPU", %{sample: module} do
    for {function, argument} <- [total: @vast, spin: 1, tree: 99] do
      kill_at_work(spawn(module, function, [argument]))
      assert falls_idle?()
    end
  end

  test "reading, computing and building all take turns", %{sample: module} do
    list = Enum.to_list(1..3_000_000)

    for {function, source} <- [
          total: list,
          scale: list,
          slow: 1..50_000,
          tree: 22,
          total: 1..200_000_000
        ] do
      before = counts(module).native_calls
      assert Enum.any?(1..3, fn _ -> typical_turn_us(module, function, source) < 1500 end)
      assert counts(module).native_calls > before
    end
  end

  test "a binary of 1 GiB is reduced in turns, and with no memory", %{sample: module} do
    audio = :binary.copy(:binary.copy(<<-3::32>>, 1024), 262_144)
    limit = :erlang.memory(:total) + 10_000_000
    task = Task.async(fn -> module.level(audio) end)
    assert Enum.all?(1..20, fn _ -> Process.sleep(5) && :erlang.memory(:total) < limit end)
    assert Task.await(task, 60_000) == 3 * 2 ** 28

    for {function, source} <- [level: audio, invert: binary_part(audio, 0, 100_000_000)],
        do: assert(Enum.any?(1..3, fn _ -> typical_turn_us(module, function, source) < 1500 end))

    assert Enum.find(Pelemay.stats(module), &(&1.function == {:level, 1})).handed_back == 0
  end

  test "a loop that makes many large binaries keeps flat memory", %{sample: module} do
    pixels = :binary.copy(<<7>>, 8_000_000)
    heap = Enum.to_list(1..1_000_000)
    before = {:erlang.memory(:binary), counts(module).native_calls}
    peaks = for _ <- 1..200, do: byte_size(module.invert(pixels)) && :erlang.memory(:binary)
    assert Enum.max(peaks) < elem(before, 0) + 100_000_000
    assert {counts(module).native_calls - elem(before, 1), length(heap)} == {200, 1_000_000}
  end

  test "a vast range that raises early takes neither time nor memory", %{sample: module} do
    assert_raise ArithmeticError, fn -> module.third(@vast) end
    assert Pelemay.explain(module) =~ "a range of more than 2^26"
  end

  test "results are freed when their caller is killed or hands back", %{sample: module} do
    # Another test's binary may still be on its way out.
    assert eventually(fn -> :erlang.memory(:binary) < 20_000_000 end)
    limit = :erlang.memory(:system) + 30_000_000
    list = Enum.to_list(1..2_000_000) ++ [nil]
    for _ <- 1..5, do: assert_raise(ArithmeticError, fn -> module.scale(list) end)

    for _ <- 1..5 do
      caller = spawn(fn -> module.scale(1..60_000_000) end)
      assert eventually(fn -> :erlang.memory(:system) > limit end)
      Process.exit(caller, :kill)
      assert eventually(fn -> :erlang.memory(:system) < limit end)
    end
  end

  defp wait_until_native(pid) do
    assert eventually(fn -> elem(Process.info(pid, :reductions), 1) > 20_000 end)
  end

  # This tells whether the VM's threads each use less than that, on average, until `work` is done.
  defp within?(ms, work) do
    Enum.any?(1..3, fn _ ->
      {before, _} = :erlang.statistics(:runtime)
      work.()
      elem(:erlang.statistics(:runtime), 0) - before < ms * System.schedulers_online()
    end)
  end

  # Nine in ten of the call's turns on a normal scheduler stay within the CPU time that this returns.
  defp typical_turn_us(module, function, source) do
    {caller, monitor} =
      spawn_monitor(fn -> receive(do: (:go -> apply(module, function, [source]))) end)

    :erlang.trace(:all, true, [:cpu_timestamp])
    on_exit(fn -> :erlang.trace(:all, false, [:cpu_timestamp]) end)
    :erlang.trace(caller, true, [:running, :scheduler_id, :timestamp])
    send(caller, :go)
    assert_receive {:DOWN, ^monitor, _, _, :normal}, 60_000
    delivered = :erlang.trace_delivered(caller)
    assert_receive {:trace_delivered, _, ^delivered}

    turns = caller |> turns([]) |> Enum.sort()
    assert length(turns) > 3
    Enum.at(turns, div(length(turns) * 9, 10))
  end

  defp turns(caller, found) do
    receive do
      {:trace_ts, ^caller, :in, _, scheduler, start} when scheduler > 0 ->
        receive do
          {:trace_ts, ^caller, :out, _, ^scheduler, stop} when stop >= start ->
            turns(caller, [:timer.now_diff(stop, start) | found])
        after
          0 -> found
        end
    after
      0 -> found
    end
  end
end
