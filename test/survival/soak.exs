# `make soak`: 1,000 processes make mixed calls, while others kill them, reload their module and
# damage the cache. The same load in plain Elixir runs first, for a fifth of the time.
defmodule Soak do
  alias Pelemay.Test.{Medley, Twins, Vm}

  @callers 1000
  @salts [3, 4, 5]
  @long_schedule_ms 5

  def main([seconds]) do
    cache = Path.join(System.tmp_dir!(), "pelemay-soak-#{System.pid()}")
    System.put_env("PELEMAY_CACHE_DIR", cache)
    System.at_exit(fn _ -> File.rm_rf(cache) end)
    Code.put_compiler_option(:ignore_module_conflict, true)
    :persistent_term.put(:calls, calls())

    seconds = String.to_integer(seconds)
    plain = run(Soak.Plain, nil, div(seconds, 5), cache)
    native = run(Soak.Native, [], seconds, cache)

    IO.puts(String.pad_leading("plain Elixir", 62) <> String.pad_leading("Pelemay", 14))

    for {{name, before}, {_, now}} <- Enum.zip(plain, native) do
      cells = Enum.map([before, now], &String.pad_leading("#{&1}", 14))
      IO.puts([String.pad_trailing("#{name}", 48) | cells])
    end

    grown = native[:"MB resident in the last fifth"] / native[:"MB resident in the second fifth"]
    if native[:"wrong answers"] > 0 or grown > 1.25, do: exit({:shutdown, 1})
  end

  # Each call comes with the hashes of its right answers, one for each version of the module.
  defp calls do
    for salt <- @salts, do: Medley.define(:"salt#{salt}", nil, salt)

    for {n, weight} <- [{5, 10}, {200, 20}, {3000, 10}, {40_000, 1}],
        call <- Medley.calls(n),
        right = Enum.map(@salts, &hash(Medley.outcome(:"salt#{&1}", call))),
        _ <- 1..weight,
        do: {call, right}
  end

  defp hash(answer), do: :erlang.phash2(answer)

  defp run(module, options, seconds, cache) do
    versions = Enum.map(@salts, &Medley.define(module, options, &1))
    counts = :counters.new(4, [])
    callers = :ets.new(:callers, [:public])
    hire = &:ets.insert(callers, {&1, spawn(fn -> call(module, counts) end)})
    Enum.each(1..@callers, hire)

    kill = fn place ->
      Process.exit(:ets.lookup_element(callers, place, 2), :kill)
    end

    helpers = [
      every(10, fn -> :rand.uniform(@callers) |> tap(kill) |> hire.() end),
      every(3000, fn -> reload(module, Enum.random(versions), counts) end),
      every(500, fn -> damage(cache) end)
    ]

    :erlang.system_monitor(self(), long_schedule: @long_schedule_ms)
    echo = spawn(&echo/0)
    samples = sample(echo, System.monotonic_time(:second) + seconds)
    :erlang.system_monitor(:undefined)
    Enum.each([echo | helpers], &Process.exit(&1, :kill))
    Enum.each(1..@callers, kill)
    figures(samples, long_schedules(), counts, seconds)
  end

  # Each caller rests between its calls, so that both loads are the same, and leave a core idle.
  defp call(module, counts) do
    Process.sleep(:rand.uniform(1000))
    {call, right} = Enum.random(:persistent_term.get(:calls))
    :counters.add(counts, if(hash(Medley.outcome(module, call)) in right, do: 1, else: 2), 1)
    call(module, counts)
  end

  defp every(milliseconds, work) do
    spawn(fn -> for _ <- Stream.interval(milliseconds), reduce: nil, do: (_ -> work.()) end)
  end

  defp reload(module, beam, counts) do
    :counters.add(counts, 3, Twins.counts(module).native_calls)
    :code.purge(module)
    {:module, _} = :code.load_binary(module, ~c"soak", beam)
  end

  defp damage(cache) do
    with [_ | _] = files <- Path.wildcard("#{cache}/kernels/*/*"), file = Enum.random(files) do
      case :rand.uniform(4) do
        1 -> File.rm_rf(Path.dirname(file))
        2 -> File.write(file, :rand.bytes(100))
        3 -> File.write(file, :rand.bytes(100), [:read])
        4 -> File.cp(Enum.random(files), file)
      end
    end
  end

  defp echo do
    receive do: (from -> send(from, :pong))
    echo()
  end

  defp sample(echo, until) do
    Stream.interval(20)
    |> Stream.take_while(fn _ -> System.monotonic_time(:second) < until end)
    |> Enum.map(fn _ ->
      {microseconds, _} = :timer.tc(fn -> send(echo, self()) && receive(do: (:pong -> :ok)) end)
      {microseconds, Vm.resident_bytes()}
    end)
  end

  defp long_schedules do
    receive do
      {:monitor, _, :long_schedule, info} -> [info | long_schedules()]
    after
      0 -> []
    end
  end

  defp figures(samples, long, counts, seconds) do
    {pings, resident} = Enum.unzip(samples)
    share = &Enum.at(Enum.sort(&1), floor(&2 * (length(&1) - 1)))
    fifths = Enum.chunk_every(resident, div(length(resident), 5))
    in_nif? = &match?({Pelemay.Nif, _, _}, &1)
    in_nif = Enum.filter(long, &(in_nif?.(&1[:in]) or in_nif?.(&1[:out])))

    [
      seconds: seconds,
      "right answers": :counters.get(counts, 1),
      "wrong answers": :counters.get(counts, 2),
      "native calls": :counters.get(counts, 3),
      "MB resident in the second fifth": div(share.(Enum.at(fifths, 1), 0.5), 1_000_000),
      "MB resident in the last fifth": div(share.(Enum.at(fifths, 4), 0.5), 1_000_000),
      "schedules over 5 ms": length(long),
      "those that began or ended in the NIF": length(in_nif),
      "the longest of those, in ms": Enum.max([0 | Enum.map(in_nif, & &1[:timeout])]),
      "ping, median microseconds": share.(pings, 0.5),
      "ping, 99th percentile": share.(pings, 0.99),
      "ping, 99.9th percentile": share.(pings, 0.999)
    ]
  end
end

Soak.main(System.argv())
