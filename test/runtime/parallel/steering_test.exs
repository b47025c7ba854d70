defmodule Pelemay.Runtime.Parallel.SteeringTest do
  # These look at the whole node's use of its cores.
  use ExUnit.Case
  import Pelemay.Test.{Twins, Vm}

  defp collatz(options) do
    twins options do
      def run(n), do: Enum.count(1..n, &(steps(&1, 0) > 100))
      defp steps(1, n), do: n
      defp steps(x, n), do: steps(if(rem(x, 2) == 0, do: div(x, 2), else: 3 * x + 1), n + 1)
    end
  end

  defp call_often(module, args, times) do
    for _ <- 1..times, do: {apply(module, :run, args), Pelemay.await(module)}
  end

  test "a site tries many threads on long calls only, and says what it measured" do
    %{native: module} = collatz(threads: 2)
    call_often(module, [20], 40)
    assert parallel_calls(module) == 0

    assert eventually(fn ->
             call_often(module, [20_000], 5) &&
               Pelemay.explain(module) =~ ~r/measured: .* fastest for calls of/
           end)

    assert parallel_calls(module) > 0
  end

  test "a first call that goes on for long takes more threads by itself" do
    %{native: blocks} =
      twins([threads: 2], do: def(run(n), do: 1..n |> Enum.map(&rem(&1 * 31, 1009)) |> Enum.sum()))

    Pelemay.await(blocks)
    assert blocks.run(1009 * 100_000) == 100_000 * 1009 * 504
    assert parallel_calls(blocks) == 1

    %{native: program} =
      twins([threads: 2], do: def(run(n), do: Enum.count(1..n, &(:math.sin(&1) < 2))))

    Pelemay.await(program)
    assert program.run(150_000_000) == 150_000_000
    assert parallel_calls(program) == 1
  end

  test "threads: 1 in the configuration is for blocks that name none" do
    Application.put_env(:pelemay, :threads, 1)
    on_exit(fn -> Application.delete_env(:pelemay, :threads) end)
    assert Pelemay.explain(collatz([]).native) =~ "threads: 1\n"
    assert Pelemay.explain(collatz(threads: 5).native) =~ "threads: up to 5"
  end

  test "a call stays on one thread while others fill the cores" do
    %{native: busy} = collatz(backend: :cpu, threads: :auto)
    %{native: module} = collatz(threads: 2)
    callers = for _ <- 1..(2 * System.schedulers_online()), do: spawn(busy, :run, [10 ** 12])
    on_exit(fn -> Enum.each(callers, &Process.exit(&1, :kill)) end)

    for pid <- callers,
        do: assert(eventually(fn -> elem(Process.info(pid, :reductions), 1) > 20_000 end))

    call_often(module, [5000], 20)
    assert counts(module).native_calls > 0 and parallel_calls(module) == 0
  end

  test "a killed caller's workers stop, and idle ones sleep" do
    %{native: module} = collatz(backend: :cpu, threads: 4)
    call_often(module, [100], 3)
    kill_at_work(spawn(module, :run, [10 ** 12]))
    assert falls_idle?()
  end

  test "a caller that waits for workers leaves its mailbox as it was" do
    %{native: module} =
      twins backend: :cpu, threads: 4 do
        def run(list), do: Enum.map(list, &down/1)
        defp down(n), do: if(n < 1, do: n, else: down(n - :math.cos(n) ** 2 - 0.1))
      end

    send(self(), :mine)
    call_often(module, [[1, 300_000, 100_000, 1, 1]], 6)
    assert parallel_calls(module) == 6
    assert Process.info(self(), :messages) == {:messages, [:mine]}
  end

  test "a call that its site times on the BEAM has the same answer" do
    # Native code gains nothing on so many calls of libm.
    twins = twins([threads: 1], do: def(run(list), do: Enum.map(list, &:math.fmod(&1, 3.0e-300))))
    list = Enum.map(1..2000, &(&1 * 1.0e300))

    assert eventually(fn ->
             assert_same(twins, :run, [list]) && Pelemay.explain(twins.native) =~ "measured: "
           end)
  end
end
