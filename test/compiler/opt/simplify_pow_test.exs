defmodule Pelemay.Compiler.Opt.SimplifyPowTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  test "every power of plus or minus a power of two has libm's bits" do
    for {base, limit} <- [
          {2, 1023},
          {-2, 1023},
          {0.5, 1023},
          {-0.125, 341},
          {1024, 102},
          {1, 9},
          {-1, 9}
        ] do
      body =
        quote do
          def in_blocks(list), do: Enum.map(list, &:math.pow(unquote(base), &1))
          def in_a_program(list), do: Enum.reduce(list, [], &[:math.pow(unquote(base), &1) | &2])
        end

      twins = compile(body)
      whole = Enum.to_list(-limit..limit)
      # These give a subnormal or zero, or for a base of 1 or -1 have no parity to lose.
      tiny =
        for by <- [1, 20, 52, 2 ** 53, 2 ** 60],
            do: if(abs(base) > 1, do: -limit - by, else: limit + by)

      fractions = if base > 0, do: [0.5, -3.25, 1.0e-300], else: []

      for function <- [:in_blocks, :in_a_program] do
        for list <- [whole, Enum.map(whole, &(&1 / 1)) ++ fractions ++ [minus_zero()], tiny],
            do: assert_native_twice(twins, function, [list])

        if base < 0, do: assert_handed_back(twins, function, [[2.0, 0.5]])
        if abs(base) != 1, do: assert_handed_back(twins, function, [[1, 2000, -2000]])
      end
    end
  end
end
