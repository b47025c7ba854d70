defmodule Pelemay.Packed.VectorsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins
  alias Pelemay.Array

  defp assert_vectorised(twins, function, args) do
    assert_native_twice(twins, function, args)

    assert Pelemay.explain(twins.native) =~
             ~r"#{function}/\d runs natively[^/]*(\n  .*)*with vector loops"
  end

  test "every length gives the same bits" do
    twins =
      twins(
        do:
          def(run(data, k),
            do: for(<<a, b::signed <- data>>, into: <<>>, do: <<div(a * k + b, 3)::16>>)
          )
      )

    for n <- Enum.concat(14..40, [255, 32_769, 32_771, 70_001]),
        k <- [3, -40_000, 2 ** 40],
        do: assert_vectorised(twins, :run, [:rand.bytes(n), k])
  end

  test "an element that a vector cannot take runs alone, or raises" do
    twins =
      twins do
        def run(data) do
          for <<x::little-float-64 <- data>>, into: <<>> do
            <<if(x > 0, do: round(x), else: div(100, trunc(x) + 7))::little-64>>
          end
        end
      end

    data = fn odd ->
      for x <- List.insert_at(Enum.to_list(-5..3000), 2000, odd),
          into: "",
          do: <<x::little-float-64>>
    end

    for odd <- [1.5, 3.0e9, 1.0e19], do: assert_vectorised(twins, :run, [data.(odd)])
    assert_handed_back(twins, :run, [data.(-7)])
  end

  test "zips, indexes and several types of array" do
    twins =
      twins do
        def run(a, b, type) do
          a
          |> Enum.zip(b)
          |> Enum.with_index(5)
          |> Enum.map(fn {{x, y}, i} -> max(x, y) + rem(i, 9) end)
          |> Enum.into(Pelemay.Array.new(type))
        end
      end

    array = fn n, type -> Array.from_list(for(_ <- 1..n, do: :rand.uniform(100)), type) end

    for type <- [:u8, :f32],
        {n, m} <- [{500, 700}, {20_000, 19_000}],
        do: assert_vectorised(twins, :run, [array.(n, :s16), array.(m, :u8), type])

    assert_handed_back(twins, :run, [
      array.(999, :s16),
      Array.from_list(List.duplicate(1, 900) ++ [255, 255], :u8),
      :u8
    ])
  end
end
