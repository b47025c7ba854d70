defmodule Pelemay.Fuzz.LambdasTest do
  # `make fuzz` runs this for longer, and `mix test --seed` repeats it.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.RandomCode

  @moduletag timeout: :infinity

  defp rounds, do: String.to_integer(System.get_env("PELEMAY_FUZZ_ROUNDS", "100"))

  test "random lambdas give Elixir's bits, and most inputs that have an answer run natively" do
    kinds = [&RandomCode.small_integer/0, &RandomCode.any_integer/0, &RandomCode.any_float/0]

    inputs = fn ->
      for element <- [(&RandomCode.any_number/0) | kinds],
          k <- [Enum.random(kinds).(), 3],
          do: {element, k}
    end

    assert_mostly_native(for _ <- 1..rounds(), do: try_functions(1, inputs))
  end

  # These lambdas need only the two kernels that are guessed, so they take a fifth of the time.
  test "many more random lambdas give Elixir's bits on just small integers and just floats" do
    inputs = fn ->
      for one <- [&RandomCode.small_integer/0, &RandomCode.any_float/0], do: {one, one.()}
    end

    assert_mostly_native(for _ <- 1..div(rounds(), 2), do: try_functions(10, inputs))
  end

  defp assert_mostly_native(tallies) do
    [native, all] = tallies |> Enum.concat() |> Enum.zip_with(&Enum.sum/1)
    assert native > 0.7 * all
  end

  defp try_functions(count, inputs) do
    functions = for n <- 1..count, do: {:"run#{n}", RandomCode.function(:"run#{n}")}

    {twins, _warnings} =
      with_io(:stderr, fn -> compile({:__block__, [], Keyword.values(functions)}) end)

    tallies =
      for {name, code} <- functions, {element, k} <- inputs.() do
        try do
          try_inputs(twins, name, for(_ <- 1..24, do: element.()), k)
        rescue
          error in ExUnit.AssertionError -> flunk("#{Macro.to_string(code)}\n#{error.message}")
        end
      end

    unload(twins)
    tallies
  end

  # One element that is handed back would hide all the others, so each is tried alone first.
  defp try_inputs(twins, name, elements, k) do
    paths = for x <- elements, do: {x, assert_same(twins, name, [[x], k])}
    natives = for {x, :native} <- paths, do: x
    assert_same(twins, name, [natives, k])
    [length(natives), Enum.count(elements, &has_answer?(twins, name, [[&1], k]))]
  end

  defp has_answer?(twins, name, args) do
    apply(twins.plain, name, args) && true
  rescue
    _ -> false
  end
end
