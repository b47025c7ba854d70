defmodule Mix.Tasks.Pelemay.Suggest do
  @shortdoc "Lists the functions that defpelemay would compile"

  @moduledoc """
  Lists the functions that would run natively if they were in a `defpelemay` block, in the named
  modules or in all of the project's that have no block yet.

      mix pelemay.suggest
      mix pelemay.suggest MyApp.Pricing

  It compiles the project and reads its `.beam` files. It runs none of the project's code.
  """

  use Mix.Task
  alias Mix.Pelemay.Modules
  alias Pelemay.Site
  alias Pelemay.Tools.Suggestions

  @requirements ["compile"]

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {[], names} = OptionParser.parse!(args, strict: [])
    modules = Enum.reject(Modules.named_or_all(names), &Modules.has_sites?/1)

    case Enum.flat_map(modules, &lines/1) do
      [] -> Mix.shell().info("No function was found that defpelemay would compile.")
      lines -> Enum.each(lines, &Mix.shell().info(&1))
    end
  end

  defp lines(module) do
    case Suggestions.sites(module) do
      {:ok, sites} ->
        Enum.map(
          sites,
          &"#{&1.file}:#{&1.line}: #{Site.function_name(&1)}: #{Enum.join(&1.stages, ", ")}#{worth(&1)}"
        )

      {:unreadable, why, _way_out} ->
        ["Skipped #{inspect(module)}, #{why}"]

      :native ->
        []
    end
  end

  defp worth(%Site{growth: %{class: :blocks}}), do: " (vector code)"
  defp worth(%Site{growth: %{class: :nested}}), do: " (nested loops)"
  defp worth(_site), do: ""
end
