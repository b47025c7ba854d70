defmodule Workloads.Peers do
  @moduledoc """
  This module enters Numba and XLA as runners in a race, if PELEMAY_PEERS names a Python that has
  both.
  """

  def start do
    for python <- List.wrap(System.get_env("PELEMAY_PEERS")),
        peer <- [:numba, :xla],
        threads <- [1, 2] do
      args = [Path.join(__DIR__, "peers.py"), "#{peer}", "#{threads}"]
      options = [:exit_status, line: 100, args: args]
      {{peer, threads}, Port.open({:spawn_executable, System.find_executable(python)}, options)}
    end
  end

  def runners(peers, name, args, folder) do
    for {input, number} <- args |> Enum.reject(&is_number/1) |> Enum.with_index(),
        do: File.write!("#{folder}/input-#{number}", bytes(input))

    File.write!("#{folder}/result", bytes(apply(Workloads.One, name, args)))

    for {label, port} <- peers do
      order(port, "prepare #{name} #{folder}")
      {label, {:laps, &order(port, "lap #{&1}")}}
    end
  end

  defp bytes(%Pelemay.Array{data: data}), do: data
  defp bytes(binary), do: binary

  defp order(port, line) do
    Port.command(port, [line, ?\n])

    receive do
      {^port, {:data, {:eol, number}}} -> List.to_integer(number)
      {^port, {:exit_status, _}} -> raise "peers.py failed on: #{line}"
    end
  end
end
