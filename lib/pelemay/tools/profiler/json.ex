defmodule Pelemay.Tools.Profiler.Json do
  @moduledoc false
  # This module renders the profiler's rows as JSON, for which Elixir has no encoder before 1.18.

  @spec render([Pelemay.Tools.Profiler.row()]) :: iodata()
  def render(rows), do: [encode(%{time_unit: :nanosecond, sites: rows}), "\n"]

  defp encode(nil), do: "null"
  defp encode(number) when is_number(number), do: to_string(number)
  defp encode(atom) when is_atom(atom), do: encode(Atom.to_string(atom))
  defp encode(list) when is_list(list), do: ["[", Enum.map_intersperse(list, ",", &encode/1), "]"]

  defp encode(%{} = map) do
    [
      "{",
      Enum.map_intersperse(Enum.sort(map), ",", fn {key, value} ->
        [encode(key), ":", encode(value)]
      end),
      "}"
    ]
  end

  defp encode(text) do
    [?", Regex.replace(~r/[\x00-\x1f"\\]/, text, &("\\u00" <> Base.encode16(&1))), ?"]
  end
end
