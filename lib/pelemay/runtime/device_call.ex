defmodule Pelemay.Runtime.DeviceCall do
  @moduledoc false
  # A device call runs a site on a device, and its caller sleeps while the device works.

  require Logger

  alias Pelemay.Nif
  alias Pelemay.Jit.Registry
  alias Pelemay.Runtime.SuspendedCall
  alias Pelemay.Site

  @doc "Returns `:declined` if the CPU must take the call."
  @spec run(Nif.handle(), [term(), ...], tuple() | nil, Site.keys()) :: term()
  def run(handle, inputs, ticket, keys) do
    attempt = fn ->
      handle |> Nif.run_on_device(inputs, ticket) |> SuspendedCall.finish() |> collect()
    end

    # The caller's garbage may be what fills the device.
    case with({:no_memory, _} <- attempt.(), true <- :erlang.garbage_collect(), do: attempt.()) do
      {trouble, why} when trouble in [:no_memory, :fault] ->
        Registry.device_failed(keys, why)
        :declined

      answer ->
        answer
    end
  end

  @spec log_failure(Site.t(), String.t()) :: :ok
  def log_failure(site, why) do
    Logger.warning(
      "#{site.file}:#{site.line}: #{Site.function_name(site)} ran on the CPU, because its device " <>
        "failed: #{String.replace(why, ~r/\s+/, " ")}"
    )
  end

  defp collect({:collect, answer}) do
    :erlang.garbage_collect()
    answer
  end

  defp collect(answer), do: answer
end
