# This benchmark times work that splits across cores, and shows how well `:auto` chooses.
# docs/performance.md has the method.

code =
  quote do
    def sum_euler(range), do: range |> Enum.map(&totient/1) |> Enum.sum()
    defp totient(n), do: Enum.count(1..n, &(gcd(n, &1) == 1))
    defp gcd(a, a), do: a
    defp gcd(a, b), do: if(a > b, do: gcd(a - b, b), else: gcd(a, b - a))

    def fractal(rows),
      do:
        for(y <- rows, do: for(x <- 1..300, do: escape(0.0, 0.0, x / 100 - 2, y / 125 - 1.2, 0)))

    defp escape(re, im, _, _, n) when n == 250 or re * re + im * im > 4, do: n
    defp escape(re, im, x, y, n), do: escape(re * re - im * im + x, 2 * re * im + y, x, y, n + 1)

    def residues(range),
      do:
        range
        |> Enum.map(&rem(&1 * &1, 65_521))
        |> Enum.map(&rem(&1 * &1 + 7, 32_749))
        |> Enum.sum()

    def waves(list), do: list |> Enum.map(&(:math.sin(&1) * :math.exp(-&1))) |> Enum.sum()

    def lengths(points),
      do: Enum.max(Enum.map(points, fn {x, y} -> :math.sqrt(x * x + y * y) end))
  end

Module.create(Threads.Plain, code, __ENV__)

for {name, options} <- [
      Auto: [],
      Single: [threads: 1],
      One: [backend: :cpu, threads: 1],
      Two: [backend: :cpu, threads: 2]
    ] do
  in_a_block =
    quote do
      require Pelemay
      Pelemay.defpelemay(unquote(options), do: unquote(code))
    end

  Module.create(Module.concat(Threads, name), in_a_block, __ENV__)
end

defmodule Threads do
  alias Threads.{Auto, One, Plain, Single, Two}

  @calls_each 10

  def report do
    splitting()
    choosing()
    falling_back()
    crowding()
  end

  # Two callers at once show what this machine's second core is worth at the moment.
  defp splitting do
    Race.heading("Milliseconds a call", [
      "tasks",
      "1 thread",
      "2 threads",
      "over 1",
      "over tasks",
      "2 callers"
    ])

    for {name, range, join} <- [
          {:sum_euler, 1..1200, &Enum.sum/1},
          {:fractal, 1..300, &Enum.concat/1},
          {:residues, 1..4_000_000, &Enum.sum/1}
        ] do
      [one, two] = functions([One, Two], name, [range])

      both = &hd(hd(crowd(2, one, &1)))

      [tasks, one, two, both] = Race.run([&join.(in_tasks(name, &1)), one, two, both], [range])

      Race.row(name, Enum.map([tasks, one, two], &(&1 / 1.0e6)), [
        one / two,
        tasks / two,
        2 * @calls_each * one / both
      ])
    end
  end

  defp in_tasks(name, first..last//1) do
    step = div(last - first, 32) + 1

    first..last//step
    |> Task.async_stream(&apply(Plain, name, [&1..min(&1 + step - 1, last)]), timeout: :infinity)
    |> Enum.map(fn {:ok, part} -> part end)
  end

  defp choosing do
    for {name, input} <- [
          residues: &(1..&1),
          waves: &Enum.map(1..&1, fn i -> i / 1.0e6 end),
          lengths: &Enum.map(1..&1, fn i -> {i / 3, i / 7} end)
        ] do
      Race.heading("#{name}: nanoseconds an element", [
        "BEAM",
        "1 thread",
        "2 threads",
        ":auto",
        "over best"
      ])

      for power <- 0..7, n = 10 ** power, args = [Race.shared(input.(n), n)] do
        times =
          Race.run(
            [Function.capture(Plain, name, 1) | functions([One, Two, Auto], name, args)],
            args,
            if(power > 5, do: 3, else: 9)
          )

        {forced, [auto]} = Enum.split(times, 3)
        Race.row(n, Enum.map(times, &(&1 / n)), [auto / Enum.min(forced)])
      end
    end
  end

  defp falling_back do
    Race.heading("Always handed back: nanoseconds an element", ["BEAM", ":auto", "over BEAM"])

    for n <- [100, 10_000, 1_000_000], args = [Enum.to_list(2..n) ++ [2 ** 200]] do
      [plain, auto] = Race.run([(&Plain.residues/1) | functions([Auto], :residues, args)], args)
      Race.row(n, [plain / n, auto / n], [auto / plain])
    end
  end

  defp crowding do
    callers = 4 * System.schedulers_online()
    Race.heading("#{callers} callers at once: milliseconds", ["1 thread", ":auto", "throughput"])

    for {name, range} <- [sum_euler: 1..400, residues: 1..200_000] do
      crowds =
        for function <- functions([Single, Auto], name, [range]),
            do: &crowd(callers, function, &1)

      [single, auto] = Race.run(crowds, [range])
      Race.row(name, [single / 1.0e6, auto / 1.0e6], [single / auto])
    end
  end

  defp crowd(callers, function, input) do
    Task.await_many(
      for _ <- 1..callers, do: Task.async(fn -> for _ <- 1..@calls_each, do: function.(input) end)
    )
  end

  defp functions(modules, name, args) do
    for module <- modules,
        _ = Race.warm(module, name, args),
        do: Function.capture(module, name, length(args))
  end
end
