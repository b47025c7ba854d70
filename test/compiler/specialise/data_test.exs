defmodule Pelemay.Compiler.Specialise.DataTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defmodule Item do
    defstruct [:name, price: 0, tags: []]
  end

  test "structs: patterns, fields, updates and construction" do
    twins =
      twins do
        alias Pelemay.Compiler.Specialise.DataTest.Item

        def run(items) do
          for item <- items do
            case item do
              %Item{name: "free"} ->
                %Item{name: :gift, tags: [item.price]}

              %Item{tags: [first | _]} when item.price > 5 ->
                %Item{item | price: item.price * 2, name: first}

              %_{} ->
                :other_struct

              %{price: price} ->
                price
            end
          end
        end
      end

    items = [
      %Item{name: "free"},
      %Item{price: 9.5, tags: ["a"]},
      %Item{},
      1..2,
      %{price: 3, __struct__: 1}
    ]

    large = Map.new(1..40, &{&1, &1}) |> Map.put(:price, 4)

    assert_native_twice(twins, :run, [
      items ++ [large, Map.put(%Item{price: 7, tags: [1]}, :a, 1)]
    ])

    assert_handed_back(twins, :run, [[%{cost: 1}]])
  end

  test "results share what the original's share" do
    twins =
      twins do
        def kept(l), do: Enum.filter(l, &(elem(&1, 0) > 1.0))
        def tails(l), do: Enum.scan(l, [], &[&1 | &2])
        def suffix(l), do: Enum.drop_while(l, &(elem(&1, 0) < 9))
        def joined(l), do: l |> Enum.map(&elem(&1, 0)) |> Enum.concat(l)
        def sorted(l), do: l |> Enum.map(&elem(&1, 0)) |> Enum.sort(:desc)
        def records(l), do: Enum.map(l, &%{a: &1, b: {:constant, "text"}, c: 1})
        def doubled(l), do: Enum.reduce(Enum.take(l, 40), [], fn _, half -> [half, half] end)

        def repeated(l),
          do:
            Enum.map([l], fn l ->
              top = Enum.map(l, &elem(&1, 0))
              Enum.map(l, fn _ -> top end)
            end)
      end

    list = for i <- 1..300, do: {i / 2, String.duplicate("x", i)}

    for function <- [:kept, :tails, :suffix, :joined, :sorted, :records, :doubled, :repeated] do
      before = counts(twins.native).native_calls

      [native, plain] =
        for module <- [twins.native, twins.plain], do: {list, apply(module, function, [list])}

      assert :erts_debug.size(native) == :erts_debug.size(plain), "#{function}"
      assert counts(twins.native).native_calls == before + 1
    end
  end

  test "helpers are inlined with their clauses, defaults and function arguments" do
    twins =
      twins do
        def run(l, k) do
          step = fn x -> x + k end
          odd = Stream.filter(l, &(rem(&1, 2) == 1))
          odd |> Enum.map(step) |> Enum.map(&twice(&1, fn y -> grade(y) end))
        end

        defp twice(x, fun) when x < 0, do: fun.(x)
        defp twice(x, fun), do: {fun.(x), fun.(x + 1)}
        defp grade(x, scale \\ 10)
        defp grade(x, _) when x > 5, do: :high
        defp grade(x, scale), do: x * scale
      end

    assert_native_twice(twins, :run, [Enum.to_list(1..9), -3])
    assert [%{native_calls: 2}] = Pelemay.stats(twins.native)
  end

  test "a helper is inlined as a later hook has redefined it" do
    hook =
      module(
        "defmacro __before_compile__(_), do: quote(do: (defoverridable(step: 1); def(step(x), do: -x)))"
      )

    module =
      module("""
      defpelemay backend: :cpu, do: def(run(l), do: Enum.map(l, &step/1))
      def step(x), do: x
      @before_compile #{inspect(hook)}
      """)

    assert module.run([1]) == [-1]
    assert counts(module).native_calls == 1
  end

  test "passes over one list, and pipelines through a variable, are one site" do
    twins =
      twins do
        def spread(l) do
          mean = Enum.sum(l) / length(l)
          squares = Enum.map(l, &((&1 - mean) * (&1 - mean)))
          variance = Enum.sum(squares) / length(l)
          inspect({mean, variance})
        end
      end

    assert_native_twice(twins, :spread, [[1, 2.5, 4]])
    assert [%{native_calls: 2}] = Pelemay.stats(twins.native)
    assert_handed_back(twins, :spread, [[]])
  end

  test "a specialised kernel bails out on data that it has not seen, and is specialised again" do
    twins = twins(do: def(run(l), do: Enum.reduce(l, 0, &(&2 + &1.n))))
    for n <- [1, 1.5, 2 ** 62], do: assert_native_twice(twins, :run, [List.duplicate(%{n: n}, 9)])
    text = Pelemay.explain(twins.native)
    assert length(Regex.scan(~r/specialised kernel, for the data that it has seen: /, text)) == 3
    assert text =~ "specialised kernel, for the data that it has seen (128-bit integers)"
  end

  test "a table that is used again after an update is handed back" do
    twins =
      twins do
        def counts(l), do: Enum.reduce(l, %{}, &Map.update(&2, rem(&1, 9), 1, fn n -> n + 1 end))
        def history(l), do: Enum.scan(l, %{}, &Map.put(&2, &1, 1))

        def before(l) do
          Enum.reduce(l, {%{}, 0}, fn x, {map, sum} ->
            {Map.put(map, x, 1), sum + map_size(map)}
          end)
        end
      end

    assert_native_twice(twins, :counts, [1..200_000])
    assert_native_twice(twins, :history, [1..300])
    assert_native(twins, :before, [1..10])
    assert_handed_back(twins, :before, [1..100])
    assert Pelemay.explain(twins.native) =~ "used a map again"
  end

  test "values nest to any depth" do
    twins = twins(do: def(run(n), do: Enum.reduce(1..n, nil, &{&2, &1})))
    assert_native_twice(twins, :run, [900])
    assert_native(twins, :run, [100_000])
  end

  test "large maps and tuples are built" do
    twins =
      twins do
        def map(l, start), do: Enum.into(l, start, &{&1, [&1 / 2]})
        def tuple(l), do: Enum.map([l], &List.to_tuple(Enum.map(&1, fn x -> {x} end)))
      end

    for start <- [%{}, %{a: 1}], do: assert_native(twins, :map, [1..50_000, start])
    assert_native(twins, :tuple, [1..200_000])
  end
end
