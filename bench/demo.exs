# `make demo` runs this script, which times one pipeline with and without Pelemay.
Code.require_file("race.exs", __DIR__)

defmodule Demo do
  import Pelemay

  defpelemay do
    def total_with_tax(cents, percent) do
      cents
      |> Enum.map(&(&1 * (100 + percent)))
      |> Enum.map(&div(&1 + 50, 100))
      |> Enum.sum()
    end
  end

  def plain_total_with_tax(cents, percent) do
    cents
    |> Enum.map(&(&1 * (100 + percent)))
    |> Enum.map(&div(&1 + 50, 100))
    |> Enum.sum()
  end
end

args = [for(_ <- 1..100_000, do: :rand.uniform(50_000)), 19]
Race.warm(Demo, :total_with_tax, args)
[plain, pelemay] = Race.run([&Demo.plain_total_with_tax/2, &Demo.total_with_tax/2], args)

IO.puts("""

The total of 100,000 prices, with tax:

  plain Elixir  #{apply(Demo, :plain_total_with_tax, args)}  in #{round(plain / 1000)} microseconds
  defpelemay    #{apply(Demo, :total_with_tax, args)}  in #{round(pelemay / 1000)} microseconds

  #{Race.figure(plain / pelemay)} times as fast

#{Pelemay.explain(Demo)}\
""")
