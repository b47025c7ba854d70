defmodule Mix.Tasks.Compile.PelemayNative do
  @moduledoc false
  # Builds the NIF and the CPU back end with CMake. It installs nothing: where a tool or a library
  # is missing it says so, and `defpelemay` code then runs as plain Elixir.
  use Mix.Task.Compiler

  @root __DIR__
  @packages "cmake g++ make erlang-dev libboost-context-dev libxxhash-dev llvm-19-dev"

  @impl true
  @spec run([String.t()]) :: {:ok | :noop | :error, []}
  def run(args) do
    status = if "--force" in args or stale?(), do: build(), else: :noop
    # Mix links `priv` into the build only if it existed when Mix started.
    Mix.Project.build_structure()
    {status, []}
  end

  defp stale? do
    sources = ["CMakeLists.txt" | Path.wildcard("{c_src,include,kernels}/**")]
    not Enum.all?(libraries(), &File.exists?/1) or Mix.Utils.stale?(sources, [stamp()])
  end

  defp build do
    Mix.shell().info("Compiling native code (C++)")
    started = System.os_time(:second)

    with {:configure, {_, 0}} <- {:configure, cmake(configuration())},
         {_, 0} <- cmake(["--build", build_dir(), "--parallel", "#{System.schedulers_online()}"]) do
      File.touch!(stamp(), started - 1)
      if not Enum.all?(libraries(), &File.exists?/1), do: warn_missing("LLVM 19 was not found.")
      :ok
    else
      {:configure, {output, _}} ->
        warn_missing(output)
        :noop

      {output, _} ->
        Mix.shell().error(output)
        :error
    end
  end

  defp configuration do
    erts_include = Path.join(:code.root_dir(), "usr/include")

    ["-S", @root, "-B", build_dir()] ++
      ["-DERTS_INCLUDE_DIR=#{erts_include}", "-DPELEMAY_OUTPUT_DIR=#{output_dir()}"] ++
      ["-DPELEMAY_WERROR=#{System.get_env("PELEMAY_WERROR", "OFF")}"]
  end

  defp cmake(args) do
    if System.find_executable("cmake"),
      do: System.cmd("cmake", args, stderr_to_stdout: true),
      else: {"CMake was not found.", 1}
  end

  defp warn_missing(cause) do
    Mix.shell().error("""
    #{String.trim(cause)}
    Pelemay cannot compile kernels, so defpelemay code will run as plain Elixir. \
    On Debian 12 it needs these packages: #{@packages}\
    """)
  end

  defp libraries, do: for(name <- ~w(nif cpu), do: Path.join(output_dir(), "pelemay_#{name}.so"))
  defp stamp, do: Path.join(build_dir(), "built")
  defp output_dir, do: Path.join([@root, "priv/native", platform()])

  # One build serves every Mix environment and project. CMake's cache does not survive a move.
  defp build_dir do
    Path.join([@root, "_build/native", "#{platform()}-#{:erlang.phash2(@root)}"])
  end

  # As in Pelemay.Runtime.Native.
  defp platform do
    "#{:erlang.system_info(:system_architecture)}-erts-#{:erlang.system_info(:version)}"
  end
end

defmodule Pelemay.MixProject do
  use Mix.Project

  @spec project() :: keyword()
  def project do
    [
      app: :pelemay,
      version: "0.1.0",
      elixir: "~> 1.14",
      description: "Runs Enum pipelines as native SIMD kernels, with Elixir's exact results.",
      compilers: [:pelemay_native | Mix.compilers()],
      test_elixirc_options: [debug_info: true, docs: true],
      elixirc_paths: if(Mix.env() == :test, do: ["lib", "test/support"], else: ["lib"]),
      package: [licenses: ["Apache-2.0"]],
      deps: []
    ]
  end

  @spec application() :: keyword()
  def application do
    [mod: {Pelemay.Application, []}, extra_applications: [:logger, :eex]]
  end
end
