defmodule Mix.Tasks.Compile.Pelemay do
  @shortdoc "Builds the project's kernels ahead of time"

  @moduledoc """
  Builds the kernels of a project's `defpelemay` blocks into its `priv`, so that a release runs them
  from its first call, with no LLVM. Turn it on in `mix.exs`:

      compilers: Mix.compilers() ++ [:pelemay]

  It builds for the types in `@spec`s, in `pelemay.profile` (see `mix pelemay.profile --save`), and
  for integers and floats, and only the sites that have changed. It honours the cross-compilation
  variables of Nerves.

  ## Options

    * `--force` - builds every site again
  """

  use Mix.Task.Compiler

  alias Mix.Pelemay.{Ahead, Modules, SavedProfile, Target}
  alias Mix.Task.Compiler.Diagnostic
  alias Pelemay.Jit.{Cpu, Prebuilt}
  alias Pelemay.Site
  alias Pelemay.Tools.Report

  @recursive true
  @progress_ms 5000

  @impl true
  @spec run([String.t()]) :: {:ok | :noop | :error, [Diagnostic.t()]}
  def run(args) do
    with [_ | _] = sites <- sites(),
         {:ok, %{why_no_compiler: ""}} <- Cpu.start(),
         {:ok, target} <- Target.find() do
      sites |> compile(target, if("--force" in args, do: %{}, else: read_manifest())) |> report()
    else
      {:no_linker, why} ->
        severity = if Application.get_env(:pelemay, :require_native), do: :error, else: :warning

        report(
          {:noop,
           [diagnostic(severity, "mix.exs", 1, "no kernels were built ahead, because #{why}")]}
        )

      # There are no sites, or Pelemay's own build has said what it lacks.
      _ ->
        clean()
        {:noop, []}
    end
  end

  @impl true
  @spec manifests() :: [String.t(), ...]
  def manifests, do: [Path.join(Mix.Project.manifest_path(), "compile.pelemay")]

  @impl true
  @spec clean() :: :ok
  def clean, do: Enum.each(platforms() ++ manifests(), &File.rm_rf!/1)

  # A project's own `priv` serves all of its builds, and a release takes all of it.
  defp platforms do
    folder = Prebuilt.folder(Mix.Project.app_path(), "")

    for {:ok, names} <- [File.ls(folder)],
        name <- names,
        name =~ "-otp-",
        do: Path.join(folder, name)
  end

  defp sites do
    for file <- Enum.sort(Path.wildcard(Path.join(Mix.Project.compile_path(), "*.beam"))),
        module = String.to_atom(Path.basename(file, ".beam")),
        Modules.has_sites?(module) and Code.ensure_loaded?(module),
        %Site{refusal: nil, resumes: false, backend: backend} = site when backend != :beam <-
          module.__pelemay_sites__(),
        do: site
  end

  defp compile(sites, target, known) do
    profile = SavedProfile.read()
    outcomes = for site <- sites, do: {site, Ahead.job(site, target, profile)}
    jobs = for {_site, {:ok, job}} <- outcomes, do: job

    stale =
      jobs
      |> Enum.reject(&is_map_key(known[:built] || %{}, &1.digest))
      |> Enum.uniq_by(& &1.digest)

    built =
      Map.merge(Map.take(known[:built] || %{}, Enum.map(jobs, & &1.digest)), build(stale, target))

    done = for job <- jobs, do: {job, built[job.digest]}

    folder = Prebuilt.folder(Mix.Project.app_path(), Target.platform(target))
    installed = for job <- jobs, do: {job.site.keys, job.link, job.digest}
    diagnostics = Enum.flat_map(outcomes, &refusal/1) ++ Enum.flat_map(done, &fault/1)

    if known[:installed] == installed and known[:index] == File.read(Prebuilt.index_file(folder)) do
      {:noop, diagnostics}
    else
      Enum.each(platforms(), &File.rm_rf!/1)

      case Ahead.install(done, target, folder) do
        :ok ->
          write_manifest(%{
            built: built,
            installed: installed,
            index: File.read(Prebuilt.index_file(folder))
          })

          {:ok, diagnostics}

        {:error, output} ->
          {:error,
           [diagnostic(:error, "mix.exs", 1, "the kernels could not be linked:\n#{output}")]}
      end
    end
  end

  defp build([], _target), do: %{}

  defp build(jobs, target) do
    count = length(jobs)

    Mix.shell().info(
      "Compiling #{count} Pelemay #{if count == 1, do: "site", else: "sites"} (#{Target.platform(target)})"
    )

    {built, _} =
      jobs
      |> Enum.with_index(1)
      |> Enum.map_reduce(System.monotonic_time(:millisecond), fn {job, number}, last_word ->
        now = System.monotonic_time(:millisecond)
        due? = now - last_word > @progress_ms
        if due?, do: Mix.shell().info("  #{number} of #{count}: #{Site.function_name(job.site)}")
        {{job.digest, Ahead.build(job, target)}, if(due?, do: now, else: last_word)}
      end)

    Map.new(built)
  end

  defp refusal({%Site{strict: true} = site, {:refused, refusal}}),
    do: [
      diagnostic(
        :error,
        site.file,
        max(refusal.line, site.line),
        Report.strict_failure(site, refusal)
      )
    ]

  defp refusal(_outcome), do: []

  defp fault({%{site: site}, built}) do
    for fault <- Enum.uniq(for {_level, own} <- built, own.fault != "", do: own.fault),
        do:
          diagnostic(
            :warning,
            site.file,
            site.line,
            "#{Site.function_name(site)} was not built ahead, because #{fault}"
          )
  end

  defp report({status, diagnostics}) do
    for %{file: file, position: line} = each <- diagnostics,
        do:
          Mix.shell().error(
            "#{each.severity}: #{each.message}\n  #{Path.relative_to_cwd(file)}:#{line}"
          )

    {if(Enum.any?(diagnostics, &(&1.severity == :error)), do: :error, else: status), diagnostics}
  end

  defp diagnostic(severity, file, line, message),
    do: %Diagnostic{
      compiler_name: "pelemay",
      severity: severity,
      file: Path.expand(file),
      position: line,
      message: message
    }

  defp read_manifest do
    hd(manifests()) |> File.read!() |> :erlang.binary_to_term()
  rescue
    _ in [File.Error, ArgumentError] -> %{}
  end

  defp write_manifest(manifest),
    do: File.write!(hd(manifests()), :erlang.term_to_binary(manifest, [:compressed]))
end
