defmodule Pelemay.Backend.Gpu.SafetyTest do
  use ExUnit.Case

  import Pelemay.Test.Twins

  alias Pelemay.Test.Vm

  @moduletag :device
  @moduletag :tmp_dir
  @moduletag skip: no_device()

  defp sample(body \\ "xs |> Enum.map(&(&1 * 3 + 1)) |> Enum.into(Pelemay.Array.new(:s64))") do
    """
    defmodule Sample do
      import Pelemay
      defpelemay backend: #{inspect(device())} do def run(xs), do: #{body} end
    end
    """
  end

  defp caches(folder),
    do: [env: [{"PELEMAY_CACHE_DIR", "#{folder}/kernels"}, {"POCL_CACHE_DIR", "#{folder}/pocl"}]]

  test "with empty caches the VM lives and keeps its signals, and the next one finds the binary",
       %{tmp_dir: folder} do
    script = """
    caught = fn -> Regex.run(~r/SigCgt:.*/, File.read!("/proc/self/status")) end
    before = caught.()
    #{sample()}
    [4, 7] = Enum.to_list(Sample.run(1..2))
    {"alive\\n", 0} = System.cmd("echo", ["alive"])
    [own, now] = for ["SigCgt:\\t" <> hex] <- [before, caught.()], do: rem(String.to_integer(hex, 16), 2 ** 31)
    ^own = now
    IO.puts(Pelemay.explain(Sample))
    System.cmd("sh", ["-c", "kill -TERM \#{System.pid()}"])
    Process.sleep(:infinity)
    """

    output = Vm.run!(script, caches(folder))
    assert output =~ ~r/which 1 calls have used\n  device kernel for range.*: compiled in/
    assert output =~ "SIGTERM received"

    assert Vm.run!(script, caches(folder)) =~
             ~r/device kernel for range.*: loaded from the disk cache/
  end

  test "looking for a device changes no signal and no limit of the VM" do
    script = """
    state = fn ->
      masks = Regex.scan(~r/Sig(?:Ign|Cgt):\\t(.*)/, File.read!("/proc/self/status"))
      {for([_, hex] <- masks, do: rem(String.to_integer(hex, 16), 2 ** 31)), File.read!("/proc/self/limits")}
    end

    before = state.()
    [_ | _] = Pelemay.devices()
    Pelemay.Array.to_device(Pelemay.Array.from_list([1], :s64), :auto)
    IO.write(state.() == before)
    """

    assert Vm.run!(script) == "true"
  end

  test "an input larger than the device's memory goes in parts, and a lack of it is logged once" do
    script = fn limit ->
      """
      Application.put_env(:pelemay, :device_memory_limit, #{limit})
      #{sample()}
      array = Pelemay.Array.from_list(Enum.to_list(1..500_000), :s64)
      expected = Pelemay.Array.from_list(Enum.to_list(4..1_500_001//3), :s64)
      ^array = Pelemay.Array.to_device(array, #{inspect(device())})
      for _ <- 1..3, do: ^expected = Sample.run(array)
      IO.inspect(Map.take(hd(Pelemay.stats(Sample)), [:device_calls, :native_calls]) |> Enum.sort())
      Logger.flush()
      """
    end

    output = Vm.run!(script.(1_000_000))
    assert output =~ "[device_calls: 3, native_calls: 3]"
    assert output =~ "an array of 4000000 bytes stays on the host"
    output = Vm.run!(script.(10_000))
    assert output =~ "[device_calls: 0, native_calls: 3]"

    assert [_] =
             Regex.scan(
               ~r/Sample.run.1 ran on the CPU, because its device failed: it ran out of memory/,
               output
             )
  end

  test "a killed caller's launches stop, and others' calls go on meanwhile" do
    twins =
      twins([backend: device()],
        do: def(run(xs), do: xs |> Enum.map(&rem(&1 * 7, 11)) |> Enum.sum())
      )

    assert_on_device(twins, :run, [1..10])
    callers = for _ <- 1..5, do: spawn(fn -> twins.native.run(1..(10 ** 14)) end)
    Process.sleep(100)
    assert_on_device(twins, :run, [1..1000])
    Enum.each(callers, &Process.exit(&1, :kill))
    assert Vm.falls_idle?()
  end

  test "an element that goes on for long leaves the device" do
    twins =
      twins backend: device() do
        def run(xs), do: Enum.map(xs, &spin(&1, 1))
        defp spin(0, x), do: x
        defp spin(n, x), do: spin(n - 1, rem(x * 5 + 1, 1009))
      end

    assert_on_device(twins, :run, [List.duplicate(2000, 20_000)])
    assert_left_device(twins, :run, [[1, 5_000_000]], "took too long")
  end

  test "a device needs no LLVM", %{tmp_dir: folder} do
    script =
      sample() <>
        "[4] = Enum.to_list(Sample.run([1])); IO.inspect(hd(Pelemay.stats(Sample)).device_calls)"

    assert Vm.run!(script, app_dir: Vm.app_without(["pelemay_cpu.so"], folder)) == "1\n"
  end

  test "halting in the middle of launches is clean" do
    script =
      sample("xs |> Enum.map(&rem(&1, 3)) |> Enum.sum()") <>
        "Sample.run(1..9); spawn(fn -> Sample.run(1..(10 ** 14)) end); Process.sleep(50); System.halt(0)"

    for _ <- 1..2, do: assert(Vm.run(script) == {"", 0})
  end
end
