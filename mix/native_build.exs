defmodule Mix.Tasks.Compile.PelemayNative do
  @moduledoc false
  # This module builds the NIF and the CPU back end with CMake. It installs nothing: where a tool
  # or a library is missing, or the build fails, it says so, and `defpelemay` code then runs as
  # plain Elixir.
  #
  # Under Nerves' variables it builds twice: the NIF for the target, and both for the host, which
  # compiles the kernels.
  use Mix.Task.Compiler

  @root Path.expand("..", __DIR__)
  @install "sudo apt-get install cmake g++ make erlang-dev libxxhash-dev llvm-19-dev"
  @cross_variables ~w(CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_TOOLCHAIN_FILE)

  @impl true
  @spec run([String.t()]) :: {:ok | :noop | :error, []}
  def run(args) do
    source = source_digest()
    outcomes = Enum.map(builds(), &update(&1, source, "--force" in args))

    case Enum.find(outcomes, &is_tuple/1) do
      nil -> {if(:ok in outcomes, do: :ok, else: :noop), []}
      {:missing, cause} -> report("On Debian, mend that with:\n\n    #{@install}", cause)
      {:failed, output} -> report("Its C++ did not build:", output)
    end
  end

  @impl true
  @spec clean() :: :ok
  def clean, do: Enum.each(["priv/native", "host"], &File.rm_rf!(in_app(&1)))

  defp builds do
    host = %{
      triple: to_string(:erlang.system_info(:system_architecture)),
      place: "priv/native",
      libraries: ["pelemay_nif.so", "pelemay_cpu.so"],
      env: [],
      options:
        [
          ERTS_INCLUDE_DIR: Path.join(:code.root_dir(), "usr/include"),
          PELEMAY_WERROR: System.get_env("PELEMAY_WERROR", "OFF")
        ] ++ for(path <- List.wrap(System.get_env("LLVM_CONFIG")), do: {:LLVM_CONFIG, path})
    }

    case System.get_env("CROSSCOMPILE", "") do
      "" ->
        File.rm_rf!(in_app("host"))
        [host]

      prefix ->
        own = for name <- @cross_variables, do: {name, System.get_env(name <> "_FOR_BUILD")}
        [%{host | place: "host", env: own}, target(host, String.trim_trailing(prefix, "-"))]
    end
  end

  defp target(host, prefix) do
    triple = Path.basename(prefix)

    options = [
      CMAKE_SYSTEM_NAME: "Linux",
      CMAKE_SYSTEM_PROCESSOR: hd(String.split(triple, "-")),
      ERTS_INCLUDE_DIR: System.get_env("ERTS_INCLUDE_DIR", host.options[:ERTS_INCLUDE_DIR]),
      PELEMAY_COMPILER: "OFF"
    ]

    env = [{"CXX", System.get_env("CXX", prefix <> "-g++")}]

    %{
      host
      | triple: triple,
        libraries: ["pelemay_nif.so"],
        env: env,
        options: Keyword.merge(host.options, options)
    }
  end

  defp update(build, source, force?) do
    folder = build_folder(build)
    made = Path.join(folder, "out")

    fresh? =
      not force? and File.read(Path.join(made, "build")) == {:ok, source} and
        lacking(build, made) == []

    outcome = if fresh?, do: :noop, else: make(build, folder, source)

    install(
      made,
      build,
      not is_tuple(outcome) or File.read(Path.join(made, "build")) == {:ok, source}
    )

    outcome
  end

  defp make(build, folder, source) do
    made = Path.join(folder, "out")

    options =
      for {name, value} <- [PELEMAY_OUTPUT_DIR: made] ++ build.options, do: "-D#{name}=#{value}"

    with {:configure, {_, 0}} <-
           {:configure, cmake(["-S", @root, "-B", folder | options], build)},
         Mix.shell().info("Compiling native code (C++) for #{platform(build)}"),
         {_, 0} <-
           cmake(["--build", folder, "--parallel", "#{System.schedulers_online()}"], build) do
      File.write!(Path.join(made, "build"), source)
      if lacking(build, made) == [], do: :ok, else: {:missing, "LLVM 19 or later was not found."}
    else
      {:configure, {output, _}} ->
        # CMake would remember a tool as missing.
        File.rm(Path.join(folder, "CMakeCache.txt"))
        {:missing, output}

      {output, _} ->
        {:failed, output}
    end
  end

  # A VM may have the old file mapped, so each file is replaced and never written over.
  defp install(made, build, usable?) do
    place = in_app(build.place)
    own = Path.join(place, platform(build))

    names =
      Enum.filter(["build" | build.libraries], &(usable? and File.exists?(Path.join(made, &1))))

    for other <- Path.wildcard(Path.join(place, "*")), other != own, do: File.rm_rf!(other)
    for name <- ["build" | build.libraries] -- names, do: File.rm(Path.join(own, name))
    File.mkdir_p!(own)

    for name <- names,
        bytes = File.read!(Path.join(made, name)),
        path = Path.join(own, name),
        File.read(path) != {:ok, bytes} do
      File.write!(path <> ".new", bytes)
      File.rename!(path <> ".new", path)
    end
  end

  defp lacking(build, made), do: Enum.reject(build.libraries, &File.exists?(Path.join(made, &1)))

  defp cmake(args, build) do
    if System.find_executable("cmake"),
      do: System.cmd("cmake", args, env: build.env, stderr_to_stdout: true),
      else: {"CMake was not found.", 1}
  end

  defp report(advice, cause) do
    required? = Application.get_env(:pelemay, :require_native, false)

    consequence =
      if required?,
        do: "and config :pelemay has require_native: true",
        else: "so defpelemay code will run as plain Elixir"

    Mix.shell().error("""
    #{if required?, do: "error", else: "warning"}: Pelemay cannot compile kernels, #{consequence}. #{advice}

    #{cause |> String.replace(~r/^(-- |\[ *\d+%\] ).*\n/m, "") |> String.trim()}\
    """)

    {if(required?, do: :error, else: :noop), []}
  end

  defp source_digest do
    files =
      for folder <- ~w(c_src include),
          file <- Path.wildcard("#{folder}/**"),
          File.regular?(file),
          do: file

    ["CMakeLists.txt" | files]
    |> Enum.map(&[&1, File.read!(&1)])
    |> :erlang.md5()
    |> Base.encode16(case: :lower)
  end

  # One build folder for each toolchain serves every Mix environment and project. Its name
  # includes the source's path, because CMake's files do not survive a move.
  defp build_folder(build) do
    tools =
      Map.merge(Map.take(System.get_env(), @cross_variables), Map.new(build.env))
      |> Map.reject(&(elem(&1, 1) == nil))

    options = Keyword.delete(build.options, :PELEMAY_WERROR)

    Path.join([
      @root,
      "_build/native",
      "#{platform(build)}-#{:erlang.phash2({@root, tools, options})}"
    ])
  end

  # This must agree with `Pelemay.Nif.platform/1`, which is not compiled yet.
  defp platform(build), do: "#{hd(String.split(build.triple, "-"))}-otp-#{System.otp_release()}"

  defp in_app(path), do: Path.join(Mix.Project.app_path(), path)
end
