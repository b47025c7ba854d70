# `make bench`. docs/performance.md has the method and the figures.
Code.require_file("race.exs", __DIR__)

cache = Path.join(System.tmp_dir!(), "pelemay-bench-#{System.pid()}")
System.put_env("PELEMAY_CACHE_DIR", cache)
System.at_exit(fn _ -> File.rm_rf!(cache) end)
Code.require_file("workloads.exs", __DIR__)

row = fn [name | cells] ->
  IO.puts([String.pad_trailing("#{name}", 15) | Enum.map(cells, &String.pad_leading(&1, 13))])
end

native_calls = fn ->
  Workloads.Pelemay |> Pelemay.stats() |> Enum.map(& &1.native_calls) |> Enum.sum()
end

IO.puts("Elixir #{System.version()}, OTP #{System.otp_release()}. Nanoseconds an element.")

for n <- [1000, 100_000, 1_000_000] do
  IO.puts("\n#{n} elements")
  row.(["", "Enum", "by hand", "Pelemay", "over Enum", "over by hand"])

  for {name, args} <- Workloads.arguments(n) do
    Race.warm(Workloads.Pelemay, name, args)
    before = native_calls.()
    modules = [Workloads.Enum, Workloads.ByHand, Workloads.Pelemay]

    [enum, by_hand, pelemay] =
      times = Race.run(Enum.map(modules, &Function.capture(&1, name, length(args))), args)

    if native_calls.() == before, do: raise("#{name} did not run natively")
    ratios = for other <- [enum, by_hand], do: Race.figure(other / pelemay) <> "x"
    row.([name | Enum.map(times, &Race.figure(&1 / n))] ++ ratios)
  end
end

summary = fn text, origin ->
  times = for [_, ms] <- Regex.scan(~r/#{origin} in (\S+) ms/, text), do: String.to_float(ms)
  median = times |> Enum.sort() |> Enum.at(div(length(times), 2))

  IO.puts(
    "#{length(times)} kernels #{origin}: median #{median} ms, longest #{Enum.max(times)} ms"
  )
end

second_vm = ~S"""
Application.ensure_all_started(:pelemay)
Code.require_file(hd(System.argv()))
IO.puts(Pelemay.explain(Workloads.Pelemay))
"""

ebin = Application.app_dir(:pelemay, "ebin")

{from_disk, 0} =
  System.cmd("elixir", ["-pa", ebin, "-e", second_vm, "--", Path.join(__DIR__, "workloads.exs")])

IO.puts("")
summary.(Pelemay.explain(Workloads.Pelemay), "compiled")
summary.(from_disk, "loaded from the disk cache")
