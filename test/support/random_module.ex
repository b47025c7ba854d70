defmodule Pelemay.Test.RandomModule do
  @moduledoc """
  This module makes the text of a random module, whose `main/4` takes a list, an integer, a map
  and a binary. It has odd names, bindings inside expressions, guards that build terms, arguments
  with effects, and sites in any position. An effect is a message to the caller, tagged with the
  module.
  """

  @long String.duplicate("n", 249)
  @variables ~w(a b c x y for with case cond try receive super quote alias import binary size unit
                integer source input result é #{@long}v)
  @functions ~w(helper size unit binary integer compare run stats await explain #{@long}f)

  def generate do
    [walk, mix] = Enum.take_random(@functions, 2)
    parameters = Enum.take_random(@variables, 4)
    variables = Map.new(Enum.zip(parameters, [:list, :integer, :map, :binary]))
    scope = %{variables: variables, walk: walk, mix: mix, effects?: true}

    """
    def main(#{Enum.join(parameters, ", ")}) do
    #{body(scope, 2, &"{#{integer(&1, 3)}, #{list(&1, 2)}, #{variable(&1, :integer)}}")}
    end
    #{Enum.random(~w(def defp))} #{walk}(rest), do: if(rest == [], do: 0, else: hd(rest) - #{walk}(tl(rest)))
    #{Enum.random(~w(def defp))} #{mix}(x, y), do: rem(x * 3 + y, 101)
    defp noted(value), do: elem(send(self(), {__MODULE__, value}), 1)
    """
  end

  def input do
    size = Enum.random([0, 1, 4, 9, 40, 40])
    list = for _ <- 1..size//1, do: :rand.uniform(12) - 2

    [
      Enum.random([list, list, list, list, list, 2..size//1, list ++ [nil]]),
      Enum.random([1, 2, 3, 3, 3, 0, 1.0]),
      Map.new(1..size//1, &{&1, rem(&1, 3)}),
      "bytes"
    ]
  end

  @doc "`guard` returns a guard over `p` and `q`."
  def guard do
    test = fn -> "#{term(:rand.uniform(3))} #{Enum.random(~w(== !== < >=))} #{term(1)}" end
    Enum.random([test.(), "#{test.()} or p == 1", "not(#{test.()}) when #{test.()}"])
  end

  defp pick(makers), do: Enum.random(makers).()

  defp variable(scope, type),
    do: Enum.random(for {name, ^type} <- scope.variables, do: name)

  # A name is bound again only to a value of the same type.
  defp bind(scope, type) do
    name = Enum.random(Enum.filter(@variables, &(Map.get(scope.variables, &1, type) == type)))
    {name, put_in(scope.variables[name], type)}
  end

  defp body(scope, depth, result) do
    {statements, scope} =
      Enum.map_reduce(2..:rand.uniform(depth + 2)//1, scope, fn _, scope ->
        statement(scope, depth)
      end)

    Enum.join(statements ++ [result.(scope)], "\n")
  end

  defp statement(scope, depth) do
    {items, with_list} = bind(scope, :list)
    {number, with_both} = bind(with_list, :integer)
    stream = Enum.random(~w(with_index with_index take drop chunk_every))
    count = variable(scope, :integer) <> Enum.random(["", "", "", " / 1"])

    pick([
      fn -> {"#{items} = #{list(scope, depth)}", with_list} end,
      fn -> {"#{items} = #{list(scope, depth)}\n#{number} = Enum.sum(#{items})", with_both} end,
      fn ->
        {"""
         #{number} = (#{items} = #{stage(scope, depth)}; Enum.sum(#{items}) + length(#{items}))
         #{number} = #{number} + Enum.sum(#{items}) * length(#{items})\
         """, with_both}
      end,
      fn -> {"_ = Stream.#{stream}(#{list(scope, 0)}, #{count})", scope} end,
      fn ->
        size = variable(scope, :integer)

        {"""
         #{items} = #{stage(scope, depth)}
         <<_::binary-size(#{size}), _::binary>> = #{variable(scope, :binary)}
         #{number} = Enum.sum(#{items})\
         """, with_both}
      end
    ])
  end

  # Most functions have no effects, so that they can be native.
  defp function(scope, arity, depth) do
    {names, scope} = Enum.map_reduce(1..arity, scope, fn _, scope -> bind(scope, :integer) end)
    scope = %{scope | effects?: scope.effects? and :rand.uniform(6) == 1}
    result = &"#{scope.mix}(#{hd(names)}, #{integer(&1, depth)})"
    "fn #{Enum.join(names, ", ")} -> #{body(scope, depth - 1, result)} end"
  end

  defp noted(%{effects?: true}, code), do: Enum.random([code, "noted(#{code})"])
  defp noted(_scope, code), do: code

  defp list(scope, 0) do
    name = variable(scope, :list)
    noted(scope, Enum.random([name, name, name, "Enum.to_list(#{range(scope)})"]))
  end

  defp list(scope, depth) do
    pick([
      fn -> list(scope, 0) end,
      fn -> stage(scope, depth) end,
      fn -> stage(scope, depth) end,
      fn ->
        sorter = "fn {_, p}, {_, q} -> p #{Enum.random(~w(<= >=))} q end"
        sort = Enum.random(["sort(#{sorter})", "sort_by(&elem(&1, 1), :desc)", "to_list()"])
        "(#{variable(scope, :map)} |> Enum.#{sort} |> Enum.map(&elem(&1, 0)))"
      end
    ])
  end

  defp range(scope), do: "1..(rem(#{variable(scope, :integer)}, 5) + 7)//#{:rand.uniform(2)}"

  defp stage(scope, depth) do
    depth = max(depth - 1, 0)
    {name, inner} = bind(%{scope | effects?: false}, :integer)

    pick([
      fn -> "Enum.map(#{list(scope, depth)}, #{function(scope, 1, depth)})" end,
      fn -> "Enum.map(#{list(scope, depth)}, #{function(scope, 1, depth + 1)})" end,
      fn -> "Enum.filter(#{list(scope, depth)}, &(&1 > #{variable(scope, :integer)}))" end,
      fn -> "for(#{name} <- #{list(scope, depth)}, do: #{integer(inner, depth + 1)})" end
    ])
  end

  defp integer(scope, 0) do
    name = variable(scope, :integer)
    noted(scope, Enum.random([name, name, "div(6, #{name})", "#{:rand.uniform(5)}"]))
  end

  defp integer(scope, depth) do
    number = fn -> integer(scope, depth - 1) end
    items = fn -> list(scope, depth - 1) end
    folder = fn -> function(scope, 2, depth - 1) end
    source = fn -> Enum.random([items.(), range(scope)]) end

    pick([
      fn -> "#{scope.mix}(#{number.()}, #{number.()})" end,
      fn -> "#{scope.walk}(#{items.()})" end,
      fn -> "Enum.#{Enum.random(~w(sum count))}(#{items.()})" end,
      fn -> "Enum.reduce(#{items.()}, #{number.()}, #{folder.()})" end,
      fn -> ":lists.foldl(#{folder.()}, #{number.()}, #{stage(scope, depth)})" end,
      fn -> "Enum.max(#{source.()}, &(rem(&1, 4) >= rem(&2, 4)), fn -> 0 end)" end,
      fn -> guarded(number) end,
      fn -> placed(scope, number.()) end,
      fn -> placed(scope, Enum.random(["Enum.sum", scope.walk]) <> "(#{items.()})") end
    ])
  end

  defp placed(scope, code) do
    # Elixir itself mistranslates a private call, or a binding, in a segment's size.
    size = "abs(Enum.sum(#{variable(scope, :list)}))"

    pure = [
      "hd(Map.keys(%{#{code} => 0}))",
      "elem({0, #{code}}, 1)",
      ":binary.decode_unsigned(<<#{code}::16>>)",
      "(bit_size(<<0::size(#{size})>>) + #{code})",
      "cond(do: (#{code} > 2 -> 1; true -> 0))",
      "with(0 <- #{code}, do: 7)",
      "(fn -> #{code} end).()"
    ]

    others = [
      "try(do: #{code}, rescue: (ArithmeticError -> -1))",
      "receive(do: (:never -> 0), after: (0 -> #{code}))",
      ~s|byte_size("\#{#{code}}")|
    ]

    Enum.random(if scope.effects?, do: pure ++ others, else: pure)
  end

  defp guarded(number) do
    subject = fn -> Enum.random([number.(), "[#{number.()}]", "{#{number.()}}", "%{k: 1}"]) end
    "case({#{subject.()}, #{subject.()}}, do: ({p, q} when #{guard()} -> 1; _ -> 2))"
  end

  # Any of these may fail its guard, and the code after it must not take the result for a value.
  defp term(0), do: Enum.random(~w(p q))

  defp term(depth) do
    [a, b] = [term(depth - 1), term(:rand.uniform(depth) - 1)]

    Enum.random([
      a,
      "[#{a} | #{b}]",
      "[#{a} | #{b}]",
      "[#{a}, #{b}]",
      "{#{a}, #{b}}",
      "%{#{a} => #{b}}",
      "%{k: #{a}}",
      "#{Enum.random(~w(hd tl length tuple_size map_size))}(#{a})",
      "elem(#{a}, 0)",
      "elem(#{a}, #{b})",
      "binary_part(#{a}, 0, 1)",
      "byte_size(#{a})",
      "is_map_key(#{a}, #{b})",
      "(#{a} + 1)",
      ":erlang.map_get(:k, #{a})"
    ])
  end
end
