defmodule Pelemay.Fuzz.LambdasTest do
  # `make fuzz` runs this for longer, and `mix test --seed` repeats it.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.RandomCode

  @moduletag timeout: :infinity

  test "random lambdas give Elixir's bits, and most inputs that have an answer run natively" do
    rounds = String.to_integer(System.get_env("PELEMAY_FUZZ_ROUNDS", "100"))
    paths = Enum.flat_map(1..rounds, fn _ -> try_function(RandomCode.function(:run)) end)
    assert Enum.count(paths, &(&1 == :native)) > 0.7 * length(paths)
  end

  defp try_function(code) do
    {twins, _warnings} = with_io(:stderr, fn -> compile(code) end)
    kinds = [&RandomCode.small_integer/0, &RandomCode.any_integer/0, &RandomCode.any_float/0]

    try do
      for element <- [(&RandomCode.any_number/0) | kinds], k <- [Enum.random(kinds).(), 3] do
        try_inputs(twins, for(_ <- 1..24, do: element.()), k)
      end
      |> Enum.concat()
    rescue
      error in ExUnit.AssertionError -> flunk("#{Macro.to_string(code)}\n#{error.message}")
    end
  end

  # One element that is handed back would hide all the others, so each is tried alone first.
  defp try_inputs(twins, elements, k) do
    paths = for x <- elements, do: {x, assert_same(twins, :run, [[x], k])}
    assert_same(twins, :run, [for({x, :native} <- paths, do: x), k])
    for {x, path} <- paths, has_answer?(twins, [[x], k]), do: path
  end

  defp has_answer?(twins, args) do
    apply(twins.plain, :run, args) && true
  rescue
    _ -> false
  end
end
