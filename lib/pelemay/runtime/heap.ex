defmodule Pelemay.Runtime.Heap do
  @moduledoc false
  # This module answers the upcalls about a caller's heap: it reports the heap's size, and
  # reserves space on it for a result.

  # Both factors multiply a result's size. The margin allows for a suspension or a poor estimate.
  # Beside `@dwarfed` times as much new data, a result adds little to a collection.
  @margin 1.25
  @dwarfed 8

  @doc "`sizes` returns the heap's size and its `:max_heap_size`, in bytes. A limit of 0 is none."
  @spec sizes() :: %{size: non_neg_integer(), limit: non_neg_integer()}
  def sizes do
    [total_heap_size: size, garbage_collection: settings] =
      Process.info(self(), [:total_heap_size, :garbage_collection])

    word = :erlang.system_info(:wordsize)
    %{size: word * size, limit: word * settings[:max_heap_size].size}
  end

  @doc """
  `reserve` reserves `words` on the caller's heap, which lacks that space. It may leave the heap
  as it is.

  A result that does not fit in the heap is built in fragments, and the collection that follows
  copies all of it. Collecting first, into a heap with that space, copies none of it.
  """
  @spec reserve(non_neg_integer()) :: :ok
  def reserve(words) do
    [garbage_collection_info: sizes, garbage_collection: settings] =
      Process.info(self(), [:garbage_collection_info, :garbage_collection])

    full = sizes[:heap_block_size] + sizes[:mbuf_size]
    survived = sizes[:recent_size] + sizes[:stack_size]

    # A larger heap must not be what gets a process killed.
    if full < survived + @dwarfed * words and settings[:max_heap_size].size == 0 do
      # What is new may be an input as large as the result, or garbage, which must not make the heap
      # grow from call to call.
      kept = min(full, survived + words)
      wanted = kept + round(@margin * words)
      own = Process.flag(:min_heap_size, max(wanted, settings[:min_heap_size]))
      :erlang.garbage_collect(self(), type: :minor)
      # A large heap is collected on a dirty scheduler, once the process has left this one.
      :erlang.yield()
      Process.flag(:min_heap_size, own)
    end

    :ok
  end
end
