defmodule Pelemay.Runtime.Fiber.SuspensionTest do
  use ExUnit.Case
  import Pelemay.Test.Twins
  import Pelemay.Test.Vm, only: [eventually: 1]

  test "terms may move at every suspension" do
    twins =
      twins do
        def run(rows, names) do
          rows
          |> Enum.flat_map(fn {id, cells} ->
            for cell <- cells, do: %{id: id, cell: cell, name: names[rem(id, 3)]}
          end)
          |> Enum.sort_by(&{&1.name, &1.cell})
          |> Enum.group_by(&rem(&1.id, 700), &[&1.cell, &1.name])
          |> Enum.map(fn {key, members} -> {key, Enum.reverse(members), Enum.max(members)} end)
        end
      end

    args = [
      for(id <- 1..4000, do: {id, [id / 3, "cell #{id}", {id}]}),
      %{0 => "zero", 1 => "one", 2 => "two"}
    ]

    expected = bits(apply(twins.plain, :run, args))

    for _general_then_specialised <- 1..2 do
      Pelemay.await(twins.native)
      task = Task.async(fn -> apply(twins.native, :run, args) end)
      collections = collect_until_done(task.pid, 0)
      assert bits(Task.await(task, 60_000)) == expected
      assert collections > 10
    end

    assert counts(twins.native) == %{native_calls: 2, handed_back: 0}
  end

  test "a reduction over a vast range takes no memory, and ends with its caller" do
    module =
      module("""
      defpelemay backend: :cpu do
        def run(n), do: Enum.reduce(1..n, {0, 0}, fn x, {_, b} -> {hd(Enum.sort([b, rem(x, 7)])) + 0, rem(x, 5)} end)
      end
      """)

    assert module.run(10) == {3, 0}
    Pelemay.await(module)
    before = :erlang.memory(:total)
    {caller, monitor} = spawn_monitor(fn -> module.run(1_000_000_000_000_000) end)
    assert eventually(fn -> elem(Process.info(caller, :reductions), 1) > 3_000_000 end)
    assert :erlang.memory(:total) < before + 10_000_000

    assert {:current_function, {Pelemay.Nif, _, _}} = Process.info(caller, :current_function)

    Process.exit(caller, :kill)
    assert_receive {:DOWN, ^monitor, _, _, :killed}, 5000
  end

  test "a killed caller's memory is freed" do
    module =
      module(
        "defpelemay backend: :cpu, do: def(run(n), do: if(n > 0, do: n + run(n - 1), else: 0))"
      )

    module.run(2)
    limit = resident() + 80_000_000
    caller = spawn(fn -> module.run(1_000_000_000) end)
    grew = eventually(fn -> resident() > limit end)
    Process.exit(caller, :kill)
    assert grew
    assert eventually(fn -> resident() < limit end)
  end

  test "a call that needs more than the memory limit goes back to the BEAM" do
    Application.put_env(:pelemay, :memory_limit, 4_000_000)
    on_exit(fn -> Application.delete_env(:pelemay, :memory_limit) end)

    twins =
      twins do
        def frames(0), do: 0
        def frames(n), do: n + frames(n - 1)
        def sorted(n), do: Enum.sort(1..n, :desc)
        def table(n), do: map_size(Enum.frequencies(1..n))
        def block(n), do: Enum.map(1..n, &(&1 + 1))
        def bytes(n), do: for(x <- 1..n, into: <<>>, do: <<x::64>>)
      end

    for function <- [:frames, :sorted, :table, :block, :bytes] do
      assert_native(twins, function, [10_000])
      assert_handed_back(twins, function, [1_000_000])
    end

    assert Pelemay.explain(twins.native) =~ "more than the :memory_limit"
  end

  test "calls that do not pay stop entering the NIF" do
    twins = twins([], do: def(run(list), do: Enum.find(list, &(&1 > 1))))
    Pelemay.await(twins.native)
    list = Enum.to_list(1..100_000)
    assert Enum.uniq(for _ <- 1..200_000, do: twins.native.run(list)) == [2]
    assert counts(twins.native).native_calls in 1..50_000
  end

  defp resident do
    [_size, pages | _] = String.split(File.read!("/proc/self/statm"))
    4096 * String.to_integer(pages)
  end

  defp collect_until_done(pid, count) do
    if count < 200 and :erlang.garbage_collect(pid),
      do: collect_until_done(pid, count + 1),
      else: count
  end
end
