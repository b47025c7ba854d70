defmodule Pelemay.Compiler.Lower.VocabularyTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  # Each is over `l`, a list or range of numbers, and `k`, a positive integer. A stage that is too
  # quick to start a site follows `Enum.map(& &1)`.
  @enumerating String.split(
                 ~S"""
                 Enum.filter(l, &(&1 > k)) |> Enum.reject(&(&1 == 9))
                 Enum.flat_map(l, fn x -> Enum.map(1..k, &(&1 * x)) end)
                 Enum.with_index(l, k) |> Enum.with_index(fn {x, i}, j -> x * i - j end)
                 Enum.zip([l, Enum.drop(l, 1), 1..1000]) |> Enum.map(fn {a, b, c} -> a - b + c end)
                 Enum.zip_with(l, Stream.iterate(1, &(&1 + k)), &(&1 * &2))
                 Enum.zip_reduce([l, l], 0, fn [a, b], sum -> sum + a * b end)
                 Enum.map(l, &{&1, -k}) |> Enum.unzip()
                 Enum.map(l, & &1) |> Enum.concat(l) |> Enum.reverse()
                 Enum.map(l, & &1) |> then(&{Enum.take(&1, -k), Enum.drop(&1, -k), Enum.at(&1, -k), Enum.at(&1, 99, :none)})
                 Enum.map(l, & &1) |> Enum.slice(k, 4) |> Enum.slice(1..-1//1)
                 Enum.take_while(l, &(&1 < 7)) |> Enum.drop_while(&(&1 < k))
                 Enum.chunk_every(l, k) |> Enum.map(&Enum.max/1)
                 Enum.chunk_every(l, 4, k, [0]) |> Enum.map(& &1)
                 Stream.chunk_every(l, k, 2) |> Stream.map(&Enum.sum/1) |> Enum.take(3)
                 Enum.map(l, &round(&1 / 4)) |> Enum.dedup() |> Enum.scan(&+/2)
                 Enum.map_reduce(l, {0, 0}, fn x, {n, sum} -> {x - sum, {n + 1, sum + x}} end)
                 Enum.reduce_while(l, 0, &if(&2 > 20, do: {:halt, {:full, &2}}, else: {:cont, &2 + &1}))
                 Enum.take(l, 9) |> Enum.map(&(&1 + 1)) |> Enum.product()
                 Enum.max_by(l, &abs(&1 - k), fn -> :none end)
                 Enum.min(l, &>=/2, fn -> :none end)
                 Enum.min_max(l, fn -> :none end)
                 Enum.all?(l, &(&1 < 5))
                 Enum.find_index(l, &(&1 > k))
                 Enum.find_value(l, :none, &(&1 > k and {&1}))
                 Enum.map(l, &(&1 * 2)) |> Enum.member?(k + 1)
                 Enum.split_with(l, &(&1 > k))
                 Enum.sort_by(l, &{abs(&1 - k), "same"}, :desc)
                 Enum.sort(l, fn a, b -> abs(a - k) <= abs(b - k) end)
                 Enum.frequencies_by(l, &(&1 > k))
                 Enum.group_by(l, &{round(&1 / 3)}, &(&1 * k)) |> Enum.map(fn {key, xs} -> {key, Enum.sum(xs)} end)
                 Enum.into(l, %{k => :first}, &{&1, k})
                 Enum.reduce(l, %{n: 0, top: nil}, &%{&2 | n: &2.n + 1, top: max(&1, &2.top || 0)})
                 for x <- l, x > 1, y <- 1..k, z = x * y, z != 4, do: {x, y, z}
                 for x <- l, into: %{}, do: {round(x), [x]}
                 for x <- l, reduce: {0, []}, do: ({n, seen} when x > k -> {n + 1, [x | seen]}; other -> other)
                 Enum.map(l, &elem(put_elem({:a, :b, :c}, 1, &1), rem(round(&1), 3)))
                 Enum.map(l, &Map.get(%{1 => "one", 2.5 => :half}, &1, k))
                 Enum.map(l, &[tag: &1, k: k][:tag])
                 Enum.count(l, &(is_list([&1]) and is_tuple({}) and not is_map(&1) and byte_size("ab") == 2))
                 """,
                 "\n",
                 trim: true
               )

  @on_lists String.split(
              ~S"""
              :lists.sum(:lists.map(&(&1 * k), :lists.filter(&(&1 > 1), l)))
              :lists.foldr(&[&1 + k | &2], [], :lists.takewhile(&(&1 < 9), l))
              List.foldl(:lists.zipwith(&(&1 * &2), l, :lists.reverse(l)), 0, &(&1 - &2))
              :lists.flatmap(&:lists.seq(1, round(&1)), :lists.sort(l))
              Enum.map([l ++ [k], [k | l]], &{hd(&1), tl(&1), length(&1), List.last(&1)})
              """,
              "\n",
              trim: true
            )

  @lists [[], [3], Enum.to_list(1..40), [2.5, 9, 1, 7.25, 4, 0.5, 12, 3]]

  test "every operation runs natively and gives Elixir's bits" do
    for {lines, sources} <- [{@enumerating, @lists ++ [1..30//3]}, {@on_lists, @lists}],
        line <- lines do
      twins =
        compile(Code.string_to_quoted!("def run(l, k) do _ = k; #{line} end"),
          backend: :cpu,
          strict: true
        )

      for _general_then_specialised <- 1..2,
          source <- tap(sources, fn _ -> Pelemay.await(twins.native) end) do
        assert assert_same(twins, :run, [source, 3]) == :native, "#{line} on #{inspect(source)}"
      end
    end
  end

  test "a function that this release lacks stays undefined" do
    {twins, _warnings} =
      ExUnit.CaptureIO.with_io(:stderr, fn ->
        twins(do: def(run(l), do: Enum.sum_by(l, &(&1 * 2))))
      end)

    expected = if function_exported?(Enum, :sum_by, 2), do: :native, else: :not_tried
    assert assert_same(twins, :run, [[1, 2.5]]) == expected
  end
end
