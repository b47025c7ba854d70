defmodule Pelemay.Compiler.Specialise.FloatsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @fractions for i <- 1..700, do: i / 701

  test "each step rounds once, in the order written" do
    twins =
      twins do
        def multiply_add(list), do: list |> Enum.map(&(&1 * 0.1)) |> Enum.map(&(&1 + 0.7))
        def absorb(list), do: Enum.map(list, &(&1 + 1.0e16 - 1.0e16))
        def tenth(list), do: Enum.map(list, &(&1 / 10))
        def squared(list), do: Enum.map(list, &(&1 ** 2))
        def half_power(list), do: Enum.map(list, &:math.pow(&1, 0.5))
      end

    floats = for(_ <- 1..20_000, do: :rand.uniform() * 100) ++ [5.0e-324, 2.2250738585072014e-308]

    for function <- [:multiply_add, :absorb, :tenth, :squared, :half_power] do
      assert_native(twins, function, [floats])
    end
  end

  test "a square, and a power of -1, is libm's wherever it is written" do
    twins =
      twins do
        def squares(list), do: Enum.map(list, &:math.pow(&1, 2))
        def pairs(list), do: Enum.map(list, &{&1 ** 2.0, &1})
        def signs(list), do: Enum.map(list, &:math.pow(-1, &1))
        def signed(list), do: Enum.map(list, &{:math.pow(-1.0, &1), &1})
      end

    floats = for _ <- 1..100_000, do: (:rand.uniform() - 0.5) * 2 ** Enum.random(-540..510)
    edges = for power <- -130..130, x <- [1, 1 - 2 ** -53, 1 + 2 ** -52], do: x * 2.0 ** power
    assert Enum.any?(floats, &(:math.pow(&1, 2) != &1 * &1))

    for function <- [:squares, :pairs] do
      assert_native_twice(twins, function, [[0, 3, 0.0, minus_zero()] ++ edges ++ floats])
      assert_handed_back(twins, function, [[1.0, 1.0e155]])
    end

    for function <- [:signs, :signed] do
      whole = [minus_zero(), 2 ** 53 - 1, 2 ** 53 + 1, 1.0e300, -3.0 | Enum.to_list(-20..20)]
      assert_native_twice(twins, function, [whole])
      assert_handed_back(twins, function, [[1, 2.5]])
    end
  end

  test "a zero that the VM may leave out of a sum does not change the sign of the answer" do
    twins =
      twins do
        def literal(list), do: Enum.map(list, &(&1 * 17 + 0))
        def computed(list), do: Enum.map(list, &(trunc(&1) + 17 * &1))
        def folded(list), do: Enum.reduce(list, 0, &(&2 + &1 * &1 * &1))
        def summed(list), do: list |> Enum.filter(&(&1 < 9)) |> Enum.map(&(&1 * 3)) |> Enum.sum()
      end

    for function <- [:literal, :computed, :folded] do
      assert_same(twins, function, [[minus_zero()]])
      assert_native(twins, function, [[0.0, -0.5, 3]])
    end

    assert_native(twins, :summed, [[minus_zero()]])
  end

  test "a step that is not finite raises, even if a later one would hide it" do
    twins =
      twins do
        def inverse_square(list), do: Enum.map(list, &(1.0 / (&1 * &1)))
        def capped(list), do: list |> Enum.map(&(&1 * &1)) |> Enum.map(&min(&1, 1.0))
        def compared(list), do: Enum.map(list, &(&1 * &1 > 4.0))
        def dropped(list), do: list |> Enum.map(&(&1 * &1)) |> Enum.map(fn _ -> 1 end)
        def passed(list), do: Enum.map(list, &:math.atan(&1 * &1))
      end

    for function <- [:inverse_square, :capped, :compared, :dropped, :passed] do
      assert_native(twins, function, [@fractions])
      assert_handed_back(twins, function, [@fractions ++ [1.0e200]])
    end
  end

  test "every function of :math gives the VM's bits, and raises outside its domain" do
    for {name, arity} <- :math.module_info(:exports), name != :module_info do
      args = Enum.take([quote(do: x), 0.3], arity)
      call = quote do: :math.unquote(name)(unquote_splicing(args))

      twins =
        compile(
          quote(do: def(run(list), do: Enum.map(list, fn x -> if x, do: unquote(call) end)))
        )

      inputs = if name == :acosh, do: Enum.map(@fractions, &(&1 + 1)), else: @fractions
      assert_native(twins, :run, [inputs ++ [if(name == :atanh, do: 0, else: 1)]])
      for odd <- [0, -1, 2.0, 1000, 1.0e22, nil], do: assert_same(twins, :run, [[odd]])
    end
  end

  test "rounding to an integer" do
    twins =
      twins do
        def round_all(list), do: Enum.map(list, &round/1)
        def trunc_all(list), do: Enum.map(list, &trunc/1)
        def floor_all(list), do: Enum.map(list, &floor/1)
        def ceil_all(list), do: Enum.map(list, &ceil/1)
      end

    awkward = [0.49999999999999994, -5.0e-324, (2 ** 52 + 1) / 1, 2 ** 62 / 1, 2 ** 53 + 1]

    for function <- [:round_all, :trunc_all, :floor_all, :ceil_all] do
      assert_native(twins, function, [for(i <- -20..20, do: i / 4) ++ awkward])
      assert_handed_back(twins, function, [[1.0e300]])
    end
  end

  test "rounding to decimal places uses the float's exact value" do
    twins =
      twins do
        def round_to(list, places), do: Enum.map(list, &Float.round(&1, places))
        def floor_to(list, places), do: Enum.map(list, &Float.floor(&1, places))
        def ceil_to(list, places), do: Enum.map(list, &Float.ceil(&1, places))
      end

    near_ties = for i <- -400..400, i != 0, do: i / 200

    floats =
      near_ties ++ [2.675, 1.0e-300, -1.0e-20, 0.0] ++ for(_ <- 1..300, do: :rand.normal() / 2)

    for function <- [:round_to, :floor_to, :ceil_to] do
      for places <- 0..15, do: assert_native(twins, function, [floats, places])

      for places <- [0, 4],
          x <- [minus_zero(), 1.0e300],
          do: assert_same(twins, function, [[x], places])

      for args <- [[[1.5], 16], [[1.5], -1], [[1], 2]],
          do: assert_handed_back(twins, function, args)
    end
  end

  test "a zero has the sign that this VM gives it" do
    lambdas =
      quote do
        [
          &(-&1),
          &(+&1),
          &(0 - &1),
          &(&1 + 0),
          &(&1 - 0),
          &(&1 * 0),
          &(&1 * -0.0),
          &(-(&1 * 2.0)),
          &abs/1,
          &max(&1, 0.0),
          &min(0.0, &1),
          &(&1 === 0.0),
          &:math.atan2(&1, -1.0),
          &Float.round(&1 - 0.001, 1)
        ]
      end

    for lambda <- lambdas do
      twins = compile(quote(do: def(run(list), do: Enum.map(list, unquote(lambda)))))
      assert_native(twins, :run, [[1.5, -2.5]])
      for zero <- [0, 0.0, minus_zero()], do: assert_same(twins, :run, [[zero]])
    end
  end

  test "a zero whose sign cannot reach the result stays native" do
    twins = twins(do: def(bell(list), do: Enum.map(list, &:math.exp(-&1 * &1))))
    assert_native(twins, :bell, [[0.0, minus_zero(), 1.0]])
  end

  test "integers and floats keep their own types, and compare exactly" do
    twins =
      twins do
        def double(list), do: Enum.map(list, &(&1 * 2))
        def at_most(list), do: Enum.map(list, &min(&1, 3.0))
        def above(list, limit), do: Enum.map(list, &(&1 > limit))
        def equal(list), do: Enum.map(list, &(&1 == 1))
        def identical(list), do: Enum.map(list, &(&1 === 1))
      end

    mixed = Enum.flat_map(1..1500, &[&1, &1 / 1])

    for list <- [mixed, Enum.to_list(1..3000) ++ [1.0]] do
      for function <- [:double, :at_most, :equal, :identical],
          do: assert_native(twins, function, [list])
    end

    assert_native(twins, :above, [[2 ** 53 + 9, 2.5], 2 ** 53 / 1])
    assert_handed_back(twins, :above, [[2 ** 53 + 1], 2 ** 53 / 1])
  end
end
