defmodule Pelemay.Runtime.Events do
  @moduledoc false
  # This module emits the `:telemetry` events. It does not load that library, since whoever
  # attaches a handler has.

  alias Pelemay.Site

  @doc """
  `label` returns the bytes that the compile thread sends back with each of the site's kernels.
  """
  @spec label(Site.t()) :: binary()
  def label(site), do: :erlang.term_to_binary(metadata(site))

  @doc "`kernel` emits its event from a new process, because no handler may hold up the registry."
  @spec kernel(binary(), :compiler | :disk | :memory, non_neg_integer()) :: :ok
  def kernel(label, provenance, microseconds) do
    if listened_to?() do
      time = %{duration: System.convert_time_unit(microseconds, :microsecond, :native)}
      site = :erlang.binary_to_term(label)

      spawn(fn ->
        if provenance == :compiler,
          do: execute(:compile, time, site),
          else: execute(:cache_hit, time, Map.put(site, :cache, provenance))
      end)
    end

    :ok
  end

  @spec handed_back(Site.keys(), atom()) :: :ok
  def handed_back(keys, reason) do
    with true <- listened_to?(), %Site{} = site <- Site.find(keys) do
      execute(:hand_back, %{count: 1}, Map.put(metadata(site), :reason, reason))
    end

    :ok
  end

  defp metadata(site), do: Map.take(site, [:module, :function, :file, :line])
  defp listened_to?, do: function_exported?(:telemetry, :execute, 3)

  defp execute(name, measurements, metadata),
    do: apply(:telemetry, :execute, [[:pelemay, name], measurements, metadata])
end
