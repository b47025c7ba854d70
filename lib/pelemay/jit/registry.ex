defmodule Pelemay.Jit.Registry do
  @moduledoc false
  # The registry keeps the sites of the loaded modules open, and those of no other. Calls never go
  # through it.

  use GenServer
  require Logger
  alias Pelemay.Jit.{Cpu, Debugger, LoadedSite, PerfMap}
  alias Pelemay.Linker.Cache
  alias Pelemay.Nif
  alias Pelemay.Runtime.{DeviceCall, Events}
  alias Pelemay.Site
  alias Pelemay.Table
  alias Pelemay.Tools.Report

  # Each rest wakes a scheduler twice, so a rest that recurs grows longer.
  @rest_ms Table.constant!(__MODULE__, "kRestMilliseconds")
  @longest_rest_ms 160
  # Nothing announces that a module has been deleted, so the registry sweeps for that.
  @sweep_ms 60_000
  # Modules that are compiled together are loaded before any of their files is written, so linking
  # is tried again after these delays.
  @relink_ms [200, 1000, 5000, 20_000]
  # A new version of the NIF's module takes its calls only once its hook has returned.
  @upgrade_ms [10, 50, 200, 1000, 5000]

  @typep state :: %{
           library: Nif.outcome(non_neg_integer()),
           cpu: Cpu.t(),
           perf_map: PerfMap.t(),
           modules: %{module() => [LoadedSite.t()]},
           recent: MapSet.t(module()),
           logged: MapSet.t(Site.keys() | {:passes, [String.t()]}),
           rests: %{atom() => {length :: pos_integer(), ends :: integer()}}
         }

  @spec start_link(term()) :: GenServer.on_start()
  def start_link(_), do: GenServer.start_link(__MODULE__, nil, name: __MODULE__)

  @doc "A module's `@on_load` calls `loading`, which succeeds whatever becomes of the registry."
  @spec loading(module(), [Site.t()]) :: :ok
  def loading(module, sites) do
    GenServer.call(__MODULE__, {:loading, module, sites}, :infinity)
  catch
    :exit, _ -> :ok
  end

  @doc """
  The NIF's module calls `upgrading` from its `@on_load`, since it may be about to load another
  library.
  """
  @spec upgrading() :: :ok
  def upgrading, do: GenServer.cast(__MODULE__, :upgrading)

  @doc "`sites` returns the sites of a loaded module. It starts the application if need be."
  @spec sites(module()) :: [LoadedSite.t()]
  def sites(module) do
    if has_sites?(module) do
      if Process.whereis(__MODULE__) == nil,
        do: {:ok, _} = Application.ensure_all_started(:pelemay)

      GenServer.call(__MODULE__, {:sites, module}, :infinity)
    else
      []
    end
  end

  @doc "`modules` returns the loaded modules that have sites."
  @spec modules() :: [module()]
  def modules, do: Enum.filter(:erlang.loaded(), &has_sites?/1)

  @doc "`relink` has the module's sites linked again, if a module that they need has changed."
  @spec relink(module()) :: :ok
  def relink(module), do: GenServer.cast(__MODULE__, {:relink, module})

  @doc "`rest` closes a site's gate for a moment."
  @spec rest(atom()) :: :ok
  def rest(gate), do: GenServer.cast(__MODULE__, {:rest, gate})

  @doc "`device_failed` logs a device's failure, if it is the site's first."
  @spec device_failed(Site.keys(), String.t()) :: :ok
  def device_failed(keys, why), do: GenServer.cast(__MODULE__, {:device_failed, keys, why})

  @impl true
  @spec init(nil) :: {:ok, state()}
  def init(nil) do
    Cache.reset()

    {:ok,
     sweep(%{
       library: Nif.identity(),
       cpu: Cpu.start(),
       perf_map: PerfMap.open(),
       modules: %{},
       recent: MapSet.new(),
       logged: MapSet.new(),
       rests: %{}
     })}
  end

  @impl true
  @spec handle_call(tuple(), GenServer.from(), state()) :: {:reply, term(), state()}
  def handle_call({:loading, module, sites}, _from, state) do
    if Enum.any?(sites, & &1.links),
      do: Enum.each(@relink_ms, &Process.send_after(self(), {:relink, module}, &1))

    state = follow_upgrade(%{state | recent: MapSet.put(state.recent, module)})

    # Opening a site plans it again, and closing one makes the VM scan every process.
    same_settings? =
      state.modules
      |> Map.get(module, [])
      |> Enum.take(1)
      |> Enum.all?(&LoadedSite.same_settings?/1)

    {:reply, :ok,
     if(same_settings?, do: renew(state, module, sites), else: open(state, module, sites))}
  end

  def handle_call({:sites, module}, _from, state) do
    state = refresh(module, follow_upgrade(state))
    {:reply, Map.get(state.modules, module, []), state}
  end

  @impl true
  @spec handle_cast(tuple() | :upgrading, state()) :: {:noreply, state()}
  def handle_cast({:relink, module}, state), do: {:noreply, relink(state, module)}

  def handle_cast(:upgrading, state) do
    Enum.each(@upgrade_ms, &Process.send_after(self(), :follow_upgrade, &1))
    {:noreply, state}
  end

  def handle_cast({:device_failed, keys, why}, state) do
    site = keys not in state.logged && Site.find(keys)
    if site, do: DeviceCall.log_failure(site, why)
    {:noreply, %{state | logged: MapSet.put(state.logged, keys)}}
  end

  def handle_cast({:rest, gate}, state) do
    {:noreply, if(swap(gate, :auto, :resting), do: wake_later(gate, state), else: state)}
  end

  @impl true
  @spec handle_info(term(), state()) :: {:noreply, state()} | {:noreply, state(), :hibernate}
  def handle_info({:wake, gate}, state) do
    swap(gate, :resting, :auto)
    {:noreply, state}
  end

  def handle_info({:relink, module}, state),
    do: {:noreply, if(has_sites?(module), do: relink(state, module), else: state)}

  def handle_info({:kernel, label, provenance, microseconds, name, symbols}, state) do
    # After a hot upgrade, the state may be from a version that had no map.
    PerfMap.add(state[:perf_map], label, name, symbols)
    Events.kernel(label, provenance, microseconds)
    {:noreply, state}
  end

  def handle_info(:follow_upgrade, state), do: {:noreply, follow_upgrade(state)}

  # Hibernating frees the memory of the linker's cache.
  def handle_info(:sweep, state) do
    Cache.reset()
    {:noreply, state |> follow_upgrade() |> sweep(), :hibernate}
  end

  def handle_info(_other, state), do: {:noreply, state}

  # Another library hands back every call with an old handle, so each site needs a new one.
  defp follow_upgrade(%{library: library} = state) do
    case Nif.identity() do
      ^library ->
        state

      other ->
        Cache.reset()

        for {module, loaded} <- state.modules,
            reduce: %{state | library: other, cpu: Cpu.start()} do
          state -> open(state, module, Enum.map(loaded, & &1.site))
        end
    end
  end

  # A module that has just announced itself may still be in its hook, and so not yet loaded.
  defp sweep(state) do
    Process.send_after(self(), :sweep, @sweep_ms)

    modules()
    |> Enum.concat(Map.keys(state.modules))
    |> Enum.reject(&(&1 in state.recent))
    |> Enum.reduce(%{state | recent: MapSet.new(), rests: %{}}, &refresh/2)
  end

  defp refresh(module, state) do
    renew(state, module, if(has_sites?(module), do: module.__pelemay_sites__(), else: []))
  end

  defp renew(state, module, sites) do
    known = for loaded <- Map.get(state.modules, module, []), do: loaded.site
    if sites == known, do: relink(state, module), else: open(state, module, sites)
  end

  defp relink(%{modules: modules} = state, module) when is_map_key(modules, module) do
    reopen = fn loaded ->
      LoadedSite.close(loaded)
      hd(LoadedSite.open_all([loaded.site], state.cpu))
    end

    update_in(state.modules[module], fn all ->
      for loaded <- all, do: if(LoadedSite.stale?(loaded), do: reopen.(loaded), else: loaded)
    end)
  end

  defp relink(state, _module), do: state

  defp open(state, module, sites) do
    {old, modules} = Map.pop(state.modules, module, [])
    Enum.each(old, &LoadedSite.close/1)

    case LoadedSite.open_all(sites, state.cpu) do
      [] -> %{state | modules: modules}
      loaded -> check_passes(%{state | modules: Map.put(modules, module, loaded)}, hd(loaded))
    end
  end

  defp check_passes(%{cpu: {:ok, %{passes: optional}}} = state, %{settings: settings}) do
    unknown = Enum.uniq(settings.disabled_passes) -- optional

    if unknown != [] and {:passes, unknown} not in state.logged,
      do: Logger.error(Report.unknown_passes(unknown, optional))

    %{state | logged: MapSet.put(state.logged, {:passes, unknown})}
  end

  defp check_passes(state, _loaded), do: state

  defp has_sites?(module),
    do: function_exported?(module, :__pelemay_sites__, 0) and not Debugger.interprets?(module)

  defp wake_later(gate, state) do
    now = System.monotonic_time(:millisecond)

    length =
      case state.rests do
        %{^gate => {last, ended}} when now - ended < @rest_ms -> min(2 * last, @longest_rest_ms)
        _ -> @rest_ms
      end

    Process.send_after(self(), {:wake, gate}, length)
    put_in(state.rests[gate], {length, now + length})
  end

  defp swap(gate, from, to) do
    :persistent_term.get(gate, nil) == from and :persistent_term.put(gate, to) == :ok
  end
end
