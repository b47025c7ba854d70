defmodule Pelemay.Tools.Profiler.Text do
  @moduledoc false
  # This module renders the profiler's rows as a table.

  alias Pelemay.Tools.Profiler

  @spec headings() :: [String.t()]
  def headings,
    do: ["calls", "elements", "reading", "kernel", "building", "back end", "threads", "est. gain"]

  @spec cells(Profiler.row()) :: [String.t()]
  def cells(row) do
    [count(Profiler.calls(row)), count(row.elements)] ++
      Enum.map([row.reading, row.kernel, row.building], &time/1) ++
      [row.backend, count(row.threads), gain(row)]
  end

  @spec notes(Profiler.row()) :: [String.t()]
  def notes(row) do
    for(why when why != nil <- [row.refusal], do: "plain Elixir, because #{why}") ++
      for back <- row.hand_backs, do: "#{count(back.calls)} handed back, because #{back.why}"
  end

  @spec render([Profiler.row()]) :: String.t()
  def render([]), do: "No module with a defpelemay site was loaded.\n"

  def render(rows) do
    table = [["site" | headings()] | for(row <- rows, do: [name(row) | cells(row)])]

    [first | widths] =
      Enum.zip_with(table, fn column -> Enum.max(Enum.map(column, &String.length/1)) end)

    [head | lines] =
      for [name | cells] <- table do
        [
          String.pad_trailing(name, first),
          Enum.zip_with(cells, widths, &String.pad_leading(&1, &2 + 2)),
          "\n"
        ]
      end

    IO.iodata_to_binary([
      head | Enum.zip_with(lines, rows, &[&1 | for(note <- notes(&2), do: "  #{note}\n")])
    ])
  end

  @spec gain(Profiler.row()) :: String.t()
  def gain(%{gain: nil}), do: "-"
  def gain(%{gain: gain, gain_is: :sampled}), do: "#{gain}x"
  def gain(%{gain: gain, gain_is: :counted}), do: "#{gain}x+"

  @spec time(non_neg_integer()) :: String.t()
  def time(0), do: "-"

  def time(nanoseconds) when nanoseconds < 1_000_000,
    do: "#{Float.round(nanoseconds / 1.0e3, 1)} µs"

  def time(nanoseconds) when nanoseconds < 1_000_000_000,
    do: "#{Float.round(nanoseconds / 1.0e6, 1)} ms"

  def time(nanoseconds), do: "#{:erlang.float_to_binary(nanoseconds / 1.0e9, decimals: 2)} s"

  @spec count(non_neg_integer()) :: String.t()
  def count(0), do: "-"
  def count(number), do: String.replace("#{number}", ~r/\B(?=(\d{3})+$)/, ",")

  defp name(row), do: "#{row.file}:#{row.line} #{row.function}"
end
