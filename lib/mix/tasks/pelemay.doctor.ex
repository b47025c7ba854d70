defmodule Mix.Tasks.Pelemay.Doctor do
  @shortdoc "Reports what Pelemay found on this machine, and how to mend what it did not"

  @moduledoc """
  Reports on the NIF, LLVM, the CPU, the libraries of fast maths, the GPUs and the kernel cache. It
  exits with status 1 if native code cannot be compiled.
  """

  use Mix.Task
  alias Mix.Pelemay.Cache
  alias Pelemay.Jit.{Cpu, Settings}
  alias Pelemay.Nif

  @requirements ["loadpaths", "loadconfig"]
  @build "sudo apt-get install cmake g++ make erlang-dev libxxhash-dev llvm-19-dev && mix deps.compile pelemay"

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {[], []} = OptionParser.parse!(args, strict: [])
    cpu = Cpu.start()

    for {subject, finding} <-
          [{"VM", {:ok, "Elixir #{System.version()}, #{Nif.platform()}"}} | findings(cpu)] ++
            [{"Cache", cache()}] do
      Mix.shell().info(String.pad_trailing(subject, 10) <> text(finding))
    end

    if match?({:ok, %{why_no_compiler: ""}}, cpu), do: :ok, else: exit({:shutdown, 1})
  end

  defp text({:ok, what}), do: "ok       #{what}"
  defp text({:missing, why, remedy}), do: "missing  #{why}\n#{String.duplicate(" ", 19)}#{remedy}"

  defp findings({:error, why}), do: [{"NIF", {:missing, why, "On Debian: #{@build}"}}]

  defp findings({:ok, target}) do
    [
      {"NIF",
       {:ok,
        "terms read #{if target.inline_terms, do: "inline", else: "through enif_*, which is slower"}"}},
      {"LLVM",
       if(target.why_no_compiler == "",
         do: {:ok, target.compiler},
         else: {:missing, target.why_no_compiler, "On Debian: #{@build}"}
       )},
      {"CPU", {:ok, cpu(target)}},
      {"SLEEF", for_fast_maths(target.vector_maths, "libsleef3")},
      {"OpenBLAS", for_fast_maths(Nif.find_blas() == {:ok, true}, "libopenblas0-serial")}
    ] ++
      devices(
        "CUDA",
        :cuda,
        "For an NVIDIA GPU, install its driver and the CUDA Toolkit's NVRTC. Set CUDA_HOME if that is not /usr/local/cuda."
      ) ++
      devices(
        "OpenCL",
        :opencl,
        "For another GPU, install ocl-icd-libopencl1 and its maker's OpenCL driver."
      )
  end

  defp cpu(target) do
    vectors = if target.name != "", do: "#{target.name}, #{target.vector_bits}-bit vectors, "

    "#{vectors}#{Settings.read().cores} cores; prebuilt kernels of level #{List.first(target.levels) || "baseline"}"
  end

  defp for_fast_maths(true, _package), do: {:ok, "for math: :fast"}

  defp for_fast_maths(false, package),
    do: {:missing, "only math: :fast would use it", "On Debian: sudo apt-get install #{package}"}

  defp devices(subject, backend, remedy) do
    with {:ok, _} <- Nif.open_device(%{Settings.read() | backend: backend}),
         {:ok, found} <- Nif.list_devices(backend) do
      for device <- found do
        use = if device.type == :gpu, do: "GPU", else: "no GPU, so :auto does not use it"
        {subject, {:ok, "#{device.name}, #{div(device.memory, 2 ** 20)} MiB (#{use})"}}
      end
    else
      {:error, why} -> [{subject, {:missing, why, remedy}}]
    end
  end

  defp cache do
    remedy =
      "Set PELEMAY_CACHE_DIR to a folder that only this user can write. Until then each start compiles again."

    with folder when is_binary(folder) <- Cache.folder(),
         :ok <- File.mkdir_p(Path.dirname(folder)),
         {:ok, %{access: :read_write, mode: mode}} <-
           with({:error, :enoent} <- File.stat(folder), do: File.stat(Path.dirname(folder))),
         true <- Bitwise.band(mode, 0o022) == 0 or not File.exists?(folder) do
      {:ok, "#{Cache.contents(Cache.entries(folder))} in #{folder}"}
    else
      nil -> {:missing, "this user has no cache folder", remedy}
      false -> {:missing, "others can write #{Cache.folder()}", remedy}
      _ -> {:missing, "#{Cache.folder()} cannot be written", remedy}
    end
  end
end
