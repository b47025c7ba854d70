defmodule Pelemay.Test.RandomFunctions do
  @moduledoc """
  This module makes random helpers with clauses and bounded recursion, as steps in the manner of
  `Pelemay.Test.RandomPipeline`. A step's code is followed by its definitions.
  """

  alias Pelemay.Test.{RandomCode, RandomPipeline}

  def generate do
    steps = for index <- 1..:rand.uniform(2), do: {:number, :number, step("f#{index}")}

    steps ++
      [{:number, :answer, Enum.random(["Enum.to_list()", "Enum.sum()", "Enum.find(&(&1 > k))"])}]
  end

  defdelegate input(steps), to: RandomPipeline

  # The value is bounded, or a square at every level would outgrow the machine.
  defp formula do
    code = RandomCode.to_text(RandomCode.expression(:rand.uniform(2)))
    "(_ = {x, k}; with(y when y > #{2 ** 100} or y < -#{2 ** 100} <- (#{code}), do: 7))"
  end

  defp guard,
    do:
      Enum.random(["x > k", "is_float(x)", "rem(x, 2) == 0", "x * x > 50 or x == k", "x in -3..3"])

  defp simple,
    do:
      Enum.random([
        "x - k",
        "x + 3",
        "k - x",
        "x * 0.5 + k",
        "bxor(x, 5)",
        "x * 3 + 1 &&& 0xFFFFFFFFFFFFFFFF",
        formula()
      ])

  defp bit_step do
    shifted = "x #{Enum.random(~w(>>> <<<))} #{Enum.random([1, 1, 3])}"
    mask = Enum.random([0xA001, 0x80000001, 5, -2])

    Enum.random([
      shifted,
      "bxor(#{shifted}, #{mask})",
      "bxor(x, #{shifted}) &&& #{mask}",
      "#{shifted} ||| 1",
      "bxor(#{shifted}, k)"
    ])
  end

  defp step(f) do
    Enum.random([
      """
      Enum.map(&#{f}(trunc(&1), trunc(k), #{Enum.random([5, 8])}))
      defp #{f}(x, _k, 0), do: x
      defp #{f}(x, k, n) when #{Enum.random(["(x &&& 1) == 1", "(x &&& 128) > 0", "(bxor(x, k) &&& 4) != 0", "(x &&& 3) == 0"])}, do: #{f}(#{bit_step()}, k, n - 1)
      defp #{f}(x, k, n), do: #{f}(#{bit_step()}, k, n - 1)
      """,
      """
      Enum.map(&#{f}(&1, k, #{Enum.random(["9", "40", "rem(abs(trunc(&1)), 30)"])}))
      defp #{f}(x, _k, 0), do: x
      defp #{f}(x, k, n) when #{guard()}, do: #{Enum.random(["n + k", "#{f}(#{simple()}, k, n - 1)"])}
      defp #{f}(x, k, n), do: #{f}(#{simple()}, #{Enum.random(["k", "k", "x"])}, n - 1)
      """,
      """
      Enum.map(&#{f}(&1, k, #{Enum.random(["3", "12", "trunc(&1)"])}))
      defp #{f}(x, k, n) when n <= 0 or #{Enum.random(["n == 5", guard()])}, do: #{Enum.random(["x", "x + n * k"])}
      defp #{f}(x, k, n), do: #{f}(#{Enum.random([simple(), "x + rem(n, 7)"])}, k, #{Enum.random(["div(n, 10)", "div(n, 3)", "n >>> 4"])})
      """,
      """
      Enum.map(&#{f}({&1, k}, 4))
      defp #{f}({x, k}, 0), do: #{formula()}
      defp #{f}({x, k}, n) when #{guard()}, do: #{f}_too(#{simple()}, k, n - 1)
      defp #{f}({x, k}, n), do: max(#{f}({k, x}, n - 1), #{f}({#{simple()}, k}, div(n, 2)))
      defp #{f}_too(x, k, n), do: with({:ok, k} <- #{f}_check(#{f}({x, k}, n), k), do: #{formula()})
      defp #{f}_check(x, k) when #{guard()}, do: {:ok, k}
      defp #{f}_check(x, _k), do: x
      """,
      """
      Enum.to_list() |> #{f}(k)
      defp #{f}([], _k), do: #{Enum.random(["[]", "[]", "[0]"])}
      defp #{f}([x, k | rest], _) when #{guard()}, do: #{Enum.random(["[k | #{f}(rest, x)]", "#{f}(rest, k)", "#{f}(rest, k) ++ [x]"])}
      defp #{f}([x | rest], k), do: [#{formula()} | #{f}(rest, k)]
      """,
      """
      Enum.to_list() |> #{f}(k, fn x, k -> #{formula()} end) |> elem(0)
      defp #{f}([], k, _fun), do: {[], k}
      defp #{f}([x | rest], k, fun) do
        {done, k} = #{f}(rest, k, fun)
        if #{guard()}, do: {[fun.(x, k) | done], k}, else: {[x | done], fun.(k, x)}
      end
      """
    ])
  end
end
