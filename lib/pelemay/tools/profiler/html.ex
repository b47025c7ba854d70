defmodule Pelemay.Tools.Profiler.Html do
  @moduledoc false
  # This module renders the profiler's rows as one page, with no script and nothing to fetch.

  require EEx
  alias Pelemay.Tools.Profiler
  alias Pelemay.Tools.Profiler.Text

  @template Path.join(__DIR__, "page.html.eex")
  @most_bars 20

  @spec render([Profiler.row()], String.t()) :: String.t()
  def render(rows, title) do
    charted = rows |> Enum.filter(&(Profiler.time(&1) > 0)) |> Enum.take(@most_bars)
    page(title, rows, charted)
  end

  EEx.function_from_file(:defp, :page, @template, [:title, :rows, :charted], trim: true)

  defp escape(text), do: String.replace(text, ~w(& < > " '), fn <<code>> -> "&##{code};" end)

  defp width(amount, rows, measure),
    do: Float.round(85 * amount / max(Enum.max(Enum.map(rows, measure)), 1), 2)
end
