defmodule FirstCalls do
  @moduledoc """
  This module measures what only a new VM shows: the time of a first call, and the memory that a
  call takes.
  """

  @elements 1_000_000

  def report(names, beams, folder) do
    for {module, beam} <- beams, do: File.write!("#{folder}/#{module}.beam", beam)
    titles = ["plain ms", "no cache ms", "cached ms", "plain MB", "Pelemay MB"]
    Race.heading("A VM's first call on #{@elements} elements, and its peak memory", titles)

    for name <- names do
      [plain_ms, plain_mb] = in_a_new_vm(Workloads.Plain, name, folder)
      [cold_ms, _] = in_a_new_vm(Workloads.One, name, folder)
      [cached_ms, _] = in_a_new_vm(Workloads.One, name, folder)
      [_, megabytes] = in_a_new_vm(Workloads.One, name, folder, :warm)
      Race.row(name, [plain_ms, cold_ms, cached_ms, plain_mb, megabytes], [])
    end
  end

  defp in_a_new_vm(module, name, folder, state \\ :new) do
    code = "FirstCalls.measure(#{inspect(module)}, :#{name}, :#{state})"
    paths = ["-pa", folder, "-pa", Application.app_dir(:pelemay, "ebin")]
    env = [{"PELEMAY_CACHE_DIR", "#{folder}/#{name}"}]
    {output, 0} = System.cmd("elixir", paths ++ ["-e", code], env: env)
    output |> String.split() |> Enum.map(&String.to_float/1)
  end

  # The module is loaded just before its call, so that nothing is compiled ahead of it.
  def measure(module, name, state) do
    Application.ensure_all_started(:pelemay)
    args = Race.shared(Workloads.arguments(name, @elements), :infinity)
    Code.ensure_loaded!(module)
    if state == :warm, do: Race.warm(module, name, Workloads.arguments(name, 1000))
    :erlang.garbage_collect()
    File.write!("/proc/self/clear_refs", "5")
    before = peak_kilobytes()

    {microseconds, _} =
      Task.await(
        Task.async(fn -> :timer.tc(fn -> apply(module, name, args) && :ok end) end),
        :infinity
      )

    IO.puts("#{microseconds / 1000} #{(peak_kilobytes() - before) / 1000}")
  end

  defp peak_kilobytes do
    [_, kilobytes] = Regex.run(~r/VmHWM:\s*(\d+)/, File.read!("/proc/self/status"))
    String.to_integer(kilobytes)
  end
end
