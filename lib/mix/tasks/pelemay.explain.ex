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
  alias Mix.Pelemay.Modules

  @requirements ["app.config"]

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {[], names} = OptionParser.parse!(args, strict: [])

    case Enum.filter(Modules.named_or_all(names), &(names != [] or Modules.has_sites?(&1))) do
      [] -> Mix.shell().info("No module of this project has a pipeline in a defpelemay block.")
      modules -> Enum.each(modules, &Mix.shell().info(Pelemay.explain(&1)))
    end
  end
end
