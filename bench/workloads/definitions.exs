# This file defines the same functions as `Workloads.Plain`, and in `defpelemay` as
# `Workloads.One` and `Workloads.Two`, which are named for their threads.

defmodule Workloads.Order do
  defstruct [:id, :price, :quantity, :status]
end

code =
  quote do
    import Bitwise
    alias Pelemay.Array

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

    def basel(range), do: range |> Enum.map(&(&1 * &1)) |> Enum.map(&(1 / &1)) |> Enum.sum()

    def revenue(orders) do
      orders
      |> Enum.filter(&(&1.status == :paid))
      |> Enum.map(&(&1.price * &1.quantity))
      |> Enum.sum()
    end

    def discount(orders, percent),
      do: Enum.map(orders, &%{&1 | price: div(&1.price * (100 - percent), 100)})

    def digit_sums(range), do: range |> Enum.map(&digit_sum(&1, 0)) |> Enum.sum()
    defp digit_sum(0, sum), do: sum
    defp digit_sum(n, sum), do: digit_sum(div(n, 10), sum + rem(n, 10))

    def balances([], _balance), do: []
    def balances([entry | rest], balance), do: [balance + entry | balances(rest, balance + entry)]

    def fnv(<<>>, hash), do: hash

    def fnv(<<byte, rest::binary>>, hash),
      do: fnv(rest, bxor(hash, byte) * 16_777_619 &&& 0xFFFFFFFF)

    def brighten(pixels, amount),
      do: for(<<level <- pixels>>, into: <<>>, do: <<min(level + amount, 255)>>)

    def fade(audio, factor) do
      for <<sample::native-signed-16 <- audio>>, into: <<>> do
        <<trunc(sample * factor)::native-signed-16>>
      end
    end

    def to_grey(rgba),
      do: for(<<r, g, b, _ <- rgba>>, into: <<>>, do: <<(77 * r + 150 * g + 29 * b) >>> 8>>)

    def to_volts(frames),
      do: for(<<count::16 <- frames>>, into: <<>>, do: <<count * 0.0008 - 1.65::native-float-32>>)

    def to_fahrenheit(celsius),
      do: celsius |> Enum.map(&(&1 * 9 / 5 + 32)) |> Enum.into(Array.new(:f64))

    def blend(a, b, share),
      do: Enum.zip_with(a, b, &(&1 * share + &2 * (1 - share))) |> Enum.into(Array.new(:f32))
  end

Module.create(Workloads.Plain, code, __ENV__)

for {module, threads} <- [{Workloads.One, 1}, {Workloads.Two, 2}] do
  in_a_block =
    quote do
      require Pelemay
      Pelemay.defpelemay([strict: true, threads: unquote(threads)], do: unquote(code))
    end

  Module.create(module, in_a_block, __ENV__)
end

defmodule Workloads do
  alias Pelemay.Array

  def names, do: on_terms() ++ [:fnv | packed()]

  def packed, do: ~w(brighten fade to_grey to_volts to_fahrenheit blend)a

  defp on_terms do
    ~w(add_tax to_kelvin advance_seeds postage energy decibels basel revenue discount digit_sums balances)a
  end

  @doc "Ten million structs are more than the VM's gigabyte of literals can share."
  def fits?(name, n), do: name not in [:revenue, :discount] or n <= 1_000_000

  @doc "`arguments` returns the arguments for `n` elements."
  def arguments(name, n) do
    :rand.seed(:exsss, {2, 7, 1})
    integers = fn most -> for _ <- 1..n, do: :rand.uniform(most) end
    floats = fn -> for _ <- 1..n, do: 0.5 + 100 * :rand.uniform() end

    case name do
      :add_tax -> [integers.(100_000)]
      :advance_seeds -> [integers.(2_147_483_646)]
      :postage -> [integers.(4000), 150]
      :energy -> [floats.(), 50.5]
      :revenue -> [Enum.map(1..n, &order/1)]
      :discount -> [Enum.map(1..n, &order/1), 15]
      :balances -> [integers.(5000), 0]
      :fnv -> [:rand.bytes(n), 2_166_136_261]
      :brighten -> [:rand.bytes(n), 40]
      :fade -> [:rand.bytes(2 * n), 0.7]
      :to_grey -> [:rand.bytes(4 * n)]
      :to_volts -> [:rand.bytes(2 * n)]
      :to_fahrenheit -> [Array.from_list(floats.(), :f64)]
      :blend -> [Array.from_list(floats.(), :f32), Array.from_list(floats.(), :f32), 0.25]
      _ when name in [:to_kelvin, :decibels] -> [floats.()]
      _ when name in [:basel, :digit_sums] -> [1..n]
    end
  end

  defp order(id) do
    status = Enum.random([:paid, :paid, :paid, :open])

    %Workloads.Order{
      id: id,
      price: :rand.uniform(9999),
      quantity: :rand.uniform(9),
      status: status
    }
  end
end
