# The same pipelines as `Workloads.Enum` and as `Workloads.Pelemay`, and fused by hand.

pipelines =
  quote do
    def add_tax(cents), do: cents |> Enum.map(&(&1 * 119)) |> Enum.map(&div(&1 + 50, 100))

    def to_kelvin(fahrenheit) do
      fahrenheit |> Enum.map(&(&1 - 32)) |> Enum.map(&(&1 * 5 / 9)) |> Enum.map(&(&1 + 273.15))
    end

    def advance_seeds(seeds) do
      seeds
      |> Enum.map(&rem(&1 * 16_807, 2_147_483_647))
      |> Enum.map(&rem(&1 * 16_807, 2_147_483_647))
      |> Enum.map(&rem(&1 * 16_807, 2_147_483_647))
      |> Enum.map(&rem(&1 * 16_807, 2_147_483_647))
    end

    def postage(grams, surcharge) do
      grams
      |> Enum.map(fn
        weight when weight <= 500 -> 399
        weight when weight <= 2000 -> 399 + div(weight - 500, 10)
        weight -> 549 + div(weight - 2000, 25) + surcharge
      end)
      |> Enum.sum()
    end

    def energy(samples, mean),
      do: samples |> Enum.map(&(&1 - mean)) |> Enum.map(&(&1 * &1)) |> Enum.sum()

    def decibels(levels),
      do: levels |> Enum.map(&(&1 / 0.775)) |> Enum.map(&(20 * :math.log10(&1)))

    def basel(n), do: 1..n//1 |> Enum.map(&(&1 * &1)) |> Enum.map(&(1 / &1)) |> Enum.sum()
  end

Module.create(Workloads.Enum, pipelines, __ENV__)

in_a_block =
  quote do
    require Pelemay
    Pelemay.defpelemay([strict: true, threads: 1], do: unquote(pipelines))
  end

Module.create(Workloads.Pelemay, in_a_block, __ENV__)

defmodule Workloads.ByHand do
  def add_tax([]), do: []
  def add_tax([cents | rest]), do: [div(cents * 119 + 50, 100) | add_tax(rest)]

  def to_kelvin([]), do: []
  def to_kelvin([f | rest]) when is_float(f), do: [(f - 32) * 5 / 9 + 273.15 | to_kelvin(rest)]

  @compile {:inline, step: 1}
  def advance_seeds([]), do: []
  def advance_seeds([seed | rest]), do: [step(step(step(step(seed)))) | advance_seeds(rest)]
  defp step(seed), do: rem(seed * 16_807, 2_147_483_647)

  def postage(grams, surcharge), do: postage(grams, surcharge, 0)
  defp postage([], _extra, sum), do: sum
  defp postage([w | rest], extra, sum) when w <= 500, do: postage(rest, extra, sum + 399)

  defp postage([w | rest], extra, sum) when w <= 2000,
    do: postage(rest, extra, sum + 399 + div(w - 500, 10))

  defp postage([w | rest], extra, sum),
    do: postage(rest, extra, sum + 549 + div(w - 2000, 25) + extra)

  def energy(samples, mean), do: energy(samples, mean, 0.0)
  defp energy([], _mean, sum), do: sum

  defp energy([x | rest], mean, sum) when is_float(x) and is_float(mean) do
    energy(rest, mean, sum + (x - mean) * (x - mean))
  end

  def decibels([]), do: []
  def decibels([level | rest]), do: [20 * :math.log10(level / 0.775) | decibels(rest)]

  def basel(n), do: basel(1, n, 0.0)
  defp basel(i, n, sum) when i > n, do: sum
  defp basel(i, n, sum), do: basel(i + 1, n, sum + 1 / (i * i))
end

defmodule Workloads do
  @doc "Each workload's arguments, for `n` elements."
  def arguments(n) do
    :rand.seed(:exsss, {2, 7, 1})
    integers = fn most -> for _ <- 1..n, do: :rand.uniform(most) end
    floats = for _ <- 1..n, do: 0.5 + 100 * :rand.uniform()

    [
      add_tax: [integers.(100_000)],
      to_kelvin: [floats],
      advance_seeds: [integers.(2_147_483_646)],
      postage: [integers.(4000), 150],
      energy: [floats, 50.5],
      decibels: [floats],
      basel: [n]
    ]
  end
end
