defmodule Rivals do
  @moduledoc "This module times each workload in Pelemay, beside the other ways to run it."

  alias Workloads.{ByHand, Fused, InTasks, One, Peers, Plain, Two}

  @columns [
    plain: "plain",
    fused: "fused",
    tasks: "tasks",
    nif: "C++ NIF",
    one: "Pelemay 1",
    two: "Pelemay 2"
  ]
  @peers [{:numba, 1}, {:numba, 2}, {:xla, 1}, {:xla, 2}]

  @doc "`report` returns the times by size, workload and way."
  def report(names, sizes, folder) do
    ByHand.load(folder)
    peers = Peers.start()

    Map.new(sizes, fn n ->
      titles = Keyword.values(@columns) ++ ["over plain", "over NIF"]
      Race.heading("#{n} elements: nanoseconds an element (* left on the BEAM)", titles)
      times = for name <- names, Workloads.fits?(name, n), do: {name, row(name, n, peers, folder)}

      Race.row("geometric mean", List.duplicate(nil, 6), [
        mean(times, :plain, :one),
        mean(times, :nif, :one)
      ])

      beside_peers(Enum.filter(times, fn {_, ways} -> ways[hd(@peers)] end))
      {n, times}
    end)
  end

  defp row(name, n, peers, folder) do
    args = Race.shared(Workloads.arguments(name, n), n)
    for module <- [One, Two], do: Race.warm(module, name, args)
    before = native_calls()

    own =
      for {way, module} <- [plain: Plain, fused: Fused, nif: ByHand, one: One, two: Two],
          function_exported?(module, name, length(args)),
          do: {way, Function.capture(module, name, length(args))}

    tasks = for split <- List.wrap(InTasks.function(name, n)), do: {:tasks, {:of_list, split}}
    others = if name in Workloads.packed(), do: Peers.runners(peers, name, args, folder), else: []
    {ways, runners} = Enum.unzip(own ++ tasks ++ others)
    times = Race.run(runners, args, if(n > 1_000_000, do: 3, else: 9))
    label = if native_calls() == before, do: "#{name}*", else: name

    times = Map.new(Enum.zip(ways, Enum.map(times, &(&1 / n))))
    ratios = [times.plain / times.one, times.nif / times.one]
    Race.row(label, Enum.map(Keyword.keys(@columns), &times[&1]), ratios)
    times
  end

  defp beside_peers([]), do: :ok

  defp beside_peers(times) do
    titles = for {peer, threads} <- @peers, do: "#{peer} #{threads}"
    Race.heading("Pelemay on as many threads, times as fast as", titles)

    for {label, some} <- Enum.map(times, &{elem(&1, 0), [&1]}) ++ [{"geometric mean", times}] do
      ratios =
        for {_, threads} = peer <- @peers,
            do: mean(some, peer, Enum.at([:one, :two], threads - 1))

      Race.row(label, [], ratios)
    end
  end

  defp mean(times, slow, fast) do
    logs = for {_, ways} <- times, do: :math.log(ways[slow] / ways[fast])
    :math.exp(Enum.sum(logs) / length(logs))
  end

  defp native_calls, do: Enum.sum(for site <- Pelemay.stats(One), do: site.native_calls)
end
