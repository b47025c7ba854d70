defmodule Pelemay.Test.RandomCode do
  @moduledoc """
  This module makes random lambdas over `x` and a captured `k`, and inputs at the edges. It uses
  `:rand`.
  """

  @x Macro.var(:x, nil)
  @k Macro.var(:k, nil)

  def function(name) do
    stages = for _ <- 1..Enum.random([1, 1, 2]), do: expression(3)

    chain =
      Enum.reduce(stages, Macro.var(:list, nil), fn body, input ->
        quote do: Enum.map(unquote(input), fn unquote(quiet(@x)) -> unquote(body) end)
      end)

    chain = if :rand.uniform(4) == 1, do: quote(do: Enum.sum(unquote(chain))), else: chain

    quote do:
            def(unquote(name)(unquote(Macro.var(:list, nil)), unquote(quiet(@k))),
              do: unquote(chain)
            )
  end

  @doc "`expression` returns an expression over `x` and `k`."
  def expression(depth), do: Enum.random([&integer/1, &number/1]).(depth)

  # Elixir 1.14 may put an underscore between a long number's sign and its digits.
  def to_text(code), do: code |> Macro.to_string() |> String.replace("-_", "-")

  def small_integer, do: :rand.uniform(41) - 21

  def any_integer do
    bits = Enum.random([8, 16, 25, 26, 31, 32, 49, 50, 51, 52, 53, 59, 62, 63])
    size = Enum.random([2 ** bits + small_integer(), :rand.uniform(2 ** bits)])
    Enum.random([small_integer(), size, -size])
  end

  def any_float do
    edges = [
      0.0,
      0.5,
      1.5,
      2.5,
      5.0e-324,
      1.0e-200,
      1.0e154,
      1.7e308,
      2 ** 51 / 1,
      2 ** 53 / 1,
      2 ** 63 / 1
    ]

    size = Enum.random([:rand.uniform() * 100, :rand.uniform(2000) / 200, Enum.random(edges)])
    size * Enum.random([1, -1])
  end

  def any_number, do: Enum.random([&any_integer/0, &any_float/0]).()

  defp quiet({name, meta, context}), do: {name, [generated: true] ++ meta, context}

  # Literals are kept from meeting, which the Erlang compiler would warn about.
  defp integer(0), do: Enum.random([@x, @x, @x, @k])

  defp integer(depth) do
    a = integer(depth - 1)
    b = Enum.random([integer(depth - 1), nonzero(any_integer()), nonzero(small_integer())])

    case :rand.uniform(10) do
      n when n <= 3 ->
        swap(Enum.random([:+, :-, :*, :*]), a, b)

      4 ->
        swap(Enum.random([:div, :rem]), a, b)

      5 ->
        remote(Integer, Enum.random([:mod, :floor_div]), [a, b])

      6 ->
        swap(Enum.random([:band, :bor, :bxor, :min, :max]), a, b)

      7 ->
        {Enum.random([:bsl, :bsr]), [], [a, Enum.random([small_integer(), {:rem, [], [@k, 70]}])]}

      8 ->
        Enum.random([
          {:-, [], [a]},
          {:abs, [], [a]},
          {:bnot, [], [a]},
          {:**, [], [a, :rand.uniform(3)]}
        ])

      9 ->
        {Enum.random([:round, :trunc, :floor, :ceil]), [], [number(depth - 1)]}

      10 ->
        branch(depth, a, b)
    end
  end

  defp number(0), do: integer(0)

  defp number(depth) do
    a = number(depth - 1)
    b = Enum.random([number(depth - 1), nonzero(small_integer()), nonzero(small_integer()) / 8])

    case :rand.uniform(10) do
      n when n <= 4 ->
        swap(Enum.random([:+, :-, :*, :/]), a, b)

      5 ->
        swap(Enum.random([:min, :max]), a, b)

      6 ->
        {Enum.random([:-, :abs]), [], [a]}

      7 ->
        remote(:math, Enum.random([:sin, :exp, :atan, :sqrt, :floor, :ceil]), [a])

      8 ->
        remote(Float, Enum.random([:round, :floor, :ceil]), [
          {:/, [], [a, 4]},
          :rand.uniform(6) - 1
        ])

      9 ->
        integer(depth - 1)

      10 ->
        branch(depth, a, b)
    end
  end

  defp branch(depth, a, b) do
    test =
      swap(
        Enum.random([:<, :<=, :==, :!=, :===]),
        number(depth - 1),
        Enum.random([@k, small_integer()])
      )

    quote do: if(unquote(test), do: unquote(a), else: unquote(b))
  end

  defp nonzero(0), do: 7
  defp nonzero(n), do: n

  defp swap(operator, a, b), do: {operator, [], Enum.shuffle([a, b])}
  defp remote(module, name, args), do: {{:., [], [module, name]}, [], args}
end
