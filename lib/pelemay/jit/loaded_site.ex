defmodule Pelemay.Jit.LoadedSite do
  @moduledoc false
  # This module opens a site of a loaded module: it decides where the site runs, and publishes
  # that in the persistent terms that calls read.

  require Logger
  alias Pelemay.Jit.{Cpu, Prebuilt, Settings}
  alias Pelemay.Linker
  alias Pelemay.Linker.Beam
  alias Pelemay.Nif
  alias Pelemay.Runtime.{Events, Probe}
  alias Pelemay.Site
  alias Pelemay.Tools.Report

  @type status ::
          {:native, Nif.handle(), target :: map()}
          | {:refused, Site.refusal()}
          | {:unavailable, reason :: String.t()}
          | :off

  @typedoc "`link` is what linking gave, or the fingerprints of the modules that it failed on."
  @type t :: %__MODULE__{
          site: Site.t(),
          settings: map(),
          backend: Site.backend(),
          status: status(),
          link: Linker.link() | [{module(), term()}]
        }

  @device_backends Site.device_backends()

  @enforce_keys [:site, :settings, :backend, :status, :link]
  defstruct @enforce_keys

  @doc "`open_all` opens sites that all belong to one module."
  @spec open_all([Site.t()], Cpu.t()) :: [t()]
  def open_all([], _cpu), do: []

  def open_all([%Site{module: module} | _] = sites, cpu) do
    prebuilt = with {:ok, target} <- cpu, do: Prebuilt.find(module, target), else: (_ -> nil)
    settings = Map.put(Settings.read(), :prebuilt, prebuilt)
    Enum.map(sites, &open(&1, settings, cpu))
  end

  defp open(site, settings, cpu) do
    backend = site.backend || settings.backend
    {status, link} = linked_status(site, backend, settings, cpu)

    loaded = %__MODULE__{
      site: site,
      settings: settings,
      backend: backend,
      status: status,
      link: link
    }

    if site.keys, do: publish(loaded)
    loaded
  end

  @doc "`stale?` returns whether a module that the site links has changed."
  @spec stale?(t()) :: boolean()
  def stale?(%__MODULE__{link: %{versions: versions}}),
    do: Enum.any?(versions, fn {module, md5} -> Beam.loaded_md5(module) not in [nil, md5] end)

  def stale?(%__MODULE__{link: fingerprints}),
    do: Enum.any?(fingerprints, fn {module, then} -> Beam.fingerprint(module) != then end)

  @doc "`same_settings?` returns whether the site was opened with the settings that hold now."
  @spec same_settings?(t()) :: boolean()
  def same_settings?(%__MODULE__{settings: then}),
    do: Map.delete(then, :prebuilt) == Settings.read()

  @spec close(t()) :: :ok
  def close(%__MODULE__{site: %{keys: nil}}), do: :ok

  def close(%__MODULE__{site: %{keys: {gate, handle, _module}}}) do
    Enum.each([gate, handle], &:persistent_term.erase/1)
  end

  @spec await(t()) :: :ok
  def await(%__MODULE__{status: {:native, handle, _}}), do: wait(handle, :all)
  def await(%__MODULE__{}), do: :ok

  @spec wait(Nif.handle(), :wanted | :all) :: :ok
  def wait(handle, which), do: Nif.sleep(&Nif.notify(handle, which, &1))

  @spec describe(t()) :: Nif.description() | nil
  def describe(%__MODULE__{status: {:native, handle, _}}) do
    {:ok, description} = Nif.describe(handle)
    description
  end

  def describe(%__MODULE__{}), do: nil

  @doc "`shown?` is false for a site that only resumes another, until it has done so."
  @spec shown?(t()) :: boolean()
  def shown?(loaded), do: not loaded.site.resumes or stats(loaded).native_calls > 0

  @spec stats(t()) :: Pelemay.stats()
  def stats(%__MODULE__{site: site} = loaded) do
    counts =
      Map.take(describe(loaded) || %{}, [
        :native_calls,
        :parallel_calls,
        :device_calls,
        :handed_back
      ])

    none = %{native_calls: 0, parallel_calls: 0, device_calls: 0, handed_back: 0}
    none |> Map.merge(counts) |> Map.merge(Map.take(site, [:function, :line]))
  end

  defp linked_status(%{links: true} = site, backend, settings, {:ok, _} = cpu)
       when backend != :beam do
    case Prebuilt.link(settings.prebuilt, site) || Linker.link(site.code, :all) do
      {:ok, link} ->
        {status(%{site | code: link.code}, backend, settings, cpu), link}

      {:refused, refusal, modules} ->
        {refused_at_load(site, refusal), Enum.map(modules, &{&1, Beam.fingerprint(&1)})}

      {:error, reason} ->
        {{:unavailable, "the compiler failed (#{reason})"}, []}
    end
  end

  defp linked_status(site, backend, settings, cpu), do: {status(site, backend, settings, cpu), []}

  defp status(%{refusal: %{} = refusal}, _backend, _settings, _cpu), do: {:refused, refusal}
  defp status(_site, :beam, _settings, _cpu), do: :off

  defp status(_site, _backend, _settings, {:error, reason}) do
    {:unavailable, "the CPU back end did not load (#{reason})"}
  end

  defp status(site, backend, settings, {:ok, target}) when backend in @device_backends do
    case Nif.open_device(%{settings | backend: backend}) do
      {:ok, _} -> open_site(site, backend, settings, target)
      {:error, missing} -> {:unavailable, missing}
    end
  end

  defp status(site, backend, settings, {:ok, target}),
    do: open_site(site, backend, settings, target)

  defp open_site(site, backend, settings, target) do
    threads = site.threads || settings.threads

    particulars = %{
      backend: backend,
      # An unknown name would change the cache key, and so pass over the prebuilt kernels.
      disabled_passes: Enum.filter(settings.disabled_passes, &(&1 in target.passes)),
      forced: backend != :auto,
      fast_math: site.math == :fast,
      threads: if(threads == :auto, do: settings.cores, else: threads),
      forces_threads: backend != :auto and threads != :auto,
      label: Events.label(site),
      resumes: site.resumes,
      source_is_range: site.source_is_range,
      dump_name:
        "#{Site.function_name(site)}.line-#{site.line}.#{:erlang.phash2(site.keys, 10_000)}"
    }

    particulars = Map.merge(particulars, Prebuilt.settings(settings.prebuilt, site))

    case Nif.open_site(site.code, Map.merge(settings, particulars)) do
      {:ok, handle} -> usable(handle, backend, Map.put(target, :level, settings.prebuilt[:level]))
      {:refused, refusal} -> refused_at_load(site, refusal)
      {:error, reason} -> {:unavailable, "the compiler failed (#{reason})"}
    end
  end

  defp usable(handle, backend, %{why_no_compiler: why} = target) do
    if why != "" and backend in [:auto, :cpu] and
         match?({:ok, %{prebuilt: 0}}, Nif.describe(handle)),
       do: {:unavailable, "the CPU back end did not load (#{why})"},
       else: {:native, handle, target}
  end

  defp refused_at_load(site, refusal) do
    refusal = %{refusal | line: if(refusal.line > 0, do: refusal.line, else: site.line)}

    if site.strict do
      Logger.error("#{site.file}:#{refusal.line}: #{Report.strict_failure(site, refusal)}")
    end

    {:refused, refusal}
  end

  # A gate is an atom, so it can be changed without a scan of every process's heap.
  defp publish(%{site: %{keys: {gate_key, handle_key, _module}} = site} = loaded) do
    gate = gate(loaded)

    with {:native, handle, _} <- loaded.status,
         do: :persistent_term.put(handle_key, for_calls(handle, loaded.link))

    if site.backend == nil and gate in [:forced, :absent], do: Probe.admit_short_inputs()
    :persistent_term.put(gate_key, gate)
  end

  defp for_calls(handle, []), do: handle

  defp for_calls(handle, link),
    do: {handle, link.growth, link.constants, Map.to_list(link.versions)}

  defp gate(%{status: {:native, _, _}, backend: :auto}), do: :auto
  defp gate(%{status: {:native, _, _}}), do: :forced
  defp gate(%{status: {:unavailable, _}, backend: backend}) when backend != :auto, do: :absent
  defp gate(_loaded), do: :closed
end
