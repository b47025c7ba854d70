defmodule Pelemay.Compiler.Lower.SourcesTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  for {terms, said} <- [{"inline", "terms read inline"}, {"enif", "terms read through enif_*"}] do
    describe "with #{terms} terms" do
      setup do
        System.put_env("PELEMAY_TERMS", unquote(terms))
        on_exit(fn -> System.delete_env("PELEMAY_TERMS") end)

        twins =
          twins do
            def triple(source), do: Enum.map(source, &(&1 * 3))
            def same(source), do: Enum.map(source, & &1)
            def literal, do: Enum.map([1, 2.5, -3, 4_611_686_018_427_387_904, nil], & &1)
          end

        assert Pelemay.explain(twins.native) =~ unquote(said)
        %{twins: twins}
      end

      test "lists of every length around a vector, a block and a chunk", %{twins: twins} do
        for n <- Enum.concat([0..41, 1023..1025, [4097, 50_000], 163_839..163_841, [400_000]]) do
          assert_native(twins, :triple, [Enum.to_list(1..n//1)])
          assert_native(twins, :triple, [Enum.map(1..n//1, &(&1 / 7))])
        end
      end

      test "long lists whose kinds change late, or all the time", %{twins: twins} do
        integers = Enum.to_list(1..200_000)
        assert_native(twins, :same, [integers ++ [1.5, true, 2 ** 60]])

        assert_native(twins, :same, [
          Enum.map(integers, &Enum.random([&1, &1 / 2, nil, -(2 ** 61)]))
        ])

        assert_native(twins, :literal, [])
      end

      test "cells that are scattered, or in falling order", %{twins: twins} do
        assert_native(twins, :triple, [Enum.shuffle(1..5000) |> Enum.sort()])
        assert_native(twins, :triple, [Enum.reduce(1..5000, [], &[&1 | &2])])

        assert_native(twins, :triple, [
          Enum.reduce(1..5000, [], &hd([[&1 | &2], List.duplicate(0, rem(&1, 7))]))
        ])
      end

      test "an odd element at any place goes to the program, and an odd tail to Enum", %{
        twins: twins
      } do
        for numbers <- [Enum.to_list(1..1100), Enum.map(1..1100, &(&1 / 2))],
            at <- [0, 16, 23, 24, 1024, 1100] do
          for odd <- ["1", {1}, [], [1], %{}, 2 ** 128, self()] do
            path = assert_same(twins, :same, [List.insert_at(numbers, at, odd)])
            assert path == if(unquote(terms) == "inline", do: :native, else: :handed_back)
            assert_handed_back(twins, :triple, [List.insert_at(numbers, at, odd)])
          end

          assert_handed_back(twins, :same, [Enum.take(numbers, at + 1) ++ :tail])
        end
      end

      test "ranges of any step", %{twins: twins} do
        top = 2 ** 63 - 1

        for range <-
              [1..0//1, 0..1//-1, 5..5, 1..10_000//3, 10_000..-10_000//-7, 1..200_000] ++
                [
                  (top - 20)..top,
                  (-top - 1)..top//2 ** 62,
                  top..-top//-top,
                  0..(2 ** 51)//2 ** 38 + 1
                ] do
          assert_native(twins, :same, [range])
        end

        assert_handed_back(twins, :same, [top..(top + 2)])
      end

      test "other enumerables, and what is none, are left to Enum", %{twins: twins} do
        for source <- [MapSet.new([1, 2]), Stream.map(1..3, & &1), {1, 3, 1}, nil, "ab"] do
          assert_handed_back(twins, :same, [source])
        end
      end
    end
  end
end
