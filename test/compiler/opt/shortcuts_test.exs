defmodule Pelemay.Compiler.Opt.ShortcutsTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  test "what follows a filter has no effect for an element that did not pass" do
    twins =
      twins do
        def total(rows, k) do
          rows |> Enum.filter(& &1.paid) |> Enum.map(&div(&1.cents * k, &1.parts)) |> Enum.sum()
        end

        def firsts(rows),
          do: for(row <- rows, is_tuple(row), reduce: 0, do: (s -> s + elem(row, 0)))

        def heads(rows),
          do: for(row <- rows, is_list(row), row != [], reduce: 0.5, do: (s -> s * hd(row)))

        def last(rows), do: rows |> Enum.reject(&is_atom/1) |> Enum.reduce(nil, fn x, _ -> x end)
      end

    paid = for i <- 1..50, do: %{paid: true, cents: i, parts: 3}

    unpaid =
      [%{paid: nil}, %{paid: false, cents: 7, parts: 0}, %{paid: false, cents: nil, parts: 1}] ++
        for cents <- [5, 2.5, 2 ** 58, 2 ** 200], do: %{paid: false, cents: cents, parts: 1}

    assert_native_twice(twins, :total, [paid, 1000])

    assert_specialised(twins, fn ->
      assert_native(twins, :total, [paid ++ unpaid ++ paid, 1000])
    end)

    assert_handed_back(twins, :total, [unpaid ++ [%{paid: true, cents: 7, parts: 0}], 1])

    mixed = [{1}, 7, [2], {3, 4}, [], "text", 2.5, [5, 6], :atom]
    for function <- [:firsts, :heads, :last], do: assert_native_twice(twins, function, [mixed])
  end

  test "a list that is only summed and measured is never made" do
    Application.put_env(:pelemay, :memory_limit, 4_000_000)
    on_exit(fn -> Application.delete_env(:pelemay, :memory_limit) end)

    twins =
      twins do
        def mean(n) do
          kept = for x <- 1..n, rem(x, 3) != 0, do: x / 7
          Enum.sum(kept) / length(kept)
        end
      end

    assert_native_twice(twins, :mean, [2_000_000])
  end

  test "its length is right wherever it is taken" do
    for threads <- [1, 3] do
      twins =
        twins backend: :cpu, threads: threads do
          def before(l) do
            roots = l |> Enum.filter(&(&1 > 2)) |> Enum.map(&:math.exp/1)
            Enum.count(roots) / Enum.sum(roots)
          end

          def during(l) do
            roots = l |> Enum.filter(&(&1 > 2)) |> Enum.map(&:math.exp/1)
            Enum.map(roots, &(&1 / length(roots)))
          end

          def early_exit(l) do
            roots = l |> Enum.filter(&(&1 > 2)) |> Enum.map(&:math.exp/1)
            first = Enum.find(roots, &(&1 > 100))
            {first, Enum.map(l, &(&1 * length(roots)))}
          end

          def later(l) do
            roots = l |> Enum.filter(&(&1 > 2)) |> Enum.map(&:math.exp/1)
            doubled = Enum.map(roots, &(&1 * 2))
            count = length(roots)
            Enum.sum(doubled) + count
          end
        end

      for function <- [:before, :during, :early_exit, :later],
          do: assert_native_twice(twins, function, [Enum.to_list(1..300)])
    end
  end

  test "a key is found whether or not it is the very same term as before" do
    twins =
      twins do
        def tally(keys, rates) do
          Enum.reduce(keys, %{}, fn key, sums ->
            Map.update(sums, key, 0, &(&1 + Map.get(rates, key, 1)))
          end)
        end

        def each(rows), do: Enum.map(rows, &Enum.frequencies/1)
      end

    shared = ["DE", {"FR", 1}, [1.5], 2 ** 70 | Enum.map(1..300, &"key #{&1}")]
    copied = :erlang.binary_to_term(:erlang.term_to_binary(shared))
    keys = Enum.shuffle(Enum.concat(List.duplicate(shared ++ copied, 100)))

    assert_native_twice(twins, :tally, [keys, %{"DE" => 19, [1.5] => 20}])
    assert_native_twice(twins, :each, [Enum.chunk_every(keys, 7)])
  end

  test "a float becomes the right integer at each edge" do
    twins = twins(do: def(run(list), do: Enum.map(list, &{round(&1), trunc(&1), floor(&1)})))

    edges =
      for whole <- [0, 1, 2 ** 52 - 1, 2 ** 52 + 1, 2 ** 63, 2 ** 64, 2 ** 64 + 4096, 3 ** 70],
          part <- [0.0, 0.49999999999999994, 0.5],
          sign <- [1, -1],
          do: sign * (whole + part)

    assert_native_twice(twins, :run, [Enum.filter(edges, &(abs(&1) < 2 ** 60))])
    assert_native_twice(twins, :run, [edges])
  end
end
