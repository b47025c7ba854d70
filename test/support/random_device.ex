defmodule Pelemay.Test.RandomDevice do
  @moduledoc """
  This module makes random pipelines of the kinds that a device runs, in the steps of
  `RandomPipeline`.
  """

  alias Pelemay.Array
  alias Pelemay.Test.RandomCode

  def generate do
    for(_ <- 0..Enum.random(0..2), do: {:number, :number, step()}) ++
      [{:number, :answer, ending()}]
  end

  def input(_steps) do
    element =
      Enum.random([
        &RandomCode.small_integer/0,
        &RandomCode.small_integer/0,
        &float/0,
        &RandomCode.any_number/0
      ])

    [source(element), Enum.random([3, -2, 0.5]), source(element)]
  end

  defp float, do: (:rand.uniform() - 0.3) * 10 ** Enum.random(0..4)

  defp source(element) do
    size = Enum.random(1..70)

    case Enum.random(1..6) do
      1 -> -9..size//Enum.random(1..3)
      2 -> Array.from_binary(:rand.bytes(2 * size), Enum.random([:s16, :u8]))
      _ -> for _ <- 1..size, do: element.()
    end
  end

  defp step do
    Enum.random([
      "Enum.map(fn x -> #{number()} end)",
      "Enum.map(fn x -> #{number()} end)",
      "Enum.filter(fn x -> #{number()} > k end)",
      "Enum.map(fn x -> Enum.reduce(1..3, x, fn i, x -> #{number()} + i end) end)",
      "Enum.map(&{&1, &1 > k}) |> Enum.map(fn {x, true} -> #{number()}; {x, _} -> x end)",
      "Enum.with_index() |> Enum.map(fn {x, i} -> #{number()} - i end)",
      "Enum.zip_with(other, fn x, y -> #{number()} + y end)"
    ])
  end

  defp ending do
    Enum.random([
      "Enum.to_list()",
      "Enum.map(&{&1, {&1 < 0}})",
      "Enum.sum()",
      "Enum.count(&(&1 > k))",
      "Enum.max_by(&trunc(&1 / 9))",
      "Enum.into(Pelemay.Array.new(:#{Enum.random(~w(f32 f64))}))",
      "Enum.into(<<>>, &<<trunc(&1)::#{Enum.random(~w(8 little-16 24 big-64))}, &1::float-32>>)"
    ])
  end

  defp number do
    Enum.random([
      "(x * #{Enum.random(-9..9)} + k)",
      "(x / 3 - x * k)",
      "rem(trunc(x) * 31, #{Enum.random([7, -64, 1_000_003])})",
      "div(round(x), #{Enum.random([3, -2, 8])})",
      "(if x > k, do: x * x, else: 1)",
      "min(abs(x), #{Enum.random([40, 2.5])})",
      "bxor(trunc(x) <<< 9, ceil(x) >>> 2)",
      "Float.round(x * 1.1, 2)",
      ":math.sqrt(x * x + 1)"
    ])
  end
end
