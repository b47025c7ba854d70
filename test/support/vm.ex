defmodule Pelemay.Test.Vm do
  @moduledoc """
  This module runs a script in a VM of its own, for what can happen only once in a VM's life.
  """

  @doc """
  `run` returns the output and the exit status. It takes `:env`, `start: false`, and `:app_dir`
  for another build.
  """
  def run(script, options \\ []) do
    ebin = Path.join(options[:app_dir] || Application.app_dir(:pelemay), "ebin")

    start =
      if options[:start] == false, do: "", else: "Application.ensure_all_started(:pelemay)\n"

    System.cmd("elixir", ["-pa", ebin, "-e", start <> script],
      env: options[:env] || [],
      stderr_to_stdout: true
    )
  end

  def run!(script, options \\ []) do
    {output, status} = run(script, options)
    if status != 0, do: ExUnit.Assertions.flunk("the VM exited with #{status}:\n#{output}")
    output
  end

  @doc """
  `app_without` makes a copy of the application in `folder`, without the named native libraries.
  """
  def app_without(libraries, folder) do
    app = Path.join(folder, "pelemay")
    native = Path.dirname(Pelemay.Nif.library("any"))
    copy = Path.join([app, "priv/native", Path.basename(native)])
    File.mkdir_p!(copy)
    File.cp_r!(Application.app_dir(:pelemay, "ebin"), Path.join(app, "ebin"))

    for file <- File.ls!(native) -- libraries,
        do: File.cp!(Path.join(native, file), Path.join(copy, file))

    app
  end

  def resident_bytes do
    [_, kilobytes] = Regex.run(~r/VmRSS:\s*(\d+)/, File.read!("/proc/self/status"))
    1024 * String.to_integer(kilobytes)
  end

  @doc """
  `falls_idle?` returns whether the VM's threads come to rest within half a minute. Kernels that
  earlier tests guessed at may still be compiling, so the work that a test means to stop must be
  far longer than that.
  """
  def falls_idle? do
    Enum.any?(1..300, fn _ ->
      {before, _} = :erlang.statistics(:runtime)
      Process.sleep(100)
      elem(:erlang.statistics(:runtime), 0) - before < 30
    end)
  end

  @doc "`kill_at_work` kills `caller` once it has been at work for a while."
  def kill_at_work(caller) do
    monitor = Process.monitor(caller)
    true = eventually(fn -> elem(Process.info(caller, :reductions), 1) > 20_000 end)
    Process.exit(caller, :kill)
    receive do: ({:DOWN, ^monitor, _, _, reason} -> :killed = reason)
  end

  @doc "`eventually` polls until `check` holds, and returns whether it did within five seconds."
  def eventually(check, tries \\ 1000) do
    cond do
      check.() -> true
      tries == 0 -> false
      true -> Process.sleep(5) && eventually(check, tries - 1)
    end
  end
end
