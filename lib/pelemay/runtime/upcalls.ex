defmodule Pelemay.Runtime.Upcalls do
  @moduledoc false
  # This module answers upcalls, which a suspended call makes for three reasons. A pure function
  # may not compile. Some work a NIF could not do, or could not suspend. And the order of a large map depends on the function that
  # visits it and on the release.

  alias Pelemay.Linker.Pure
  alias Pelemay.Nif
  alias Pelemay.Runtime.Heap
  alias Pelemay.Table

  @visitors hd(Table.read!(__MODULE__, "compiler/ir/map_visitors.def"))

  # This map is large enough to be kept as a tree, so each function visits it as it does any large
  # map.
  @sample Map.new(1..100, &{&1, &1})

  @spec answer(tuple() | :heap_limit) :: term()
  def answer({module, name, arguments, []}) do
    if Enum.all?(arguments, &Pure.argument?/1),
      do: [apply(module, name, arguments)],
      else: :impure
  catch
    _kind, _reason -> :raises
  end

  def answer(:heap_limit), do: Heap.limit()
  def answer({:collect, type, words}), do: Heap.collect(type, words)
  def answer({:wait, awaited}), do: Nif.sleep(&Nif.wake(awaited, &1))
  def answer({:reserve, words}), do: Heap.reserve(words)
  def answer({:to_host, array}), do: Pelemay.Array.to_host(array)
  def answer({:map, pairs}), do: :maps.from_list(pairs)
  def answer({:tuple, elements}), do: List.to_tuple(elements)

  def answer({:bits, {binary, offset, size}}), do: Pelemay.Bits.part(binary, offset, size)

  # Here the map is large and is no struct, and the visitor is one of `@visitors`.
  def answer({:entries, _map, "unknown"}), do: :unknown
  def answer({:entries, map, ":maps.keys"}), do: :maps.keys(map)
  def answer({:entries, map, ":maps.values"}), do: :maps.values(map)
  def answer({:entries, map, "Enum.to_list"}), do: Enum.to_list(map)

  # In some releases `Enum.group_by/2` calls its function on the last entry first.
  def answer({:entries, map, "Enum.group_by"}), do: Enum.group_by(map, fn _ -> :all end).all

  def answer({:entries, map, ":maps.to_list"}), do: :maps.to_list(map)
  def answer({:entries, map, "Enum.sort"}), do: answer({:entries, map, "Enum.reduce"})

  def answer({:entries, map, visitor}) do
    case order_of(visitor) do
      :listed -> :maps.to_list(map)
      :folded -> folded(map)
      :unknown -> :unknown
    end
  end

  defp order_of(visitor) do
    key = {__MODULE__, visitor}

    with nil <- :persistent_term.get(key, nil),
         do: visitor |> find_order() |> tap(&:persistent_term.put(key, &1))
  end

  # Every function follows one of two orders, and shows which by the entry that it visits first.
  defp find_order(visitor) do
    first = first_visited(@sample, visitor)
    {listed, folded} = {:maps.to_list(@sample), folded(@sample)}

    cond do
      first == hd(folded) and folded != listed -> :folded
      first == hd(listed) -> :listed
      true -> :unknown
    end
  end

  defp folded(map), do: :lists.reverse(:maps.fold(&[{&1, &2} | &3], [], map))

  @dialyzer {:nowarn_function, first_visited: 2, visit: 3}
  defp first_visited(map, visitor) do
    visit(map, visitor, &throw({:first, &1}))
  catch
    {:first, entry} -> entry
  end

  defp visit(map, "for", fun), do: for(entry <- map, do: fun.(entry))
  defp visit(map, "Stream", fun), do: map |> Stream.map(fun) |> Enum.to_list()
  defp visit(map, "Enum.reduce", fun), do: Enum.reduce(map, nil, fn entry, _ -> fun.(entry) end)

  defp visit(map, "Enum." <> name = visitor, fun) when visitor in @visitors,
    do: apply(Enum, String.to_existing_atom(name), [map, fun])
end
