# `make bench`. docs/performance.md has the method and the figures.
Code.require_file("race.exs", __DIR__)

cache = Path.join(System.tmp_dir!(), "pelemay-bench-#{System.pid()}")
System.put_env("PELEMAY_CACHE_DIR", cache)
System.at_exit(fn _ -> File.rm_rf!(cache) end)
Code.require_file("workloads.exs", __DIR__)
Code.require_file("packed.exs", __DIR__)
Code.require_file("threads.exs", __DIR__)
Code.require_file("fast_math.exs", __DIR__)
Packed.ByHand.load(Path.join(cache, "by-hand"))

native_calls =
  &(&1 |> Pelemay.stats() |> Enum.map(fn site -> site.native_calls end) |> Enum.sum())

table = fn arguments, [_plain, _by_hand, native] = modules, rival, n ->
  Race.heading("#{n} elements", ["plain", rival, "Pelemay", "over plain", "over #{rival}"])

  for {name, args} <- arguments do
    Race.warm(native, name, args)
    before = native_calls.(native)

    [plain, by_hand, pelemay] =
      times = Race.run(Enum.map(modules, &Function.capture(&1, name, length(args))), args)

    if native_calls.(native) == before, do: raise("#{name} did not run natively")
    Race.row(name, Enum.map(times, &(&1 / n)), [plain / pelemay, by_hand / pelemay])
  end
end

IO.puts("Elixir #{System.version()}, OTP #{System.otp_release()}. Nanoseconds an element.")

for n <- [1000, 100_000, 1_000_000] do
  table.(
    Workloads.arguments(n),
    [Workloads.Enum, Workloads.ByHand, Workloads.Pelemay],
    "by hand",
    n
  )
end

for n <- [1000, 100_000, 1_000_000] do
  table.(Packed.arguments(n), [Packed.Plain, Packed.ByHand, Packed.Pelemay], "C++", n)
end

Threads.report()
FastMath.report()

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
