defmodule Pelemay.Runtime.Builtins.LargeValuesTest do
  # Work on a value that is large, or has shared parts, must be skipped, counted or handed back.
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  # It has 2^depth paths, so nothing may print, encode or send it.
  defp doubled(depth, pair \\ &{&1, &1}),
    do: Enum.reduce(1..depth, :leaf, fn _, x -> pair.(x) end)

  defp copy(term), do: term |> :erlang.term_to_binary() |> :erlang.binary_to_term()

  defp assert_reason(twins, function, args, reason) do
    assert_handed_back(twins, function, args)
    assert Pelemay.explain(twins.native) =~ reason
  end

  test "a key with shared parts is hashed once for each part" do
    module = module("defpelemay backend: :cpu, do: def(run(l), do: Enum.frequencies_by(l, & &1))")

    for pair <- [&{&1, &1}, &[&1, &1], &%{left: &1, right: &1}] do
      key = doubled(60, pair)
      counts = Map.values(module.run([key, key, key]))
      assert counts == [3]
    end

    assert counts(module) == %{native_calls: 3, handed_back: 0}
  end

  test "a key that cannot be hashed in one go is handed back" do
    twins =
      twins do
        def given(keys), do: keys |> Enum.frequencies() |> map_size()

        def built(depths) do
          Enum.map(depths, fn depth ->
            key = Enum.reduce(1..depth, :leaf, fn _, part -> {part, part} end)
            map_size(Enum.frequencies([key, key]))
          end)
        end
      end

    assert_native(twins, :built, [[8, 60]])

    for key <- [
          Enum.to_list(1..200_000),
          Tuple.duplicate(0, 200_000),
          :binary.copy("bytes", 2_000_000),
          Map.new(1..40_000, &{&1, &1})
        ],
        do: assert_handed_back(twins, :given, [[key]])
  end

  test "keys of every type are the same in whichever form they are" do
    twins =
      twins do
        def run(keys), do: keys |> Enum.flat_map(&[&1, {&1}, [&1, 1]]) |> Enum.frequencies()
        def bits(ns), do: ns |> Enum.map(&<<&1::11>>) |> Enum.concat([<<1::11>>]) |> Enum.uniq()
      end

    keys = [2 ** 200, <<1::3>>, make_ref(), self(), &abs/1, %{a: [1.5]}, MapSet.new(1..50), []]
    assert_native_twice(twins, :run, [keys ++ copy(keys) ++ Enum.map(keys, &{&1})])
    assert_native_twice(twins, :bits, [[1, 2, 1]])

    closures = fn count -> for n <- 1..count, do: fn -> n end end
    assert_native(twins, :run, [closures.(20)])
    assert_reason(twins, :run, [closures.(100)], "differed only inside functions")
  end

  test "long comparisons and lookups lead to yields" do
    module =
      module("""
      defpelemay backend: :cpu do
        def same(n, a, b), do: Enum.count(1..n, &({&1, a} === {&1, b}))
        def order(n, a, b), do: Enum.count(1..n, &({&1, a} <= {&1, b}))
        def find(n, a, b), do: Enum.count(1..n, &is_map_key(b, {a, rem(&1, 1)}))
      end
      """)

    text = :binary.copy("bytes", 400_000)

    for large <- [Enum.to_list(1..100_000), text, Map.new(1..20_000, &{&1, &1})],
        other = copy(large),
        {function, b} <- [same: other, order: other, find: %{{other, 0} => true}] do
      apply(module, function, [1, large, b])
      Pelemay.await(module)
      {:reductions, before} = Process.info(self(), :reductions)
      assert apply(module, function, [100, large, b]) == 100
      {:reductions, now} = Process.info(self(), :reductions)
      # One stay on a scheduler is charged at most 4,000.
      assert now - before > 8_000, "#{function} did not pause"
    end

    assert counts(module).handed_back == 0
  end

  test "ties of a sort are told apart without reading what they share" do
    twins = twins(do: def(run(l), do: l |> Enum.map(&{rem(&1.n, 3), &1.data}) |> Enum.sort()))
    shared = doubled(60)
    count = length(twins.native.run(for n <- 1..100, do: %{n: n, data: %{shared: shared}}))
    assert count == 100
    assert counts(twins.native) == %{native_calls: 1, handed_back: 0}

    for wrap <- [&[&1], &%{a: &1}, &Map.new(1..40, fn key -> {key, &1} end), &fn -> &1 end] do
      zeros = for zero <- [0.0, minus_zero(), 0.0], do: %{n: 1, data: wrap.(zero)}
      assert_same(twins, :run, [zeros])
    end

    assert_native(twins, :run, [for(_ <- 1..3, do: %{n: 1, data: copy(%{a: [0.0, "text"]})})])
  end

  test "a list's tail is shared, and not read" do
    twins =
      twins do
        def concat(l, tail), do: l |> Enum.map(&(&1 * 2)) |> Enum.concat(tail)
        def latest(l, tail), do: l |> Enum.map(&(&1 * 2)) |> Enum.concat(tail) |> Enum.take(4)
        def lazy(l, tail), do: l |> Stream.map(&(&1 * 2)) |> Enum.concat(tail)
        def given(l, tail), do: l |> Enum.concat(tail) |> Enum.take(4) |> Enum.map(&(&1 * 2))
        def append(l, tail), do: Enum.flat_map(l, &[[&1] ++ tail, Enum.reverse([&1], tail)])
        def rest(l, tail), do: Enum.map(l, &{Enum.drop(tail, &1), Enum.into(tail, [])})
        def slices(l, tail), do: Enum.map(l, &Enum.slice(tail, &1))
      end

    # To read this tail to its end is to raise.
    tail = [5, 6, 7, 8 | :improper]

    for function <- [:concat, :latest, :given, :append, :rest],
        do: assert_native_twice(twins, function, [[1, 2], tail])

    assert_native_twice(twins, :slices, [[0..1, 2..2, 1..-1//1], tail])
    assert_handed_back(twins, :slices, [[2..1//1], tail])
    assert_handed_back(twins, :lazy, [[1, 2], tail])
    for first <- [1..2, %{}], do: assert_handed_back(twins, :given, [first, tail])

    ranges = for first <- -4..6, last <- -6..6, do: first..last//1
    for source <- [[1, 2, 3, 4], 1..8//2], do: assert_native(twins, :slices, [ranges, source])
  end

  test "put_elem copies a tuple of any form" do
    twins =
      twins do
        def tally(l, tuple), do: Enum.scan(l, tuple, &put_elem(&2, &1, {elem(&2, &1)}))
        def fresh(l), do: Enum.map(l, &put_elem({&1, :b, "c"}, &1, [&1]))
        def state(l), do: Enum.reduce(l, {0, 0.5}, &put_elem(&2, 1, &1 + elem(&2, 1)))
        def last(l, tuple), do: Enum.reduce(l, tuple, &put_elem(&2, rem(&1, 100), &1))
      end

    assert_native_twice(twins, :tally, [[0, 2, 0, 3], {1, 2.5, "three", 2 ** 70}])
    assert_native_twice(twins, :fresh, [[0, 1, 2]])
    assert_native_twice(twins, :state, [[1, 2, 3]])
    for index <- [-1, 3, 1.0], do: assert_handed_back(twins, :fresh, [[index]])
    for tuple <- [{}, [1]], do: assert_handed_back(twins, :tally, [[0], tuple])

    assert_native(twins, :last, [1..5000, Tuple.duplicate(0, 100)])
  end

  test "bitstrings of an odd size are built natively, however long and however many" do
    twins =
      twins do
        def codes(l, text), do: Enum.map(l, &<<&1::11, text::binary>>)
        def parts(l, size), do: for(<<_::3, part::bits-size(size), _::bits>> <- l, do: part)
      end

    assert_native_twice(twins, :codes, [1..20_000, ""])
    packets = for n <- 1..3, do: :binary.copy(<<n, 200, 77>>, 300)

    for size <- [0, 5, 501, 512, 513, 2036, 2047, 2048, 2049, 5000] do
      assert_native(twins, :codes, [1..3, :binary.copy("x", div(size, 8))])
      assert_native(twins, :parts, [packets, size])
    end

    assert_native(twins, :codes, [1..5000, :binary.copy("x", 600)])
  end

  test "a short part keeps no parent alive, and long ones share theirs" do
    twins =
      twins do
        def given(l, size), do: for(<<_, part::binary-size(size), _::binary>> <- l, do: part)

        def built(count, sizes) do
          for _ <- 1..1,
              whole = for(n <- 1..count, into: <<>>, do: <<n>>),
              size <- sizes,
              do: binary_part(whole, 1, size)
        end
      end

    packets = [:binary.copy("packet", 1000)]
    kept = &Enum.map(&1, fn part -> :binary.referenced_byte_size(part) end)

    for size <- [0, 16, 64, 65] do
      assert_native(twins, :given, [packets, size])
      assert kept.(twins.native.given(packets, size)) == kept.(twins.plain.given(packets, size))
    end

    for count <- [1000, 70_000] do
      assert_native(twins, :built, [count, [500, 16, 600]])
      assert [long, 16, long] = kept.(twins.native.built(count, [500, 16, 600]))
      assert long >= count
    end
  end

  test "a search of a map of any size finds what Elixir's does" do
    twins =
      twins do
        def run(maps) do
          Enum.map(maps, fn map ->
            {Enum.any?(map, &(elem(&1, 1) > 0)), Enum.find(map, &(elem(&1, 1) > 1)),
             map |> Stream.map(& &1) |> Enum.take(2), map |> Map.keys() |> Enum.take(2)}
          end)
        end
      end

    maps = for size <- [0, 1, 32, 33, 5000], do: Map.new(1..size//1, &{"#{&1}", &1})
    assert_native_twice(twins, :run, [maps])
    assert_handed_back(twins, :run, [[%URI{}]])
  end
end
