# `make bench` runs this script. Arguments choose among its parts, workloads and sizes.
# docs/performance.md has the method.
folder = Path.join(System.tmp_dir!(), "pelemay-bench-#{System.pid()}")
File.mkdir_p!(folder)
System.put_env("PELEMAY_CACHE_DIR", folder)
System.at_exit(fn _ -> File.rm_rf(folder) end)

beams =
  Enum.flat_map(
    ~w(race.exs workloads/definitions.exs workloads/fused.exs workloads/in_tasks.exs workloads/by_hand.exs
       workloads/peers.exs rivals.exs first_calls.exs chart.exs),
    &Code.require_file(&1, __DIR__)
  )

parts = ~w(rivals first_calls threads fast_math)a
sizes = [10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000]
known = Enum.map(parts ++ sizes ++ Workloads.names(), &to_string/1)

with [unknown | _] <- System.argv() -- known,
     do: Mix.raise("#{unknown} is none of: #{Enum.join(known, " ")}")

chosen = fn all, default ->
  with [] <- Enum.filter(all, &("#{&1}" in System.argv())), do: default
end

names = chosen.(Workloads.names(), Workloads.names())
IO.puts("Elixir #{System.version()}, OTP #{System.otp_release()}")

for part <- chosen.(parts, if(System.argv() == [], do: parts, else: [:rivals])) do
  case part do
    :rivals ->
      times = Rivals.report(names, chosen.(sizes, [10, 1000, 100_000, 10_000_000]), folder)
      if times[100_000], do: File.write!("_build/speed.svg", Chart.svg(times[100_000], "100,000"))

    :first_calls ->
      FirstCalls.report(names, beams, folder)

    _ ->
      for {module, _} <- Code.require_file("#{part}.exs", __DIR__),
          function_exported?(module, :report, 0),
          do: module.report()
  end
end
