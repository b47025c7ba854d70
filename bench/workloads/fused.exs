defmodule Workloads.Fused do
  @moduledoc """
  This module has the workloads that are not one loop already, each fused by hand into one.
  """

  alias Pelemay.Array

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

  defp energy([x | rest], mean, sum) when is_float(x) and is_float(mean),
    do: energy(rest, mean, sum + (x - mean) * (x - mean))

  def decibels([]), do: []
  def decibels([level | rest]), do: [20 * :math.log10(level / 0.775) | decibels(rest)]

  def basel(first..last//1), do: basel(first, last, 0.0)
  defp basel(i, last, sum) when i > last, do: sum
  defp basel(i, last, sum), do: basel(i + 1, last, sum + 1 / (i * i))

  def revenue(orders), do: revenue(orders, 0)
  defp revenue([], sum), do: sum

  defp revenue([%{status: :paid, price: p, quantity: q} | rest], sum),
    do: revenue(rest, sum + p * q)

  defp revenue([_ | rest], sum), do: revenue(rest, sum)

  def discount([], _percent), do: []

  def discount([%{price: price} = order | rest], percent),
    do: [%{order | price: div(price * (100 - percent), 100)} | discount(rest, percent)]

  def digit_sums(first..last//1), do: digit_sums(first, first, last, 0)
  defp digit_sums(0, last, last, sum), do: sum
  defp digit_sums(0, i, last, sum), do: digit_sums(i + 1, i + 1, last, sum)
  defp digit_sums(n, i, last, sum), do: digit_sums(div(n, 10), i, last, sum + rem(n, 10))

  def to_fahrenheit(%Array{data: data} = array) do
    converted =
      for <<c::native-float-64 <- data>>, into: <<>>, do: <<c * 9 / 5 + 32::native-float-64>>

    %{array | data: converted}
  end

  def blend(a, b, share), do: %{a | data: blend(a.data, b.data, share, <<>>)}

  defp blend(<<x::native-float-32, a::binary>>, <<y::native-float-32, b::binary>>, share, done),
    do: blend(a, b, share, <<done::binary, x * share + y * (1 - share)::native-float-32>>)

  defp blend(_a, _b, _share, done), do: done
end
