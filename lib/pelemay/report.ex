defmodule Pelemay.Report do
  @moduledoc false
  # Every message about a site: its place, what happens, the cause, and the way out.

  alias Pelemay.Runtime.LoadedSite
  alias Pelemay.Site

  # By the names in c_src/runtime/obstacle.hpp.
  @obstacles %{
    odd_source: "the input was no list, nor a range within 64 bits",
    odd_element:
      "the list was improper, or held something other than floats, integers of up to 64 bits " <>
        "and a few atoms",
    odd_capture:
      "an outer variable held something other than a float, an integer of up to 64 bits, an " <>
        "atom, a range, or a list of up to 256 of the first three",
    raises: "the code raises on an element, or only the VM knows its exact result",
    too_wide: "an integer outgrew 128 bits on the way, or 64 bits in a list",
    too_long: "the range had more than 2^26 elements to make a list of",
    too_many_kernels: "the site already had its 32 kernels for other types",
    no_kernel: "its kernel could not be compiled",
    out_of_memory: "there was no memory for its results"
  }

  @origins %{
    compiled: "compiled in",
    from_disk: "loaded from the disk cache in",
    from_memory: "found in memory in"
  }

  @spec explain(module(), [LoadedSite.t()]) :: String.t()
  def explain(module, []), do: "#{inspect(module)} has no pipeline in a defpelemay block.\n"
  def explain(_module, sites), do: Enum.map_join(sites, "\n", &paragraph/1)

  @spec strict_failure(Site.t(), Site.refusal()) :: String.t()
  def strict_failure(site, refusal) do
    "#{Site.function_name(site)} is strict, and has a pipeline that cannot be compiled, " <>
      "because #{refusal.reason}.\n#{refusal.way_out}"
  end

  @spec absent_backend(LoadedSite.t()) :: String.t()
  def absent_backend(%LoadedSite{site: site, backend: backend, status: {:unavailable, reason}}) do
    "#{place(site, site.line)} cannot run with backend: #{inspect(backend)}, because #{reason}. " <>
      "With backend: :auto it runs wherever it can."
  end

  defp paragraph(loaded) do
    [head | details] = lines(loaded)
    Enum.join([head | details], "\n  ") <> "\n"
  end

  defp lines(%{site: site, status: {:refused, refusal}}) do
    [plain(site, refusal.line, refusal.reason), refusal.way_out]
  end

  defp lines(%{site: site, status: :off}) do
    [plain(site, site.line, "its back end is :beam"), "Use backend: :auto to compile it."]
  end

  defp lines(%{site: site, backend: :auto, status: {:unavailable, reason}}) do
    [plain(site, site.line, reason), "Install what the README lists, and compile Pelemay again."]
  end

  defp lines(%{status: {:unavailable, _}} = loaded), do: [absent_backend(loaded)]

  defp lines(%{site: site, status: {:native, _, target}} = loaded) do
    description = LoadedSite.describe(loaded)

    sizes =
      if loaded.backend == :auto,
        do: "from #{site.least_elements} elements",
        else: "at every size"

    terms = if description.inline_terms, do: "inline", else: "through enif_*"

    [
      "#{place(site, site.line)} runs natively #{sizes}.",
      "fused into one loop: #{Enum.join(site.stages, " |> ")}",
      "back end: cpu (#{target.name}), #{target.vector_bits}-bit vectors, terms read #{terms}"
    ] ++ Enum.map(description.kernels, &kernel(&1, site)) ++ calls(description)
  end

  defp plain(site, line, reason) do
    "#{place(site, line)} runs #{Enum.join(site.stages, " |> ")} as plain Elixir, because #{reason}."
  end

  defp place(site, line), do: "#{site.file}:#{line}: #{Site.function_name(site)}"

  defp kernel(kernel, site) do
    source = if kernel.source == :range, do: "range", else: "list of #{kernel.elements}"
    captures = Enum.zip_with(site.capture_names, kernel.captures, &", #{&1}: #{&2}")
    width = if kernel.integers == "narrow", do: "", else: " (#{kernel.integers} integers)"
    "kernel for #{source}#{captures}#{width}: #{state(kernel)}"
  end

  defp state(%{state: :compiling}), do: "being compiled"
  defp state(%{state: :failed, fault: fault}), do: "not compiled, because #{fault}"
  defp state(%{state: :always_hands_back}), do: "none, since the code does not take these types"
  defp state(%{state: :always_too_wide}), do: "none, since the code needs wider integers"

  defp state(%{state: origin, lanes: lanes} = kernel) do
    time = :erlang.float_to_binary(kernel.microseconds / 1000, decimals: 1)
    width = if lanes == 1, do: "scalar", else: "#{lanes} lanes"
    "gives #{kernel.results}, #{width}, #{Map.fetch!(@origins, origin)} #{time} ms"
  end

  defp calls(%{native_calls: native, handed_back: back, last_obstacle: last} = description) do
    ["calls: #{native} native, #{back} handed back"] ++
      for(%{^last => why} <- [@obstacles], do: "the last was handed back because #{why}") ++
      for(
        true <- [description.backing_off],
        do: "it keeps failing, so it tries only now and then"
      )
  end
end
