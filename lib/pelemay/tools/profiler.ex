defmodule Pelemay.Tools.Profiler do
  @moduledoc false
  # This module adds up what the NIF reports of every call in the node, for `mix pelemay.profile`.

  alias Pelemay.Jit.{LoadedSite, Registry}
  alias Pelemay.Nif
  alias Pelemay.Site
  alias Pelemay.Tools.Report

  @typedoc """
  Times are in nanoseconds. `beam` estimates the time of the native calls as plain Elixir. It is
  `:sampled` from some of them, or else is only the work that they `:counted`, which is a low
  figure.
  """
  @type row :: %{
          file: String.t(),
          line: non_neg_integer(),
          function: String.t(),
          stages: [String.t()],
          backend: String.t(),
          refusal: String.t() | nil,
          threads: non_neg_integer(),
          native_calls: non_neg_integer(),
          parallel_calls: non_neg_integer(),
          elements: non_neg_integer(),
          reading: non_neg_integer(),
          kernel: non_neg_integer(),
          building: non_neg_integer(),
          beam: non_neg_integer(),
          gain: float() | nil,
          gain_is: :sampled | :counted,
          hand_backs: [%{reason: atom(), why: String.t(), calls: pos_integer()}]
        }

  @sums [:native_calls, :parallel_calls, :elements, :reading, :kernel, :building, :beam]

  # A call with more nanoseconds of counted work than this is not sampled on the BEAM.
  @longest_sample 200_000_000

  @doc """
  `profile` runs `work`, and returns a row for each loaded site, the one that took longest first.
  """
  @spec profile((() -> term())) :: [row()]
  def profile(work) do
    :ets.new(__MODULE__, [:named_table, :public, write_concurrency: true])

    try do
      Nif.set_timing(true)
      work.()
      noted = Enum.group_by(:ets.tab2list(__MODULE__), &elem(elem(&1, 0), 0))

      for(module <- Registry.modules(), loaded <- Registry.sites(module), do: loaded)
      |> Enum.filter(&LoadedSite.shown?/1)
      |> Enum.map(&row(&1, Map.get(noted, &1.site.keys, [])))
      |> Enum.sort_by(&{-time(&1), -calls(&1), &1.file, &1.line})
    after
      Nif.set_timing(false)
      :ets.delete(__MODULE__)
    end
  end

  @spec running?() :: boolean()
  def running?, do: :ets.whereis(__MODULE__) != :undefined

  @spec time(row()) :: non_neg_integer()
  def time(row), do: row.reading + row.kernel + row.building

  @spec calls(row()) :: non_neg_integer()
  def calls(row), do: row.native_calls + Enum.sum(for back <- row.hand_backs, do: back.calls)

  @doc """
  `native_call` records a call. It may return a timer, to have the same call run on the BEAM too,
  which is safe because a site is pure.
  """
  @spec native_call(Site.keys(), [term(), ...], Nif.timing()) ::
          {:time, module(), tuple(), :hand_back} | nil
  def native_call(keys, inputs, timing) do
    with %Site{growth: growth} = site <- Site.find(keys) do
      sums = %{
        parallel_calls: min(timing.threads - 1, 1),
        elements: elements(Enum.at(inputs, growth.driver)),
        beam: timing.work
      }

      for {name, amount} <- Map.take(Map.merge(timing, sums), @sums),
          do: add({keys, name}, amount)

      add({keys, {:threads, timing.threads}}, 1)
      calls = add({keys, :native_calls}, 1)

      if Site.automatic?(site) and Bitwise.band(calls, calls - 1) == 0 and
           timing.work in 1..@longest_sample,
         do:
           {:time, __MODULE__, {keys, timing.work, System.monotonic_time(:nanosecond)},
            :hand_back}
    end
  end

  @spec sampled(tuple()) :: non_neg_integer()
  def sampled({keys, work, start}) do
    add({keys, :sampled_time}, System.monotonic_time(:nanosecond) - start)
    add({keys, :sampled_work}, work)
  end

  @spec handed_back(Site.keys(), atom()) :: non_neg_integer()
  def handed_back(keys, reason),
    do: if(running?(), do: add({keys, {:handed_back, reason}}, 1), else: 0)

  defp add(key, amount) do
    :ets.update_counter(__MODULE__, key, amount, {key, 0})
  rescue
    # Another process's call may end after the profile has.
    ArgumentError -> 0
  end

  defp backend(nil), do: "beam"
  defp backend(%{device_calls: 0}), do: "cpu"
  defp backend(%{device: %{info: info}}), do: "#{info.backend}"

  defp elements(list) when length(list) >= 0, do: length(list)
  defp elements(%Range{} = range), do: Range.size(range)
  defp elements(%{__struct__: Pelemay.Array} = array), do: Enum.count(array)
  defp elements(bits) when is_bitstring(bits), do: byte_size(bits)
  defp elements(map) when is_map(map) and not is_struct(map), do: map_size(map)
  defp elements(_other), do: 0

  defp row(%LoadedSite{site: site} = loaded, noted) do
    noted = for {{_keys, name}, amount} <- noted, into: %{}, do: {name, amount}
    sums = Map.new(@sums, &{&1, Map.get(noted, &1, 0)})

    {beam, gain_is} =
      case noted do
        %{sampled_time: time, sampled_work: work} -> {div(sums.beam * time, work), :sampled}
        _ -> {sums.beam, :counted}
      end

    time = sums.reading + sums.kernel + sums.building

    hand_backs =
      for {{:handed_back, reason}, calls} <- noted,
          do: %{reason: reason, why: Report.bailout(reason), calls: calls}

    Map.merge(sums, %{
      file: site.file,
      line: site.line,
      function: Site.function_name(site),
      stages: site.stages,
      backend: backend(LoadedSite.describe(loaded)),
      refusal: Report.why_plain(loaded),
      threads: Enum.max([0 | for({{:threads, threads}, _} <- noted, do: threads)]),
      beam: beam,
      gain: if(time > 0, do: Float.round(beam / time, 1)),
      gain_is: gain_is,
      hand_backs: Enum.sort_by(hand_backs, & &1.calls, :desc)
    })
  end
end
