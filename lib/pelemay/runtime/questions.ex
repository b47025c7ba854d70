defmodule Pelemay.Runtime.Questions do
  @moduledoc false
  # What a program pauses to ask of Elixir: work that a NIF could not do or suspend, and the order of a
  # map, which depends on its size, on the function that walks it and on the release.

  alias Pelemay.Runtime.{Heap, Native}

  # Up to this size a map keeps its keys in one order.
  @largest_small_map 32

  @spec answer(tuple()) :: term()
  def answer({:wait, awaited}), do: Native.sleep(&Native.wake(awaited, &1))
  def answer({:room, words}), do: Heap.make_room(words)
  def answer({:to_host, array}), do: Pelemay.Array.to_host(array)
  def answer({:map, pairs}), do: :maps.from_list(pairs)
  def answer({:tuple, elements}), do: List.to_tuple(elements)

  def answer({:bits, {binary, offset, size}}), do: Pelemay.Bits.part(binary, offset, size)

  def answer({:entries, %{__struct__: _}, _visitor}), do: :unknown

  def answer({:entries, map, ":maps.keys"}),
    do: for(key <- :maps.keys(map), do: {key, Map.fetch!(map, key)})

  def answer({:entries, map, ":maps.values"}),
    do: for(value <- :maps.values(map), do: {nil, value})

  def answer({:entries, map, _visitor}) when map_size(map) <= @largest_small_map,
    do: :maps.to_list(map)

  def answer({:entries, map, visitor}), do: entries(map, visitor)

  # The visitors are `kMapVisitors` in c_src/ir/services.hpp.
  defp entries(_map, "unknown"), do: :unknown
  defp entries(map, "Enum.to_list"), do: Enum.to_list(map)

  # Some releases call its function on the last entry first.
  defp entries(map, "Enum.group_by"), do: Enum.group_by(map, fn _ -> :all end).all

  defp entries(map, visitor) when visitor in [":maps.to_list", "Enum.sort"],
    do: :maps.to_list(map)

  # Every function goes by one of two orders, and shows which by the entry that it takes first.
  defp entries(map, visitor) do
    first = first_visited(map, visitor)
    [folded_first | _] = folded = :lists.reverse(:maps.fold(&[{&1, &2} | &3], [], map))

    if same_key?(first, folded_first) do
      folded
    else
      [listed_first | _] = listed = :maps.to_list(map)
      if same_key?(first, listed_first), do: listed, else: :unknown
    end
  end

  defp same_key?({a, _}, {b, _}), do: a === b

  @dialyzer {:nowarn_function, first_visited: 2, visit: 3}
  defp first_visited(map, visitor) do
    visit(map, visitor, &throw({:first, &1}))
  catch
    {:first, entry} -> entry
  end

  defp visit(map, "for", fun), do: for(entry <- map, do: fun.(entry))
  defp visit(map, "Stream", fun), do: map |> Stream.map(fun) |> Enum.to_list()
  defp visit(map, "Enum.reduce", fun), do: Enum.reduce(map, nil, fn entry, _ -> fun.(entry) end)

  defp visit(map, "Enum." <> name, fun),
    do: apply(Enum, String.to_existing_atom(name), [map, fun])
end
