defmodule Pelemay.Jit.UpgradeTest do
  # These tests upgrade Pelemay itself in a running node, to a second copy of its libraries.
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins, only: [device: 0, no_device: 0]

  alias Pelemay.Test.Vm

  @moduletag :tmp_dir

  defp prelude(app) do
    """
    alias Pelemay.Nif
    alias Pelemay.Jit.Registry
    first = Application.app_dir(:pelemay)
    second = #{inspect(app)}

    upgrade = fn app ->
      true = :code.replace_path(:pelemay, ~c"\#{app}/ebin")
      :code.purge(Nif)
      {:module, _} = :code.load_file(Nif)
    end

    defmodule Sample do
      import Pelemay

      defpelemay backend: :cpu do
        def keys(map), do: Enum.map(map, &elem(&1, 0))
        def spin(n), do: Enum.reduce(1..n, 1, &rem(&1 + &2 * 5, 1009))
      end
    end

    handle_key = elem(Enum.find(Sample.__pelemay_sites__(), &(&1.function == {:keys, 1})).keys, 1)
    map = Map.new(1..100, &{&1, &1})
    keys = Enum.map(map, &elem(&1, 0))
    ^keys = Sample.keys(map)
    Pelemay.await(Sample)
    old = :persistent_term.get(handle_key)
    {:upcall, request, suspended} = Nif.run_program(old, [map])
    """
  end

  test "the new library takes no old object, suspended calls end well, and sites run natively again",
       %{tmp_dir: folder} do
    script = """
    count = 20_000_000
    expected = Sample.spin(count)
    Pelemay.await(Sample)
    caller = Task.async(fn -> Sample.spin(count) end)
    in_nif? = fn -> match?({_, {Nif, _, _}}, Process.info(caller.pid, :current_function)) end
    true = Enum.any?(1..1_000_000, fn _ -> in_nif?.() end)
    :erlang.suspend_process(caller.pid)

    upgrade.(second)
    :hand_back = Nif.run_program(old, [map])
    :hand_back = Nif.resume(suspended, Pelemay.Runtime.Upcalls.answer(request))
    ^keys = Sample.keys(map)
    :erlang.resume_process(caller.pid)
    ^expected = Task.await(caller, 60_000)

    true = Pelemay.Test.Vm.eventually(fn -> :persistent_term.get(handle_key, old) != old end)
    native_calls = fn -> Enum.sum(for site <- Pelemay.stats(Sample), do: site.native_calls) end

    # The first copy comes back, and is then loaded over itself.
    for app <- [nil, first, first] do
      if app, do: upgrade.(app)
      before = native_calls.()
      ^keys = Sample.keys(map)
      1 = native_calls.() - before
      :code.purge(Nif)
      :erlang.garbage_collect()
    end

    IO.write(File.read!("/proc/self/maps") =~ second)
    """

    assert Vm.run!(prelude(Vm.app_without([], folder)) <> script) == "true"
  end

  test "after an upgrade to a library that does not load, calls run on the BEAM",
       %{tmp_dir: folder} do
    script = """
    upgrade.(second)
    :hand_back = Nif.run_program(old, [map])
    :hand_back = Nif.resume(suspended, Pelemay.Runtime.Upcalls.answer(request))
    IO.write(Pelemay.explain(Sample))
    """

    output = Vm.run!(prelude(Vm.app_without(["pelemay_nif.so"], folder)) <> script)
    assert output =~ "did not load"
  end

  @tag :device
  @tag skip: no_device()
  test "an array that the old library put on a device raises, and new ones work",
       %{tmp_dir: folder} do
    script = """
    array = Pelemay.Array.from_list([1, 2, 3], :s64)
    there = Pelemay.Array.to_device(array, #{inspect(device())})
    upgrade.(second)
    :code.purge(Nif)
    ^array = array |> Pelemay.Array.to_device(#{inspect(device())}) |> Pelemay.Array.to_host()
    try do Pelemay.Array.to_host(there) rescue error -> IO.write(error.message) end
    :erlang.garbage_collect()
    """

    assert Vm.run!(prelude(Vm.app_without([], folder)) <> script) =~
             "before an upgrade of Pelemay"
  end
end
