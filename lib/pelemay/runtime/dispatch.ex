defmodule Pelemay.Runtime.Dispatch do
  @moduledoc false
  # What a site calls. It gives the result, or `hand_back/0` to have the original code run.

  alias Pelemay.Runtime.{LoadedSite, Native, Registry}
  alias Pelemay.{Report, Site}

  @hand_back :pelemay_hand_back

  @spec hand_back() :: :pelemay_hand_back
  def hand_back, do: @hand_back

  @doc "`size` is the probe's verdict, or `:forced` from a block that names its back end."
  @spec run(:long | :short | :forced, Site.keys(), term(), [term()]) :: term()
  def run(size, {gate, _handle, _module} = keys, source, captures) do
    case :persistent_term.get(gate, :unknown) do
      :auto when size == :long -> native(:auto, keys, source, captures)
      :forced -> native(:forced, keys, source, captures)
      :absent -> absent(keys)
      :unknown when size == :forced -> register_and_run(keys, source, captures)
      _ -> @hand_back
    end
  end

  defp native(mode, {gate, handle_key, _module} = keys, source, captures) do
    handle = :persistent_term.get(handle_key, nil)

    case Native.run(handle, native_source(source), captures) do
      {:compiling, worth_waiting} ->
        if mode == :forced or at_least?(source, worth_waiting) do
          LoadedSite.wait(handle, :wanted)
          native(mode, keys, source, captures)
        else
          @hand_back
        end

      :rest ->
        Registry.rest(gate)
        @hand_back

      result ->
        result
    end
  end

  defp native_source(list) when is_list(list), do: list
  defp native_source(%Range{first: first, last: last, step: step}), do: {first, last, step}
  defp native_source(_other), do: nil

  defp at_least?(%Range{} = range, count), do: Range.size(range) >= count
  defp at_least?(_list, 0), do: true
  defp at_least?([_ | rest], count), do: at_least?(rest, count - 1)
  defp at_least?(_end, _count), do: false

  # The application has not started. Code that a newer version has replaced stays unknown.
  defp register_and_run({_gate, _handle, module} = keys, source, captures) do
    Registry.sites(module)
    run(:long, keys, source, captures)
  end

  defp absent({_gate, _handle, module} = keys) do
    case Enum.find(Registry.sites(module), &(&1.site.keys == keys)) do
      nil -> @hand_back
      loaded -> raise Report.absent_backend(loaded)
    end
  end
end
