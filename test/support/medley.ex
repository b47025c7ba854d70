defmodule Pelemay.Test.Medley do
  @moduledoc """
  This module has functions that between them use every part of the runtime, and calls of them.
  """

  @doc "Another `salt` makes other kernels, whose answers differ."
  def code(salt \\ 3) do
    quote do
      def scale(list, k), do: Enum.map(list, &(&1 * k + unquote(salt)))

      def residues(range),
        do: range |> Enum.map(&rem(&1 * &1, 1000 + unquote(salt))) |> Enum.sum()

      def waves(list), do: Enum.map(list, &(:math.sin(&1) / unquote(salt)))

      def restock(items),
        do: for(%{count: n} = item <- items, n < 50, do: %{item | count: n + unquote(salt)})

      def ranked(list), do: list |> Enum.sort_by(&rem(&1, 97 + unquote(salt))) |> Enum.take(20)
      def tally(list), do: Enum.frequencies_by(list, &rem(&1, 40 + unquote(salt)))
      def weights(map), do: Enum.map(map, fn {key, value} -> key * value + unquote(salt) end)

      def brighten(bytes),
        do: for(<<level <- bytes>>, into: <<>>, do: <<min(level + unquote(salt), 255)>>)

      def running([], _sum), do: []
      def running([x | rest], sum), do: [sum + x | running(rest, sum + x + unquote(salt))]

      def orbits(range), do: Enum.map(range, &steps(&1, unquote(salt)))
      defp steps(1, count), do: count
      defp steps(n, count) when rem(n, 2) == 0, do: steps(div(n, 2), count + 1)
      defp steps(n, count), do: steps(3 * n + 1, count + 1)
    end
  end

  @doc """
  `define` compiles the functions as `name`: in a block with these options, or plain if they are
  nil.
  """
  def define(name, options, salt \\ 3) do
    body =
      if options do
        quote do
          require Pelemay
          Pelemay.defpelemay(unquote(options), do: unquote(code(salt)))
        end
      end

    {:module, ^name, beam, _} = Module.create(name, body || code(salt), file: "medley.ex")
    beam
  end

  @doc "The last two of the calls are handed back, and the very last raises."
  def calls(n) do
    list = Enum.map(1..n, &rem(&1 * 7919, 10_007))

    [
      scale: [list, 5],
      scale: [list, 0.5],
      residues: [1..(10 * n)],
      waves: [list],
      restock: [Enum.map(list, &%{id: &1, count: rem(&1, 100), name: "item"})],
      ranked: [list],
      tally: [list],
      weights: [Map.new(list, &{&1, 2})],
      brighten: [:binary.copy(<<1, 254, 70, 9>>, 2 * n)],
      running: [list, 0],
      orbits: [1..(div(n, 10) + 1)],
      scale: [list ++ [2 ** 200], 5],
      scale: [list ++ [nil], 5]
    ]
  end

  def outcome(module, {function, args}) do
    apply(module, function, args)
  rescue
    error -> error.__struct__
  end
end
