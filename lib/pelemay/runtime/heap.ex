defmodule Pelemay.Runtime.Heap do
  @moduledoc false
  # This module answers the upcalls about a caller's heap: it reports the heap's limit, collects it,
  # and reserves space on it for a result.

  # Both factors multiply a result's size. The margin allows for a suspension or a poor estimate.
  # Beside `@dwarfed` times as much new data, a result adds little to a collection.
  @margin 1.25
  @dwarfed 8
  @nursery Pelemay.Table.constant!(__MODULE__, "kNurseryWords")

  @doc "`limit` returns the caller's `:max_heap_size` in bytes, or 0 if it has none."
  @spec limit() :: non_neg_integer()
  def limit do
    {:garbage_collection, settings} = Process.info(self(), :garbage_collection)
    :erlang.system_info(:wordsize) * settings[:max_heap_size].size
  end

  @doc "`collect` collects into a heap of at least `words`, and returns how many survived."
  @spec collect(:minor | :major, non_neg_integer()) :: non_neg_integer()
  def collect(type, words) do
    {:heap_size, now} = Process.info(self(), :heap_size)
    # A larger heap must not be what gets a process killed. A small one would only grow again.
    collect_into(if(limit() == 0, do: max(words, min(now, @nursery)), else: 0), type)
    {:garbage_collection_info, sizes} = Process.info(self(), :garbage_collection_info)
    sizes[:recent_size]
  end

  @doc """
  `reserve` reserves `words` on the caller's heap, which lacks that space. It may leave the heap
  as it is.

  A result that does not fit in the heap is built in fragments, and the collection that follows
  copies all of it. Collecting first, into a heap with that space, copies none of it.
  """
  @spec reserve(non_neg_integer()) :: :ok
  def reserve(words) do
    {:garbage_collection_info, sizes} = Process.info(self(), :garbage_collection_info)
    full = sizes[:heap_block_size] + sizes[:mbuf_size]
    survived = sizes[:recent_size] + sizes[:stack_size]

    if full < survived + @dwarfed * words and limit() == 0 do
      # What is new may be an input as large as the result, or garbage, which must not make the heap
      # grow from call to call.
      collect_into(min(full, survived + words) + round(@margin * words), :minor)
    end

    :ok
  end

  defp collect_into(words, type) do
    {:min_heap_size, own} = Process.info(self(), :min_heap_size)
    Process.flag(:min_heap_size, max(words, own))
    :erlang.garbage_collect(self(), type: type)
    # A large heap is collected on a dirty scheduler, once the process has left this one.
    :erlang.yield()
    Process.flag(:min_heap_size, own)
  end
end
