defmodule Pelemay.Compiler.Lower.RecursionTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  test "tail calls, also mutual ones, with arguments that change type" do
    twins =
      twins do
        def ping(0, x), do: {:ping, x}
        def ping(n, x) when rem(n, 3) == 0, do: pong(n - 1, x / 2, [n])
        def ping(n, x), do: ping(n - 1, x + n)

        defp pong(n, x, [last]) do
          with true <- n > 0, y when y < 1.0e6 <- x + last do
            ping(n - 1, round(y))
          else
            false -> :ended
            large -> {:large, large}
          end
        end
      end

    for n <- [0, 1, 2, 3, 100, 3_000_000], do: assert_native_twice(twins, :ping, [n, 0])
    assert_handed_back(twins, :ping, [5, nil])
  end

  test "body recursion a million deep, with terms that move at every pause" do
    twins =
      twins do
        def label([]), do: []
        def label([{id, name} | rest]), do: then(label(rest), &[{name, id / 2} | &1])

        def size({left, name, right}), do: {size(left), byte_size(name), size(right), name}
        def size(nil), do: 0
      end

    assert_native_twice(twins, :label, [for(id <- 1..1_000_000, do: {id, {rem(id, 3)}})])

    tree = Enum.reduce(1..16, nil, &{&2, "level #{&1}", &2})
    deep = for id <- 1..200_000, do: {id, "name #{id}"}

    for {function, input} <- [size: tree, label: deep] do
      expected = bits(apply(twins.plain, function, [input]))
      task = Task.async(fn -> apply(twins.native, function, [input]) end)
      for _ <- 1..100, do: :erlang.garbage_collect(task.pid)
      assert bits(Task.await(task, 60_000)) == expected
    end

    assert counts(twins.native) == %{native_calls: 4, handed_back: 0}
  end

  test "recursions that build lists, by themselves and into a pipeline" do
    twins =
      twins do
        def merge([a | left], [b | _] = right) when a <= b, do: [a | merge(left, right)]
        def merge([_ | _] = left, [b | right]), do: [b | merge(left, right)]
        def merge(left, []), do: left
        def merge([], right), do: right

        def sort([]), do: []

        def sort([pivot | rest]) do
          {low, high} = Enum.split_with(rest, &(&1 < pivot))
          sort(low) ++ [pivot | sort(high)]
        end

        def squares(n, k), do: for(x <- evens(n), x > k, do: x * x)
        defp evens(0), do: []
        defp evens(n) when rem(n, 2) == 0, do: [n, -n | evens(n - 1)]
        defp evens(n), do: evens(n - 1)
      end

    assert_native_twice(twins, :merge, [[1, 4, 9, 12], [2, 3.0, 10]])
    assert_native_twice(twins, :merge, [[], :tail])
    assert_native_twice(twins, :sort, [Enum.shuffle(1..3000)])
    assert_native_twice(twins, :squares, [100, -7])

    tail = Enum.to_list(5..900)

    assert :erts_debug.size({tail, twins.native.merge([1], tail)}) ==
             :erts_debug.size({tail, [1 | tail]})
  end

  test "closures go into recursions, and recursions into closures" do
    twins =
      twins do
        def scaled(tree, k), do: walk(tree, &(&1 * k))
        defp walk(children, fun) when is_list(children), do: map(children, &walk(&1, fun))
        defp walk(leaf, fun) when is_function(fun, 1), do: fun.(leaf)

        defp map([], _fun), do: []
        defp map([x | rest], fun), do: [fun.(x) | map(rest, fun)]

        def depth(node, best \\ 0)
        def depth(%{children: all}, best), do: 1 + Enum.reduce(all, best, &max(depth(&1), &2))
      end

    assert_native_twice(twins, :scaled, [[1, [2.5, [], [[3]]], 4], 3])

    assert_native_twice(twins, :depth, [
      Enum.reduce(1..9, %{children: []}, &%{id: &1, children: [%{children: []}, &2]})
    ])
  end

  test "a binary is a cursor, and appending to one is linear" do
    twins =
      twins do
        def unescape(data), do: unescape(data, "")

        defp unescape(<<0x7D, x, rest::binary>>, out),
          do: unescape(rest, <<out::binary, bxor(x, 0x20)>>)

        defp unescape(<<0x7E, rest::binary>>, out), do: {out, rest}
        defp unescape(<<x, rest::binary>>, out), do: unescape(rest, out <> <<x>>)
      end

    assert_native_twice(twins, :unescape, [
      :binary.copy(<<1, 0x7D, 0x5E, 2>>, 2_000_000) <> <<0x7E, 9>>
    ])

    assert_handed_back(twins, :unescape, ["no end"])
  end

  test "a recursion that is handed back tries once, and its errors name the function" do
    module =
      module("""
      defpelemay backend: :cpu do
        def fall(0, by), do: div(1, by)
        def fall(n, by) when n > 0, do: 1 + fall(n - 1, by)
      end
      """)

    trace = fn args ->
      try do
        apply(module, :fall, args)
      rescue
        _ -> for {^module, name, arity, place} <- __STACKTRACE__, do: {name, arity, place[:line]}
      end
    end

    assert trace.([1000, 0]) == [{:fall, 2, 2}, {:fall, 2, 3}]
    assert trace.([1.5, 1]) == [{:fall, [-0.5, 1], 2}, {:fall, 2, 3}]
    assert counts(module) == %{native_calls: 0, handed_back: 2}

    assert Keyword.keys(module.__info__(:functions)) == [:fall]
  end

  test "an error comes before a later stage that never ends" do
    twins =
      twins do
        def fused(list), do: list |> Enum.map(&div(10, &1)) |> Enum.map(&spin/1)

        def delayed(rows) do
          Enum.map(rows, fn {list, n} ->
            inverses = Enum.map(list, &div(10, &1))
            extra = spin(n)
            Enum.sum(inverses) + extra
          end)
        end

        defp spin(0), do: 0
        defp spin(n), do: spin(if(n > 0, do: n - 1, else: n))
      end

    assert_native(twins, :fused, [[1, 2]])
    assert_handed_back(twins, :fused, [[-1, 0]])
    assert_handed_back(twins, :delayed, [[{[0], -1}]])
  end

  test "a comprehension over another function's comprehension keeps its own variables" do
    twins =
      twins do
        def run(rows), do: Enum.map(rows, &outer(&1, 100))
        defp outer(row, k), do: for(x <- inner(row, 1), do: x + k)
        defp inner(row, k), do: for(x <- row, do: x * k)
      end

    assert_native(twins, :run, [[[1, 2]]])
  end

  test "a recursion with a side effect stays as it is, even if it is strict" do
    module =
      module("""
      defpelemay strict: true do
        def count(0), do: :ok
        def count(n), do: send(self(), n) && count(n - 1)
      end
      """)

    assert module.count(2) == :ok
    assert Process.info(self(), :messages) == {:messages, [2, 1]}

    assert Pelemay.explain(module) =~
             ~r"count/1 runs count/1 as plain Elixir, because :erlang.send/2 has a side effect"
  end
end
