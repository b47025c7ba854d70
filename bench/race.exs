defmodule Race do
  @moduledoc """
  Times functions against each other. Each runs in a long-lived process of its own, so that it pays
  for its own garbage, and they take turns, so that a busy spell on the machine slows them all.
  """

  @lap_ns 25_000_000

  @doc "The median nanoseconds of one call of each function. They must all give the same bits."
  def run(functions, args, rounds \\ 9) do
    [_same] = functions |> Enum.map(&:erlang.term_to_binary(apply(&1, args))) |> Enum.uniq()
    runners = for function <- functions, do: spawn_link(fn -> serve(function, args) end)
    counts = Enum.map(runners, &calls_in_a_lap(&1, 1))
    laps = for _ <- 1..rounds, do: Enum.zip_with(runners, counts, &(lap(&1, &2) / &2))
    Enum.each(runners, &send(&1, :stop))
    Enum.zip_with(laps, &(&1 |> Enum.sort() |> Enum.at(div(rounds, 2))))
  end

  @doc "Has the kernel for these arguments compiled, so that no lap includes the compile."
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
      IO.puts([String.pad_trailing("#{name}", 15) | Enum.map(cells, &String.pad_leading(&1, 13))])

  def figure(number),
    do:
      :erlang.float_to_binary(number / 1,
        decimals: if(number < 0.1, do: 3, else: if(number < 10, do: 2, else: 1))
      )

  defp calls_in_a_lap(runner, count) do
    if lap(runner, count) > @lap_ns, do: count, else: calls_in_a_lap(runner, count * 2)
  end

  defp lap(runner, count) do
    send(runner, {:lap, self(), count})
    receive do: ({:time, ^runner, nanoseconds} -> nanoseconds)
  end

  defp serve(function, args) do
    receive do
      {:lap, judge, count} ->
        start = System.monotonic_time(:nanosecond)
        call(function, args, count)
        send(judge, {:time, self(), System.monotonic_time(:nanosecond) - start})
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
