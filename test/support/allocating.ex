defmodule Pelemay.Test.Allocating do
  @moduledoc """
  This module has a function for each way in which a program writes terms, and calls of them.
  """

  require Pelemay.Test.Twins

  def twins do
    Pelemay.Test.Twins.twins do
      def tree(xs), do: Enum.reduce(xs, nil, &insert(&2, &1))
      defp insert(nil, x), do: {nil, x / 2, x, nil}
      defp insert({left, half, y, right}, x) when x < y, do: {insert(left, x), half, y, right}
      defp insert({left, half, y, right}, x), do: {left, half, y, insert(right, x)}

      def improper(xs), do: Enum.reduce(xs, :end, &[[&1 | &1 * 0.5] | &2])
      def nest(xs), do: Enum.reduce(xs, [], &{[&2], &1})
      def ranges(xs), do: Enum.map(xs, &{&1..(&1 + 3), &1 * 2 ** 70})

      def forwards([]), do: []
      def forwards([x | rest]) when rem(x, 3) == 0, do: [{x}, x] ++ forwards(rest)
      def forwards([x | rest]), do: [[x] | forwards(rest)]

      def evens([], acc), do: Enum.reverse(acc)
      def evens([x | rest], acc) when rem(x, 2) == 0, do: evens(rest, [{x, x / 4} | acc])
      def evens([_ | rest], acc), do: evens(rest, acc)

      def slots(xs, tuple),
        do: Enum.reduce(xs, tuple, &put_elem(&2, rem(&1, 64), if(&1 > 900, do: [&1], else: &1)))

      def history(xs, tuple), do: Enum.scan(xs, tuple, &put_elem(&2, rem(&1, 64), &1))

      def index(xs),
        do: Enum.reduce(xs, %{}, &Map.update(&2, {rem(&1, 700)}, [], fn l -> [&1 | l] end))

      def records(xs, record), do: Enum.map(xs, &%{record | count: &1, share: &1 / 9})
      def ranked(xs), do: xs |> Enum.map(&{&1, [&1]}) |> Enum.sort_by(&(-elem(&1, 0)))
      def groups(xs), do: Enum.group_by(xs, &rem(&1, 40), &{&1})
      def split(bytes), do: for(<<size, part::binary-size(69) <- bytes>>, do: {size, part})
      def names(xs), do: Enum.map(xs, &{&1 / 3, Integer.to_string(&1)})
    end
  end

  def calls(count) do
    xs = Enum.map(1..count, &rem(&1 * 7919, 100_003))
    tuple = Tuple.duplicate(0, 64)
    one = ~w(tree improper nest ranges forwards index ranked groups names)a

    Enum.map(one, &{&1, [xs]}) ++
      [
        evens: [xs, []],
        evens: [xs, [:a, :b]],
        slots: [xs, tuple],
        history: [xs, tuple],
        records: [xs, %{count: 0, share: 0.0, name: "name"}],
        split: [:binary.copy(<<1, 2, 3, 4, 5, 6, 7>>, 10 * count)]
      ]
  end
end
