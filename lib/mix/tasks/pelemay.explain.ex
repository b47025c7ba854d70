defmodule Mix.Tasks.Pelemay.Explain do
  @shortdoc "Says which pipelines run natively, and why others do not"

  @moduledoc """
  Prints `Pelemay.explain/1` for the named modules, or for every module of the project that has a
  pipeline in a `defpelemay` block.

      mix pelemay.explain
      mix pelemay.explain Weather MyApp.Payroll

  It compiles the project and loads its configuration, but does not start it.
  """

  use Mix.Task

  @requirements ["app.config"]

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {[], names} = OptionParser.parse!(args, strict: [])

    case if(names == [], do: project_modules(), else: Enum.map(names, &module!/1)) do
      [] -> Mix.shell().info("No module of this project has a pipeline in a defpelemay block.")
      modules -> Enum.each(modules, &Mix.shell().info(Pelemay.explain(&1)))
    end
  end

  defp module!(name) do
    module = Module.concat([name])
    if Code.ensure_loaded?(module), do: module, else: Mix.raise("There is no module #{name}")
  end

  # Reads the files, since loading a module runs its `@on_load`.
  defp project_modules do
    apps = Map.keys(Mix.Project.apps_paths() || %{Mix.Project.config()[:app] => "."})

    for app <- Enum.sort(apps),
        module <- Enum.sort(Application.spec(app, :modules) || []),
        {:ok, {_, exports: exports}} <- [:beam_lib.chunks(:code.which(module), [:exports])],
        {:__pelemay_sites__, 0} in exports,
        do: module
  end
end
