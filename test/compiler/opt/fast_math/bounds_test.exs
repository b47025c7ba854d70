defmodule Pelemay.Compiler.Opt.FastMath.BoundsTest do
  # The bounds of docs/fast-maths.md.
  use ExUnit.Case

  import Pelemay.Test.Twins

  alias Pelemay.Array

  # Each function's domain, and its bound in ULP on the CPU and on a device.
  @functions [
    sin: {-1.0e4, 1.0e4, 4, 5},
    cos: {-1.0e4, 1.0e4, 4, 5},
    tan: {-1.0e4, 1.0e4, 4, 6},
    log: {0.001, 1.0e4, 4, 4},
    exp: {-700, 700, 2, 4},
    log2: {0.001, 1.0e4, 2, 4},
    log10: {0.001, 1.0e4, 3, 5},
    asin: {-1, 1, 2, 5},
    acos: {-1, 1, 2, 5},
    atan: {-50, 50, 2, 6},
    sinh: {-50, 50, 3, 6},
    cosh: {-50, 50, 3, 6},
    tanh: {-5, 5, 3, 7},
    asinh: {-50, 50, 3, 6},
    acosh: {1, 50, 3, 6},
    atanh: {-0.99, 0.99, 3, 7},
    erf: {-5, 5, 2, 17},
    erfc: {-5, 20, 7, 21},
    atan2: {-50, 50, 2, 7},
    pow: {0.001, 50, 2, 17}
  ]

  defp ulps(a, b) do
    [<<x::signed-64>>, <<y::signed-64>>] = [<<a::float>>, <<b::float>>]
    abs(x - y)
  end

  defp between(low, high, count), do: for(_ <- 1..count, do: low + (high - low) * :rand.uniform())

  # One kernel has them all, since a device takes a while to compile each.
  defp all_functions(backend) do
    clauses =
      for {{name, _}, number} <- Enum.with_index(@functions) do
        args = if name in [:atan2, :pow], do: [quote(do: x), 1.7], else: [quote(do: x)]
        {:->, [], [[number], quote(do: :math.unquote(name)(unquote_splicing(args)))]}
      end

    code =
      quote do:
              def(run(xs, which), do: Enum.map(xs, fn x -> case(which, do: unquote(clauses)) end))

    compile(code, backend: backend, math: :fast)
  end

  defp worst_gaps(twins) do
    for {{name, {low, high, _, _}}, number} <- Enum.with_index(@functions) do
      [fast, exact] =
        for xs <- [between(low, high, 4000)],
            module <- [twins.native, twins.plain],
            do: module.run(xs, number)

      {name, Enum.max(Enum.zip_with(fast, exact, &ulps/2))}
    end
  end

  test "each function of :math is within its bound on the CPU" do
    twins = all_functions(:cpu)
    gaps = worst_gaps(twins)
    for {name, gap} <- gaps, do: assert(gap <= elem(@functions[name], 2), "#{name}: #{gap}")
    assert counts(twins.native) == %{native_calls: length(@functions), handed_back: 0}
    assert gaps[:sin] > 0 == (Pelemay.explain(twins.native) =~ "with SLEEF")
  end

  @tag :device
  @tag skip: no_device()
  test "and on a device" do
    twins = all_functions(device())

    for {name, gap} <- worst_gaps(twins),
        do: assert(gap <= elem(@functions[name], 3), "#{name}: #{gap}")

    assert device_calls(twins.native) == length(@functions)
  end

  for backend <- [:cpu, device()] do
    @tag device: backend != :cpu, skip: backend != :cpu && no_device()
    test "a sum of floats is within its bound on #{backend}" do
      twins =
        twins backend: unquote(backend), math: :fast do
          def energy(xs), do: xs |> Enum.map(&(&1 * &1 * 0.5 + &1)) |> Enum.sum()

          def packed(bytes),
            do: for(<<x::native-float <- bytes>>, reduce: 0.0, do: (sum -> sum + x * x * 0.5 + x))
        end

      xs = between(-3, 1, 20_000)
      array = Array.from_list(xs, :f64)
      bound = 2 * (length(xs) + 3) * 2 ** -53 * Enum.sum(for x <- xs, do: x * x + abs(x))

      for _ <- 1..2, {function, input} <- [energy: xs, energy: array, packed: array.data] do
        assert_in_delta apply(twins.native, function, [input]), twins.plain.energy(xs), bound
        Pelemay.await(twins.native)
      end

      assert counts(twins.native) == %{native_calls: 6, handed_back: 0}
      assert device_calls(twins.native) == if(unquote(backend) == :cpu, do: 0, else: 6)
      assert_handed_back(twins, :packed, [:binary.copy(<<1.0e154::native-float>>, 100)])
    end
  end

  test "a binary's loop calls vector maths, and what is not finite still raises" do
    twins =
      twins backend: :cpu, math: :fast do
        def run(bytes),
          do: for(<<x::float <- bytes>>, into: <<>>, do: <<:math.log(x) + 0.5::float>>)
      end

    bytes = for x <- between(2, 100, 3000), into: <<>>, do: <<x::float>>
    for _ <- 1..2, do: {twins.native.run(bytes), Pelemay.await(twins.native)}

    [fast, exact] =
      for module <- [twins.native, twins.plain], do: for(<<x::float <- module.run(bytes)>>, do: x)

    gap = Enum.max(Enum.zip_with(fast, exact, &ulps/2))
    assert gap <= 5 and gap > 0 == (Pelemay.explain(twins.native) =~ "with SLEEF")
    assert_handed_back(twins, :run, [bytes <> <<0.0::float>> <> bytes])
  end

  test "integers and decimal rounding stay exact" do
    twins =
      twins backend: :cpu, math: :fast do
        def whole(xs), do: xs |> Enum.map(&(rem(&1 * &1 + 7, 1_000_003) * &1 - &1)) |> Enum.sum()
        def cents(xs), do: Enum.map(xs, &Float.round(&1, 2))
      end

    assert_native(twins, :whole, [30_000_000..30_100_000])
    assert_native(twins, :cents, [for(i <- 1..5000, do: i / 1000)])
  end
end
