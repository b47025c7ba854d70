defmodule Pelemay.Runtime.Dispatch do
  @moduledoc false
  # A site's generated code calls this module, which enters the NIF and interprets its answers. The
  # outcome is `{:ok, result}`, or `:hand_back` to have the original code run. After `:interrupted`
  # the original runs too, unless the site can resume.

  alias Pelemay.Nif
  alias Pelemay.Jit.{Debugger, LoadedSite, Registry}
  alias Pelemay.Runtime.{DeviceCall, Events, Probe, SuspendedCall}
  alias Pelemay.Site
  alias Pelemay.Tools.{Profiler, Report}

  @typedoc "A size is the probe's verdict, `:unknown` with no probe, or `:forced` by a named back end."
  @type size :: :long | :short | :unknown | :forced
  @type outcome :: {:ok, term()} | :hand_back | :interrupted | timer()

  @typedoc "A timer asks the site to run the original code, and then to call `timed/2`."
  @type timer :: {:time, Nif.handle() | Profiler, ticket :: tuple(), :hand_back | :interrupted}

  # These reasons would hold for the rest of the call too.
  @final ~w(raises overdue crowded no_kernel unknown_layout out_of_memory heap_limit too_many_upcalls)a

  @doc "Runs a site that has a block kernel. `inputs` starts with its source."
  @spec blocks(size(), Site.keys(), [term(), ...]) :: outcome()
  def blocks(size, keys, inputs), do: through_gate(:blocks, size, keys, inputs)

  @spec program(size(), Site.keys(), [term(), ...]) :: outcome()
  def program(size, keys, inputs), do: through_gate(:program, size, keys, inputs)

  @doc "Runs a long input of a site that is resting from short ones."
  @spec awake(Site.keys(), [term(), ...]) :: outcome()
  def awake(keys, inputs), do: native(:program, :unknown, keys, inputs)

  @spec timed(timer() | nil, value) :: value when value: term()
  def timed(nil, value), do: value

  def timed({:time, learner, ticket, _outcome}, value) do
    if learner == Profiler, do: Profiler.sampled(ticket), else: learn(learner, ticket)
    value
  end

  defp learn(handle, ticket),
    do: Nif.learn(handle, ticket, :erlang.statistics(:total_run_queue_lengths))

  @compile {:inline, through_gate: 4}
  defp through_gate(way, size, {gate, _handle, _module} = keys, inputs) do
    case :persistent_term.get(gate, :unknown) do
      :auto when size != :short -> native(way, size, keys, inputs)
      :forced -> native(way, :forced, keys, inputs)
      :absent -> absent(keys)
      :unknown when size == :forced -> register_and_run(way, keys, inputs)
      _ -> :hand_back
    end
  end

  defp native(way, size, {_gate, handle_key, _module} = keys, inputs) do
    outcome =
      case :persistent_term.get(handle_key, nil) do
        {_handle, _growth, _constants, _versions} = link -> linked(link, size, keys, inputs)
        handle -> run(way, handle, size, keys, inputs)
      end

    with :again <- outcome, do: native(way, size, keys, inputs)
  end

  defp run(:blocks, handle, size, keys, [source | captures] = inputs),
    do:
      handle
      |> Nif.run_blocks(block_source(source), captures)
      |> interpret(handle, size, keys, inputs)

  defp run(_program, handle, size, keys, inputs),
    do: handle |> Nif.run_program(inputs) |> interpret(handle, size, keys, inputs)

  defp linked({handle, growth, constants, versions}, size, {_, _, module} = keys, inputs) do
    cond do
      growth.class == :blocks and size != :forced and
          Probe.size(growth.least_elements, hd(inputs)) != :long ->
        :hand_back

      current?(versions) ->
        run(growth.class, handle, size, keys, inputs ++ constants)

      size == :forced ->
        Registry.sites(module)
        if relinked?(keys, handle), do: :again, else: :hand_back

      true ->
        Registry.relink(module)
        :hand_back
    end
  end

  defp relinked?({_gate, handle_key, _module}, old),
    do: not match?({^old, _, _, _}, :persistent_term.get(handle_key, nil))

  # This loads a module that is not loaded, as the original code would.
  defp current?(versions) do
    Enum.all?(versions, fn {module, md5} ->
      not Debugger.interprets?(module) and module.module_info(:md5) == md5
    end)
  rescue
    UndefinedFunctionError -> false
  end

  defp interpret({:ok, _} = result, _handle, _size, _keys, _inputs), do: result
  defp interpret(:hand_back, _handle, _size, _keys, _inputs), do: :hand_back
  defp interpret(:odd, handle, size, keys, inputs), do: run(:program, handle, size, keys, inputs)

  defp interpret({:device, way, ticket}, handle, size, keys, [source | captures] = inputs) do
    case DeviceCall.run(handle, inputs, ticket, keys) do
      :declined when way == :blocks ->
        Nif.run_blocks_on_cpu(handle, block_source(source), captures)

      :declined ->
        Nif.run_program_on_cpu(handle, inputs)

      answer ->
        answer
    end
    |> interpret(handle, size, keys, inputs)
  end

  defp interpret({:upcall, _request, _suspended} = upcall, handle, size, keys, inputs),
    do: upcall |> SuspendedCall.finish() |> interpret(handle, size, keys, inputs)

  defp interpret({:compiling, worth_waiting}, handle, size, _keys, inputs) do
    if size == :forced or Profiler.running?() or
         (size == :long and Enum.any?(inputs, &at_least?(&1, worth_waiting))) do
      LoadedSite.wait(handle, :wanted)
      :again
    else
      :interrupted
    end
  end

  defp interpret({:handed_back, reason}, _handle, size, keys, _inputs) do
    Events.handed_back(keys, reason)
    Profiler.handed_back(keys, reason)
    if size == :forced or reason in @final, do: :hand_back, else: :interrupted
  end

  defp interpret({:rest, answer}, handle, size, {gate, _, _} = keys, inputs) do
    Registry.rest(gate)
    interpret(answer, handle, size, keys, inputs)
  end

  defp interpret({:time_the_beam, answer, ticket}, handle, size, keys, inputs) do
    case interpret(answer, handle, size, keys, inputs) do
      :again -> :again
      :interrupted -> {:time, handle, ticket, :interrupted}
      _ -> {:time, handle, ticket, :hand_back}
    end
  end

  defp interpret({:timed, answer, ticket}, handle, size, keys, inputs) do
    learn(handle, ticket)
    interpret(answer, handle, size, keys, inputs)
  end

  defp interpret({:profiled, answer, timing}, handle, size, keys, inputs) do
    outcome = interpret(answer, handle, size, keys, inputs)
    Profiler.native_call(keys, inputs, timing) || outcome
  end

  defp block_source(list) when is_list(list), do: list
  defp block_source(%Range{first: first, last: last, step: step}), do: {first, last, step}
  defp block_source(_other), do: nil

  defp at_least?(%Range{first: first, last: last, step: step}, count)
       when div(last - first, step) >= count,
       do: true

  defp at_least?(%{__struct__: Pelemay.Array, data: data}, count), do: at_least?(data, count)
  defp at_least?(bits, count) when byte_size(bits) >= 4 * count, do: true
  defp at_least?(_list, 0), do: true
  defp at_least?([_ | rest], count), do: at_least?(rest, count - 1)
  defp at_least?(_end, _count), do: false

  # The application has not started. Code that a newer version has replaced stays unknown.
  defp register_and_run(way, {gate, _handle, module} = keys, inputs) do
    Registry.sites(module)

    case :persistent_term.get(gate, :unknown) do
      :forced -> native(way, :forced, keys, inputs)
      :absent -> absent(keys)
      _ -> :hand_back
    end
  end

  defp absent({_gate, _handle, module} = keys) do
    case Enum.find(Registry.sites(module), &(&1.site.keys == keys)) do
      nil -> :hand_back
      loaded -> raise Report.absent_backend(loaded)
    end
  end
end
