defmodule Pelemay.Compiler.Opt.FastMath.ConcurrencyTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  test "products of matrices that run at once do not disturb each other" do
    twins =
      twins backend: :cpu, threads: 3, math: :fast do
        def run(rows, columns) do
          for row <- rows do
            for column <- columns, do: row |> Enum.zip_with(column, &(&1 * &2)) |> Enum.sum()
          end
        end
      end

    # Whole numbers, whose sums are the same in any order.
    matrix = fn -> for _ <- 1..220, do: for(_ <- 1..220, do: :rand.uniform(99) / 1) end

    multiply_often = fn _ ->
      {a, b} = {matrix.(), matrix.()}
      right = twins.plain.run(a, b)
      Enum.count(1..150, fn _ -> twins.native.run(a, b) != right end)
    end

    wrong = Task.async_stream(1..3, multiply_often, max_concurrency: 3, timeout: :infinity)
    assert Enum.to_list(wrong) == [ok: 0, ok: 0, ok: 0]
    assert Pelemay.explain(twins.native) =~ "have used OpenBLAS"
  end
end
