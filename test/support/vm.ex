defmodule Pelemay.Test.Vm do
  @moduledoc "Runs a script in a VM of its own, for what can happen only once in a VM's life."

  @doc "Gives the output and the exit status. Options: `:env`, and `:app_dir` for another build."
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

  @doc "A copy of the application in `folder`, without the named native libraries."
  def app_without(libraries, folder) do
    app = Path.join(folder, "pelemay")
    native = Path.dirname(Pelemay.Runtime.Native.library("any"))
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

  @doc "Polls until `check` holds, and gives whether it did within five seconds."
  def eventually(check, tries \\ 1000) do
    cond do
      check.() -> true
      tries == 0 -> false
      true -> Process.sleep(5) && eventually(check, tries - 1)
    end
  end
end
