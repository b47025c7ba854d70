defmodule Pelemay.Test.RandomPipeline do
  @moduledoc """
  This module makes random pipelines over `list`, with a number `k` and a second list `other`. A
  pipeline is a list of steps, each `{shape that it takes, shape that it gives, code}`, so that it
  can be shrunk.
  """

  alias Pelemay.Test.RandomCode

  @shapes [:number, :pair, :record, :row]

  def generate do
    first = Enum.random(@shapes)

    steps =
      Enum.scan(1..:rand.uniform(4), {first, first, nil}, fn _, {_, shape, _} -> stage(shape) end)

    {_, last, _} = List.last(steps)
    steps ++ [{last, :answer, Enum.random(endings(last))}]
  end

  def to_text(steps) do
    parts = for {_, _, code} <- steps, do: String.split(code, ~r/\n(?=defp )/, parts: 2)

    """
    def run(list, k, other) do
      _ = {k, other}
      list#{for [code | _] <- parts, do: "\n  |> #{code}"}
    end
    #{for [_, definitions] <- parts, do: definitions}
    defp key({a, _}), do: a
    defp key(%{id: id}), do: id
    defp key([first | _]), do: first
    defp key([]), do: nil
    defp key(x), do: x
    """
  end

  @doc "`smaller` returns the pipelines with one step fewer that still fit together."
  def smaller(steps) do
    for {{same, same, _}, index} <- Enum.with_index(steps), do: List.delete_at(steps, index)
  end

  def input([{shape, _, _} | _]) do
    number =
      Enum.random([
        &RandomCode.small_integer/0,
        &RandomCode.small_integer/0,
        &RandomCode.any_float/0,
        &RandomCode.any_number/0,
        &tie/0
      ])

    elements = for _ <- 1..Enum.random([0, 1, 2, 5, 9, 40, 70])//1, do: element(shape, number)
    odd = Enum.random([nil, "text", {1}, 2 ** 70, [1 | 2], %{}])

    list =
      case :rand.uniform(14) do
        1 -> List.insert_at(elements, :rand.uniform(5) - 1, odd)
        2 -> elements ++ :improper
        3 when shape == :number -> RandomCode.small_integer()..30//Enum.random([1, 3, -2])
        3 when shape == :pair -> Map.new(elements)
        _ -> elements
      end

    [
      list,
      Enum.random([1, 2, 3, 3, -2, 0, 1.5]),
      for(_ <- 1..Enum.random([0, 3, 50])//1, do: number.())
    ]
  end

  defp tie, do: Enum.random([0, 0.0, Pelemay.Test.Twins.minus_zero(), 1, 1.0, 2])

  defp element(:number, number), do: number.()
  defp element(:pair, number), do: {number.(), number.()}
  defp element(:row, number), do: for(_ <- 1..(:rand.uniform(4) - 1)//1, do: number.())

  defp element(:record, number),
    do: %{id: number.(), name: Enum.random(["a", "b", nil, :c]), size: number.()}

  defp stage(shape) do
    module = Enum.random(["Enum", "Enum", "Stream"])

    if :rand.uniform(2) == 1 do
      {shape, shape, Enum.random(keeping(module))}
    else
      {next, code} = Enum.random(changing(shape, module))
      {shape, next, code}
    end
  end

  defp formula, do: RandomCode.to_text(RandomCode.expression(:rand.uniform(2)))
  defp of_x, do: "fn x -> _ = x; #{formula()} end"

  defp test,
    do:
      Enum.random([
        "&(key(&1) > k)",
        "&(key(&1) == 1)",
        "&is_integer(key(&1))",
        "&(&1 !== k)",
        "&(&1 < {k, 0})"
      ])

  defp count, do: Enum.random(["k", "3", "0", "-2", "60"])

  defp keeping(module) do
    for(name <- ~w(filter reject take_while drop_while), do: "#{module}.#{name}(#{test()})") ++
      for(name <- ~w(take drop), do: "#{module}.#{name}(#{count()})") ++
      for(
        name <- ~w|dedup() uniq() uniq_by(&key/1) flat_map(&[&1,&1]) scan(&max/2)|,
        do: "#{module}.#{name}"
      ) ++
      for(
        order <- ["", ":desc", "&>=/2", "&(key(&1) <= key(&2))", "&(&2 < &1)"],
        do: "Enum.sort(#{order})"
      ) ++
      [
        "Enum.sort_by(&key/1)",
        "Enum.sort_by(&{key(&1), k}, :desc)",
        "Enum.reverse()",
        "Enum.to_list()"
      ] ++
      [
        "Enum.slice(#{count()}, 4)",
        "Enum.slice(1..-2//1)",
        "then(&for(x <- &1, key(x) != k, do: x))"
      ]
  end

  defp changing(:number, module) do
    [
      number: "#{module}.map(#{of_x()})",
      number: "#{module}.concat(other)",
      number: "#{module}.scan(0, fn x, k -> _ = {x, k}; #{formula()} end)",
      number: "#{module}.zip_with(other, fn x, k -> _ = {x, k}; #{formula()} end)",
      pair: "#{module}.zip(other)",
      pair: "#{module}.with_index(1)",
      pair: "Enum.frequencies()",
      row:
        "#{module}.chunk_every(3, #{Enum.random([1, 2, 3, 5])}, #{Enum.random([":discard", "[]", "[7]"])})",
      record: "#{module}.map(&%{id: &1, name: :c, size: k})"
    ]
  end

  defp changing(:pair, module) do
    [
      number: "#{module}.map(fn {x, k} -> _ = {x, k}; #{formula()} end)",
      pair: "#{module}.map(fn {a, b} when a > b -> {b, a}; other -> other end)",
      pair: "Enum.into(%{})",
      row: "#{module}.map(&Tuple.to_list/1)",
      row: "Enum.group_by(&elem(&1, 0), &elem(&1, 1)) |> Map.values()",
      number: "then(&for({a, 1} <- &1, b <- [a, k], do: b))"
    ]
  end

  defp changing(:record, module) do
    [
      number: "#{module}.map(&(&1.size * k))",
      record: "#{module}.map(&%{&1 | size: &1.id + 1})",
      record: "#{module}.map(&Map.put(&1, :extra, &1[:name] || k))",
      pair:
        ~s|#{module}.map(fn %{name: "a", id: id} -> {id, 0}; r -> {r.id, Map.get(r, :size, k)} end)|
    ]
  end

  defp changing(:row, module) do
    [
      number: "#{module}.concat()",
      number: "#{module}.map(&Enum.sum/1)",
      number: "#{module}.map(&length/1)",
      row: "#{module}.map(fn row -> Enum.map(row, #{of_x()}) end)",
      row: "#{module}.map(&[k | &1])",
      row: "Enum.zip_with(& &1)"
    ]
  end

  defp endings(shape) do
    for(name <- ~w(count any? all? find find_index split_with), do: "Enum.#{name}(#{test()})") ++
      ~w[Enum.to_list() Enum.to_list() Enum.count() Enum.min_max() Enum.max() Enum.min_by(&key/1)] ++
      ["Enum.at(#{count()})", "Enum.member?(k)", "Enum.group_by(&key/1)", "Enum.frequencies()"] ++
      [
        "Enum.reduce([], &[&1 | &2])",
        "Enum.reduce(%{}, fn e, m -> Map.update(m, key(e), [e], &[e | &1]) end)"
      ] ++
      Enum.flat_map(1..3, fn _ -> own_endings(shape) end)
  end

  defp own_endings(:number) do
    [
      "Enum.sum()",
      "Enum.product()",
      "Enum.reduce({0, k}, fn x, {n, k} -> _ = {x, k}; {n + 1, #{formula()}} end)",
      "Enum.reduce_while(0, &if(&1 > 9, do: {:halt, &2}, else: {:cont, &2 + &1}))",
      "Enum.map_reduce(%{n: 0}, &{&1 + &2.n, %{&2 | n: &1}})"
    ]
  end

  defp own_endings(:pair), do: ["Enum.unzip()", "Map.new()"]
  defp own_endings(_other), do: []
end
