defmodule Pelemay.Backend.Gpu.ChoiceTest do
  # These tests check which back end runs, on machines with and without each.
  use ExUnit.Case

  alias Pelemay.Test.Vm

  @moduletag :tmp_dir

  @stand_in System.get_env("PELEMAY_STAND_IN")
  @has_cuda Enum.any?(Pelemay.devices(), &(&1.backend == :cuda))
  @has_gpu Enum.any?(Pelemay.devices(), &(&1.type == :gpu))

  defp sample(options) do
    """
    defmodule Sample do
      import Pelemay
      defpelemay #{options} do
        def run(xs), do: xs |> Enum.map(&spin(&1, 2000)) |> Enum.sum()
        defp spin(x, 0), do: x
        defp spin(x, n), do: spin(rem(x * 5 + n, 1_000_003), n - 1)
      end
    end
    expected = Sample.run(1..2000)
    call = fn -> ^expected = Sample.run(1..2000); Pelemay.await(Sample); hd(Pelemay.stats(Sample)).device_calls end
    """
  end

  @tag skip: @has_cuda && "there is a CUDA device"
  test "forcing CUDA with no driver names what is missing" do
    assert {output, 1} = Vm.run(sample("backend: :cuda"))

    assert output =~
             "cannot run with backend: :cuda, because the NVIDIA driver did not start (libcuda.so.1"

    assert_raise RuntimeError, ~r/cannot put an array on :cuda, because the NVIDIA driver/, fn ->
      Pelemay.Array.to_device(Pelemay.Array.new(:u8), :cuda)
    end
  end

  test "forcing OpenCL with no device names what is missing", %{tmp_dir: folder} do
    assert {output, 1} = Vm.run(sample("backend: :opencl"), env: [{"OCL_ICD_VENDORS", folder}])
    assert output =~ ~r/cannot run with backend: :opencl, because .*OpenCL/
  end

  @tag skip: @has_gpu && "there is a GPU"
  test ":auto takes no CPU for a device, and does not even load OpenCL" do
    script =
      ~S|IO.inspect({Enum.max(for _ <- 1..60, do: call.()), File.read!("/proc/self/maps") =~ "libOpenCL"})|

    assert Vm.run!(sample("") <> script) =~ "{0, false}"
  end

  describe "with the stand-in for a GPU" do
    @describetag :device
    @describetag skip: !@stand_in && "`make test-cuda` runs it"

    defp behave(folder, how) do
      File.write!(Path.join(folder, how), "")
      [env: [{"PELEMAY_STAND_IN", folder}]]
    end

    @steady "[a, b] = for _ <- 1..2, do: Enum.max(for _ <- 1..60, do: call.()); IO.inspect({a > 0, b - a > 30})"

    test ":auto takes a GPU that is faster", %{tmp_dir: folder} do
      output =
        Vm.run!(
          sample("") <> @steady <> "; IO.puts(Pelemay.explain(Sample))",
          behave(folder, "quick")
        )

      assert output =~ "{true, true}" and output =~ "measured: the GPU is fastest"
    end

    test ":auto tries one that is slower, and leaves it", %{tmp_dir: folder} do
      assert Vm.run!(sample("") <> @steady, behave(folder, "slow")) =~ "{true, false}"
    end

    test "a device error sends calls to the CPU, with one line in the log", %{tmp_dir: folder} do
      script =
        ~s|File.write!("#{folder}/broken", ""); IO.inspect(for _ <- 1..3, do: call.()); Logger.flush()|

      output = Vm.run!(sample("backend: :cuda") <> script, behave(folder, "sound"))
      assert output =~ "[1, 1, 1]"

      assert [_] =
               Regex.scan(
                 ~r/ran on the CPU, because its device failed: .*CUDA_ERROR_LAUNCH_FAILED/,
                 output
               )
    end
  end
end
