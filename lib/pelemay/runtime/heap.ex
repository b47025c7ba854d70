defmodule Pelemay.Runtime.Heap do
  @moduledoc false
  # A result that does not fit in the caller's heap is built in fragments, and the collection that
  # follows copies all of it. Collecting first, into a heap with room, copies none of it.

  # What a pause or a poor estimate may take on top.
  @margin 1.25
  # Garbage is soon found out, and must not make the heap grow from each call to the next.
  @most_survivors 2
  # Beside this many times as much young data, a result adds little to a collection.
  @dwarfed 8

  @doc "Gives whether the caller's heap now has room for so many more words."
  @spec make_room(non_neg_integer()) :: boolean()
  def make_room(words) do
    heap = measure()
    heap.free > words or (may_grow?(heap, words) and grow(heap, words).free > words)
  end

  # A larger heap must not be what gets a process killed.
  defp may_grow?(heap, words) do
    heap.used < heap.survived + @dwarfed * words and
      match?({:max_heap_size, %{size: 0}}, Process.info(self(), :max_heap_size))
  end

  defp grow(heap, words) do
    wanted = min(heap.used, heap.survived + @most_survivors * words) + round(@margin * words)
    own = Process.flag(:min_heap_size, wanted)
    if own > wanted, do: Process.flag(:min_heap_size, own)
    :erlang.garbage_collect(self(), type: :minor)
    Process.flag(:min_heap_size, own)
    measure()
  end

  defp measure do
    {_, sizes} = Process.info(self(), :garbage_collection_info)
    used = sizes[:heap_size] + sizes[:mbuf_size] + sizes[:stack_size]
    %{used: used, free: sizes[:heap_block_size] - used, survived: sizes[:recent_size]}
  end
end
