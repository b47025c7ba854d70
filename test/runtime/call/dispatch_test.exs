defmodule Pelemay.Runtime.Call.DispatchTest do
  use ExUnit.Case
  import ExUnit.CaptureLog
  import Pelemay.Test.Twins
  import Pelemay.Test.Vm, only: [eventually: 1]

  @long Enum.to_list(1..1000)

  defp adder(options) do
    twins = twins(options, do: def(run(source), do: Enum.map(source, &(&1 + 1))))
    Pelemay.await(twins.native)
    twins
  end

  defp configure(backend) do
    Application.put_env(:pelemay, :backend, backend)
    on_exit(fn -> Application.delete_env(:pelemay, :backend) end)
  end

  # This compiles a lambda that no cache has seen.
  defp fresh(options) do
    step = System.unique_integer([:positive]) + 10_000

    body =
      quote do:
              def(run(source, k), do: source |> Enum.map(&(&1 * k + unquote(step))) |> Enum.sum())

    compile(body, options)
  end

  describe "by default" do
    test "short inputs stay on the BEAM, uncounted, and long ones run natively" do
      twins = adder([])
      for n <- 0..12, do: assert_not_tried(twins, :run, [Enum.to_list(1..n//1)])

      for source <- [1..8, 1..1000//200, 1000..1//1, MapSet.new(@long)],
          do: assert_not_tried(twins, :run, [source])

      for list <- [@long, Enum.map(@long, &(&1 / 2))], do: assert_native(twins, :run, [list])
    end

    test "short inputs raise as Enum does, and at the same element" do
      twins =
        twins([], do: def(run(list), do: Enum.map(list, &if(&1 > 2, do: throw(&1), else: &1))))

      for n <- 1..9, do: assert_not_tried(twins, :run, [List.duplicate(1, n) ++ :tail])
      for n <- 1..9, do: assert_not_tried(twins, :run, [Enum.to_list(1..n)])
    end

    test "a call does not wait for a new kernel, unless the BEAM would take longer" do
      twins = fresh([])
      Pelemay.await(twins.native)
      assert_not_tried(twins, :run, [@long, 0.5])
      Pelemay.await(twins.native)
      assert_native(twins, :run, [@long, 0.5])

      assert_native(fresh([]), :run, [1..5_000_000, 3])
      assert_native(fresh([]), :run, [Enum.to_list(1..3_000_000), 0.5])
    end

    test "a site that keeps handing back stops trying, and comes back" do
      %{native: module} = adder([])
      odd = @long ++ [2 ** 130]
      for _ <- 1..2000, do: assert(List.last(module.run(odd)) == 2 ** 130 + 1)
      assert counts(module).handed_back in 10..60
      assert Pelemay.explain(module) =~ "tries only now and then"

      assert eventually(fn ->
               for(_ <- 1..64, do: module.run(@long)) && counts(module).native_calls > 0
             end)

      before = counts(module).native_calls
      for _ <- 1..100, do: module.run(@long)
      assert counts(module).native_calls == before + 100
    end

    test "a resting site wakes by itself" do
      twins = adder([])
      [%{keys: {gate, _, _}}] = twins.native.__pelemay_sites__()
      Pelemay.Jit.Registry.rest(gate)
      :sys.suspend(Pelemay.Jit.Registry)
      assert :persistent_term.get(gate) == :resting
      twins.native.run(@long)
      :sys.resume(Pelemay.Jit.Registry)
      assert counts(twins.native).native_calls == 0
      assert eventually(fn -> assert_same(twins, :run, [@long]) == :native end)
    end

    test "a rest that recurs at once grows, up to a bound" do
      [%{keys: {gate, _, _}}] = adder([]).native.__pelemay_sites__()

      lengths =
        for _ <- 1..5 do
          Pelemay.Jit.Registry.rest(gate)
          send(Pelemay.Jit.Registry, {:wake, gate})
          elem(:sys.get_state(Pelemay.Jit.Registry).rests[gate], 0)
        end

      assert Enum.sort(lengths) == lengths and hd(lengths) == 20 and List.last(lengths) == 160
    end
  end

  describe "backend" do
    test ":cpu runs at every size, never backs off, and leaves the mailbox alone" do
      twins = fresh(backend: :cpu)
      send(self(), :mine)
      for source <- [[], [1], 1..2], do: assert_native(twins, :run, [source, 0.5])
      for _ <- 1..100, do: assert_handed_back(twins, :run, [["1"], 1])
      assert Process.info(self(), :messages) == {:messages, [:mine]}
    end

    test ":beam turns Pelemay off" do
      assert_not_tried(adder(backend: :beam), :run, [@long])
    end

    test "the configuration is read at load, for blocks that name none" do
      earlier = adder([])
      configure(:cpu)
      assert_native(adder([]), :run, [[1]])
      assert_not_tried(adder(backend: :auto), :run, [[1]])
      assert_not_tried(earlier, :run, [[1]])

      configure(:beam)
      assert_not_tried(adder([]), :run, [@long])
      assert_native(adder(backend: :cpu), :run, [[1]])
    end

    test "a mistaken configuration is logged, and ignored" do
      configure("cpu")
      {twins, log} = with_log(fn -> adder([]) end)
      assert log =~ ~s(backend: "cpu" is ignored)
      assert_native(twins, :run, [@long])
    end
  end

  test "many processes that ask at once share one compile, and every call is counted" do
    twins = fresh(backend: :cpu)
    expected = twins.plain.run(@long, 0.25)

    results =
      Task.await_many(for(_ <- 1..200, do: Task.async(fn -> twins.native.run(@long, 0.25) end)))

    assert Enum.uniq(results) == [expected]

    assert [%{function: {:run, 2}, native_calls: 200, device_calls: 0, handed_back: 0}] =
             Pelemay.stats(twins.native)

    assert [_once] =
             Regex.scan(
               ~r/list of integer, k: float: .* compiled in/,
               Pelemay.explain(twins.native)
             )
  end

  test "a site has a bounded number of kernels, and is still right past it" do
    twins =
      twins(do: def(run(list, a, b, c), do: Enum.map(list, &if(a && b && c, do: &1, else: 0))))

    values = [1, 1.0, true, nil]

    paths =
      for a <- values, b <- values, c <- values, do: assert_same(twins, :run, [[1], a, b, c])

    assert Enum.frequencies(paths) == %{native: 31, handed_back: 33}
    assert Pelemay.explain(twins.native) =~ "already had its 32 kernels"
  end

  test "a reloaded module runs its new code, and its old code finishes" do
    name = unique_name()

    load = fn step ->
      ExUnit.CaptureIO.capture_io(:stderr, fn ->
        Code.compile_string("""
        defmodule #{inspect(name)} do
          import Pelemay
          defpelemay backend: :cpu do
            def run(source), do: source |> Enum.map(&(&1 * #{step})) |> Enum.sum()
            def later, do: receive(do: (source -> source |> Enum.map(&(&1 * #{step})) |> Enum.sum()))
          end
        end
        """)
      end)
    end

    load.(2)
    terms = :persistent_term.info().count
    n = 1_000_000_000
    running = Task.async(fn -> name.run(1..n) end)
    waiting = Task.async(fn -> name.later() end)

    assert eventually(fn ->
             Process.info(waiting.pid, :current_function) ==
               {:current_function, {name, :later, 0}}
           end)

    assert eventually(fn -> elem(Process.info(running.pid, :reductions), 1) > 50_000 end)

    load.(3)
    send(waiting.pid, [1])
    assert name.run([1]) == 3
    assert Task.await_many([running, waiting], 60_000) == [n * (n + 1), 2]
    assert counts(name).native_calls == 1
    assert :persistent_term.info().count == terms
  end

  test "the sites of a deleted module are closed" do
    %{native: module} = adder([])
    [%{keys: {_, handle, _}}] = module.__pelemay_sites__()
    assert is_reference(:persistent_term.get(handle))
    :code.delete(module)
    for _ <- 1..2, do: send(Pelemay.Jit.Registry, :sweep)
    assert eventually(fn -> :persistent_term.get(handle, nil) == nil end)
  end
end
