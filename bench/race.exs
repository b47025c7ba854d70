defmodule Race do
  @moduledoc """
  This module times functions against each other. Each runs in a long-lived process of its own, so
  that it pays for its own garbage, and they take turns, so that a busy spell on the machine slows
  them all.
  """

  @lap_ns 25_000_000

  @doc """
  `run` returns the median nanoseconds of one call of each runner. That is a function, `{:of_list,
  function}` if it takes its arguments as a list, or `{:laps, function}` if it times a count of
  calls elsewhere. Those that run here must all give the same bits.
  """
  def run(runners, args, rounds \\ 9) do
    {timers, processes} = runners |> Enum.map(&start(&1, args)) |> Enum.unzip()
    processes = Enum.reject(processes, &is_nil/1)
    [_same] = processes |> Enum.map(&ask(&1, :digest)) |> Enum.uniq()
    counts = Enum.map(timers, &calls_in_a_lap(&1, 1))
    laps = for _ <- 1..rounds, do: Enum.zip_with(timers, counts, &(&1.(&2) / &2))
    Enum.each(processes, &send(&1, :stop))
    Enum.zip_with(laps, &(&1 |> Enum.sort() |> Enum.at(div(rounds, 2))))
  end

  @doc "An input of over a million elements becomes a persistent term, which no runner has to copy."
  def shared(input, n) when n <= 1_000_000, do: input

  def shared(input, _n) do
    :persistent_term.put(__MODULE__, input)
    :persistent_term.get(__MODULE__)
  end

  @doc "`warm` has the kernel for these arguments compiled, so that no lap includes the compile."
  def warm(module, name, args) do
    for _ <- 1..6, do: {apply(module, name, args), Pelemay.await(module)}
  end

  def heading(title, columns) do
    IO.puts("\n#{title}")
    line("", columns)
  end

  def row(name, times, ratios),
    do: line(name, Enum.map(times, &figure/1) ++ Enum.map(ratios, &"#{figure(&1)}x"))

  defp line(name, cells),
    do:
      IO.puts([String.pad_trailing("#{name}", 15) | Enum.map(cells, &String.pad_leading(&1, 12))])

  def figure(nil), do: ""

  def figure(number),
    do:
      :erlang.float_to_binary(number / 1,
        decimals: if(number < 0.1, do: 3, else: if(number < 10, do: 2, else: 1))
      )

  defp start({:laps, timer}, _args), do: {timer, nil}
  defp start({:of_list, function}, args), do: start(function, [args])

  defp start(function, args) do
    process = spawn_link(fn -> serve(function, args) end)
    {&ask(process, &1), process}
  end

  defp calls_in_a_lap(timer, count),
    do: if(timer.(count) > @lap_ns, do: count, else: calls_in_a_lap(timer, count * 2))

  defp ask(process, what) do
    send(process, {self(), what})
    receive do: ({^process, answer} -> answer)
  end

  defp serve(function, args) do
    receive do
      {judge, :digest} ->
        send(judge, {self(), :erlang.md5(:erlang.term_to_binary(apply(function, args)))})
        serve(function, args)

      {judge, count} ->
        start = System.monotonic_time(:nanosecond)
        call(function, args, count)
        send(judge, {self(), System.monotonic_time(:nanosecond) - start})
        serve(function, args)

      :stop ->
        :ok
    end
  end

  defp call(_function, _args, 0), do: :ok

  defp call(function, args, count) do
    apply(function, args)
    call(function, args, count - 1)
  end
end
