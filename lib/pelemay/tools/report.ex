defmodule Pelemay.Tools.Report do
  @moduledoc false
  # This module words every message about a site. A message gives the location, what happens, the
  # cause and the way out.

  alias Pelemay.Jit.LoadedSite
  alias Pelemay.Site
  alias Pelemay.Table
  alias Pelemay.Tools.Profiler.Text

  # A bailout's message quotes a constant as `{kName}`, which is written out in its usual unit.
  write_constant = fn _placeholder, name ->
    value = Table.constant!(__MODULE__, name)
    exponent = length(Integer.digits(value, 2)) - 1

    cond do
      name =~ "Bytes" -> "#{div(value, 1024)} KiB"
      exponent >= 16 and value == 2 ** exponent -> "2^#{exponent}"
      true -> Text.count(value)
    end
  end

  @bailouts for [_enumerator, name, message] <-
                  Table.read!(__MODULE__, "compiler/bailout_reasons.def"),
                name != "nil",
                into: %{},
                do: {String.to_atom(name), Regex.replace(~r/\{(\w+)\}/, message, write_constant)}

  @strategies %{
    beam: "the BEAM is",
    one_thread: "one thread is",
    many_threads: "many threads are",
    device: "the GPU is"
  }

  @provenances %{
    compiled: "compiled in",
    from_disk: "loaded from the disk cache in",
    from_memory: "found in memory in"
  }

  @spec explain(module(), [LoadedSite.t()]) :: String.t()
  def explain(module, []) do
    if Pelemay.Frontend.untransformed?(module) or
         function_exported?(module, :__pelemay_sites__, 0),
       do:
         "#{inspect(module)} runs as plain Elixir, because it is loaded without its sites: " <>
           "under cover or a breakpoint, or after a warning when it was compiled.\n",
       else: "#{inspect(module)} has no pipeline in a defpelemay block.\n"
  end

  def explain(_module, sites), do: Enum.map_join(sites, "\n", &paragraph/1)

  @doc """
  `bailout` returns the words that complete "handed back because ...".
  """
  @spec bailout(atom()) :: String.t()
  def bailout(reason), do: Map.fetch!(@bailouts, reason)

  @doc """
  `why_plain` returns the words that complete "plain Elixir because ...", or `nil` for a native
  site.
  """
  @spec why_plain(LoadedSite.t()) :: String.t() | nil
  def why_plain(%{status: {:refused, refusal}}), do: refusal.reason
  def why_plain(%{status: {:unavailable, reason}}), do: reason
  def why_plain(%{status: :off}), do: "its back end is :beam"
  def why_plain(_native), do: nil

  @spec strict_failure(Site.t(), Site.refusal()) :: String.t()
  def strict_failure(site, refusal) do
    "#{Site.function_name(site)} is strict, and has a pipeline that cannot be compiled, " <>
      "because #{refusal.reason}.\n#{refusal.way_out}"
  end

  @spec absent_backend(LoadedSite.t()) :: String.t()
  def absent_backend(%LoadedSite{site: site, backend: backend, status: {:unavailable, reason}}) do
    "#{location(site, site.line)} cannot run with backend: #{inspect(backend)}, because #{reason}. " <>
      "With backend: :auto it runs wherever it can."
  end

  @spec unknown_passes([String.t()], [String.t()]) :: String.t()
  def unknown_passes(names, optional) do
    "PELEMAY_DISABLE_PASSES is ignored for #{Enum.map_join(names, ", ", &inspect/1)}. " <>
      "The optional passes are #{Enum.join(Enum.uniq(optional), ", ")}."
  end

  defp paragraph(loaded), do: Enum.join(lines(loaded), "\n  ") <> "\n"

  defp lines(%{site: site, status: {:refused, refusal}}) do
    [plain(site, refusal.line, refusal.reason), refusal.way_out]
  end

  defp lines(%{site: site, status: :off} = loaded) do
    [plain(site, site.line, why_plain(loaded)), "Use backend: :auto to compile it."]
  end

  defp lines(%{site: site, backend: :auto, status: {:unavailable, reason}}) do
    [plain(site, site.line, reason), "Run mix pelemay.doctor to see what is missing."]
  end

  defp lines(%{status: {:unavailable, _}} = loaded), do: [absent_backend(loaded)]

  defp lines(%{site: site, status: {:native, _, target}} = loaded) do
    description = LoadedSite.describe(loaded)

    terms = if description.inline_terms, do: "inline", else: "through enif_*"

    [
      "#{location(site, site.line)} runs natively #{sizes(loaded)}.",
      "fused: #{Enum.join(site.stages, ", ")}",
      "back end: #{cpu(target)}, terms read #{terms}",
      threads(description)
    ] ++
      math(site, target, description) ++
      device(description) ++
      Enum.map(description.kernels, &(purpose(&1) <> kernel(&1, site))) ++
      winners(description.winners) ++ calls(description, site)
  end

  defp cpu(%{why_no_compiler: ""} = target),
    do: "cpu (#{target.name}), #{target.vector_bits}-bit vectors"

  defp cpu(%{level: nil}), do: "no compiler for the cpu"
  defp cpu(%{level: level}), do: "cpu (#{level}), with only the kernels that were built ahead"

  defp math(%{math: :exact}, _target, _description), do: []

  defp math(_fast, target, %{blas_calls: calls}) do
    library = if target.vector_maths, do: "SLEEF", else: "libm, since SLEEF was not found"

    [
      "math: fast, with #{library}"
      | for(n when n > 0 <- [calls], do: "#{n} calls have used OpenBLAS")
    ]
  end

  defp device(%{device: nil}), do: []

  defp device(%{device: %{refusal: <<_, _::binary>> = why}}),
    do: ["it runs on the CPU and not on a device, because #{why}"]

  defp device(%{device: device, device_calls: calls}) do
    for(
      %{} = info <- [device.info],
      do: "device: #{info.backend} (#{info.name}), which #{calls} calls have used"
    ) ++
      for(kernel <- device.kernels, do: "device kernel for #{kernel.inputs}: #{state(kernel)}") ++
      for(
        why when why != "" <- [device.why_left],
        do: "the last call to leave the device for the CPU did so because #{why}"
      )
  end

  defp threads(%{threads: 1}), do: "threads: 1"

  defp threads(%{threads: threads, parallel_calls: calls}),
    do: "threads: up to #{threads}, which #{calls} calls have used"

  defp purpose(kernel), do: if(kernel.for_many_threads, do: "on many threads, ", else: "")

  defp winners(winners) do
    for {strategy, found} <- Enum.group_by(winners, &elem(&1, 0), &elem(&1, 1)) do
      times =
        found
        |> Enum.min_max()
        |> Tuple.to_list()
        |> Enum.uniq()
        |> Enum.map_join(" to ", &Text.time/1)

      "measured: #{Map.fetch!(@strategies, strategy)} fastest for calls of #{times}"
    end
  end

  defp sizes(%{backend: :auto, site: %{growth: %{class: :blocks} = growth}}),
    do: "from #{growth.least_elements} elements"

  defp sizes(%{backend: :auto}), do: "for as long as that pays"
  defp sizes(_forced), do: "at every size"

  defp plain(site, line, reason) do
    "#{location(site, line)} runs #{List.last(site.stages)} as plain Elixir, because #{reason}."
  end

  defp location(site, line), do: "#{site.file}:#{line}: #{Site.function_name(site)}"

  defp kernel(%{source: source} = kernel, _site) when source in [:terms, :seen_terms] do
    name =
      if source == :terms,
        do: "profiling kernel, which takes any terms",
        else: "specialised kernel, for the data that it has seen"

    width = if kernel.integers == "128-bit", do: " (128-bit integers)"
    lanes = if kernel.lanes > 1, do: :vector, else: 1
    "#{name}#{width}: #{state(%{kernel | results: nil, lanes: lanes})}"
  end

  defp kernel(kernel, site) do
    source = if kernel.source == :range, do: "range", else: "list of #{kernel.elements}"
    captures = Enum.zip_with(site.capture_names, kernel.captures, &", #{&1}: #{&2}")
    width = if kernel.integers == "narrow", do: "", else: " (#{kernel.integers} integers)"
    "block kernel for #{source}#{captures}#{width}: #{state(kernel)}"
  end

  defp state(%{state: :compiling}), do: "being compiled"
  defp state(%{state: :failed, fault: fault}), do: "not compiled, because #{fault}"
  defp state(%{state: :always_hands_back}), do: "none, since the code does not take these types"
  defp state(%{state: :always_too_wide}), do: "none, since the code needs wider integers"

  defp state(%{lanes: lanes} = kernel) do
    width = %{1 => "scalar", vector: "with vector loops"}[lanes] || "#{lanes} lanes"

    results = kernel.results && "gives #{kernel.results}, "
    "#{results}#{width}, #{state(Map.take(kernel, [:state, :microseconds]))}"
  end

  defp state(%{state: :prebuilt}), do: "built ahead"

  defp state(%{state: provenance, microseconds: microseconds}) do
    milliseconds = :erlang.float_to_binary(microseconds / 1000, decimals: 1)
    "#{Map.fetch!(@provenances, provenance)} #{milliseconds} ms"
  end

  defp calls(%{native_calls: native, handed_back: back} = description, site) do
    ["calls: #{native} native, #{back} handed back"] ++
      for(
        true <- [Enum.any?(description.kernels, &(&1.lanes > 1))],
        do: "#{description.vector_calls} of the native calls ran vector loops"
      ) ++
      for(
        n when n > 0 <- [description.profile_misses],
        do: "#{n} met a new kind of data, and began again on the profiling kernel"
      ) ++
      last_bailout(description, site) ++
      for(
        true <- [description.backing_off],
        do: "its calls keep being handed back or not paying, so it tries only now and then"
      )
  end

  defp last_bailout(%{last_bailout: nil}, _site), do: []

  # A limit on the whole call, such as its memory, belongs to no line.
  defp last_bailout(%{last_bailout: reason, last_bailout_line: line}, site) do
    location = if line > 0, do: "#{site.file}:#{line}: "
    ["#{location}the last was handed back because #{bailout(reason)}"]
  end
end
