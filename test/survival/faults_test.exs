defmodule Pelemay.Survival.FaultsTest do
  # Each of these starts VMs of its own, with faults.cpp between Pelemay and the system.
  use ExUnit.Case
  alias Pelemay.Test.{Project, Vm}

  @moduletag :tmp_dir

  @prelude """
  alias Pelemay.Test.{Medley, Twins}
  order = &File.write!(System.fetch_env!("PELEMAY_FAULTS"), &1, [:read])
  Medley.define(Plain, nil)
  calls = for n <- [300, 30_000], call <- Medley.calls(n), do: {call, Medley.outcome(Plain, call)}
  check = fn module -> for {call, right} <- calls, do: ^right = Medley.outcome(module, call) end
  """

  @first_calls """
  Medley.define(Native, backend: :cpu, threads: 1)
  check.(Native)
  Pelemay.await(Native)
  IO.puts(Pelemay.explain(Native))
  """

  setup_all do
    library = Path.join(Project.new_folder(), "faults.so")
    flags = ~w(-std=c++20 -O1 -shared -fPIC)
    {_, 0} = System.cmd("c++", flags ++ [Path.join(__DIR__, "faults.cpp"), "-o", library])
    %{library: library}
  end

  # This returns the output, the exit status and how many faults there were.
  defp run(script, first_orders, %{library: library, tmp_dir: folder}) do
    orders = Path.join(folder, "orders")
    File.write!(orders, String.pad_trailing(first_orders, 8, <<0>>))
    env = [{"LD_PRELOAD", library}, {"PELEMAY_FAULTS", orders}, {"PELEMAY_CACHE_DIR", folder}]
    {output, status} = Vm.run(@prelude <> script, env: env)
    <<_::32, faults::native-32>> = File.read!(orders)
    {output, status, faults}
  end

  defp files(%{tmp_dir: folder}), do: Path.wildcard("#{folder}/kernels/*/*")

  for {disk, order} <- [full: "f", "read-only": "r"] do
    test "with a #{disk} cache disk, calls run natively and leave no file", context do
      assert {output, 0, faults} = run(@first_calls, unquote(order), context)
      assert faults > 10 and output =~ "compiled in" and not (output =~ "calls: 0 native, 0")
      assert files(context) == []
    end
  end

  test "a VM that is killed while it writes leaves nothing that the next one takes", context do
    assert {_, 137, 1} = run(@first_calls, "k", context)
    assert [torn] = files(context)
    refute String.ends_with?(torn, ".kernel")
    assert {output, 0, 0} = run(@first_calls, "", context)
    assert output =~ "compiled in" and not (output =~ "disk cache")
  end

  test "allocations that fail during calls change no answer, and leave no harm", context do
    script = """
    for {name, threads} <- [{One, 1}, {Many, 3}] do
      Medley.define(name, backend: :cpu, threads: threads)
      for _ <- 1..3, do: {check.(name), Pelemay.await(name)}
      for rarity <- 1..9, _ <- 1..12, do: {order.(<<0, rarity>>), check.(name)}
      order.(<<0, 0>>)
      {call, _} = hd(calls)
      true = Vm.eventually(fn ->
        before = Twins.counts(name).native_calls
        Medley.outcome(name, call) && Twins.counts(name).native_calls > before
      end)
    end
    """

    assert {"", 0, faults} = run("alias Pelemay.Test.Vm\n" <> script, "", context)
    assert faults > 100
  end

  test "allocations that fail during compiles change no answer", context do
    script = """
    beam = Medley.define(Native, [])
    for rarity <- [4, 7, 9, 11, 12, 13, 14, 15] do
      # A module that is loaded again keeps its kernels, unless a setting has changed.
      Application.put_env(:pelemay, :memory_limit, 2 ** 31 + rarity)
      order.(<<0, rarity>>)
      :code.purge(Native)
      {:module, _} = :code.load_binary(Native, ~c"native", beam)
      for _ <- 1..2, do: {check.(Native), Pelemay.await(Native)}
    end
    """

    assert {"", 0, faults} = run(script, "", context)
    assert faults > 30
  end

  test "kernels leave the floating-point mode as they found it" do
    # The one scheduler would flush the first to zero, or round one of the others the other way.
    script = """
    alias Pelemay.Test.{Medley, Twins}
    mode = fn -> Code.eval_string("{a / 4, 1 + b, -1 - b, 1 - b / 4}", a: 4.0e-308, b: 1.0e-16) end
    before = mode.()

    for {options, n} <- Enum.with_index([[threads: 1], [threads: 2], [math: :fast]]) do
      Medley.define(name = :"medley\#{n}", [backend: :cpu] ++ options)
      for call <- Medley.calls(5000), do: {Medley.outcome(name, call), ^before = mode.()}
      IO.inspect(Twins.counts(name).native_calls >= 11)
    end
    """

    assert Vm.run!(script, env: [{"ERL_FLAGS", "+S 1 +SDcpu 1"}]) == "true\ntrue\ntrue\n"
  end

  @tag :long
  @tag timeout: :infinity
  test "10,000 distinct kernels all run natively, and go with their modules", %{tmp_dir: folder} do
    script = ~S"""
    alias Pelemay.Test.{Twins, Vm}

    resident =
      for batch <- 0..99 do
        salts = (batch * 100 + 1)..(batch * 100 + 100)
        functions = for k <- salts, do: "def f#{rem(k, 100)}(l), do: Enum.map(l, &(&1 * 3 + #{k}))\n"
        module = Twins.module("defpelemay backend: :cpu do #{functions} end")
        for k <- salts, do: true = apply(module, :"f#{rem(k, 100)}", [[1, 2]]) == [3 + k, 6 + k]
        %{native_calls: 100} = Twins.counts(module)
        :code.delete(module) and :code.purge(module)
        for _ <- 1..2, do: send(Pelemay.Jit.Registry, :sweep)
        Vm.resident_bytes()
      end

    {:ok, %{kernels_in_memory: kept}} = Pelemay.Jit.Cpu.start()
    IO.inspect({kept, div(List.last(resident) - Enum.at(resident, 20), 1_000_000)})
    """

    {{kept, megabytes}, _} =
      Code.eval_string(Vm.run!(script, env: [{"PELEMAY_CACHE_DIR", folder}]))

    IO.puts("#{kept} kernels are kept; memory grew by #{megabytes} MB over the last 8,000")
    assert kept < 1000 and megabytes < 50
  end
end
