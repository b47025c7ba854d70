defmodule Pelemay.Compiler.Opt.VectorsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins
  alias Pelemay.Array

  # A vector loop needs a step of 1, ends within ±2^29, and more than a few elements.
  @scalar_ranges [40..1//-1, 1..500//2, (2 ** 29 - 40)..(2 ** 29 + 40), 7..7]

  test "every length gives the same bits" do
    twins =
      twins(
        do:
          def(run(data, k),
            do: for(<<a, b::signed <- data>>, into: <<>>, do: <<div(a * k + b, 3)::16>>)
          )
      )

    for k <- [3, -40_000, 2 ** 40] do
      for n <- 14..33, do: assert_native_twice(twins, :run, [:rand.bytes(n), k])

      for n <- Enum.concat(34..40, [255, 32_769, 32_771, 70_001]),
          do: assert_vectorised(twins, :run, [:rand.bytes(n), k])
    end
  end

  test "a range makes a binary or an array, whatever its ends and its step" do
    twins =
      twins do
        def ramp(range, k), do: for(i <- range, into: <<>>, do: <<i * k::32, i / 4::float-32>>)
        def grid(w, h), do: for(y <- 1..h, x <- 0..(w - 1), into: <<>>, do: <<bxor(x, y)>>)
        def levels(r), do: r |> Enum.map(&(1 / &1)) |> Enum.into(Pelemay.Array.new(:f64))

        def zipped(data, n),
          do: data |> Enum.zip_with(1..n, &(&1 * &2)) |> Enum.into(Pelemay.Array.new(:s32))
      end

    for range <- [1..70_001, -50..50], do: assert_vectorised(twins, :ramp, [range, 3])
    for range <- [5..4//1 | @scalar_ranges], do: assert_native_twice(twins, :ramp, [range, 3])
    for w <- [1, 8, 9], do: assert_native_twice(twins, :grid, [w, 20])
    assert_vectorised(twins, :grid, [300, 20])
    assert_vectorised(twins, :levels, [1..40_000])
    assert_handed_back(twins, :levels, [-30..30])
    bytes = Array.from_binary(:rand.bytes(500), :u8)
    for n <- [100, 500, 900], do: assert_native_twice(twins, :zipped, [bytes, n])
  end

  test "sums, counts and extremes over a range" do
    twins =
      twins do
        def either(range, k),
          do: range |> Enum.filter(&(rem(&1, 3) == 0 or &1 == k)) |> Enum.sum()

        def sum(range, k), do: range |> Enum.filter(&(rem(&1, 3) == 0 and k > 0)) |> Enum.sum()
        def count(range, k), do: Enum.count(range, &(div(k, &1) > 2))
        def cubes(range, k), do: Enum.reduce(range, k, &(&1 * &1 * &1 + &2))
        def inverses(range, k), do: Enum.reduce(range, k, &(&2 + 1 / &1))
        def most(range, k), do: range |> Enum.map(&bxor(&1 * 7, k)) |> Enum.max()
      end

    for function <- [:sum, :count, :cubes, :inverses, :most], k <- [50, 2 ** 40] do
      for range <- [1..90_001, -70..-1], do: assert_vectorised(twins, function, [range, k])
      for range <- @scalar_ranges, do: assert_native_twice(twins, function, [range, k])
    end

    for range <- [1..90_001, -70..-1 | @scalar_ranges],
        k <- [50, 2 ** 40],
        do: assert_native_twice(twins, :either, [range, k])

    for function <- [:count, :inverses], do: assert_handed_back(twins, function, [-99..99, 5])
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

    assert_vectorised(twins, :run, [data.(1.5)])
    for odd <- [3.0e9, 1.0e19], do: assert_native_twice(twins, :run, [data.(odd)])
    assert_handed_back(twins, :run, [data.(-7)])
  end

  test "a recursion over binaries that appends to its accumulator" do
    twins =
      twins do
        def mix(<<x::signed-16, a::binary>>, <<y, b::binary>>, acc),
          do: mix(a, b, <<acc::binary, div(x, y)::16>> <> <<y>>)

        def mix(a, b, acc), do: {a, b, acc}

        def fork(data, start) do
          shared = double(data, start)
          {double(data, shared), double(<<1>> <> data, shared), shared}
        end

        defp double(<<x, rest::binary>>, acc), do: double(rest, <<acc::bits, 2 * x>>)
        defp double(<<>>, acc), do: acc
      end

    divisors = &for(_ <- 1..&1, into: <<>>, do: <<:rand.uniform(255)>>)

    for acc <- ["", "head"] do
      assert_native_twice(twins, :mix, [:rand.bytes(41), divisors.(99), acc])

      for {n, m} <- [{70_001, 30_000}, {999, 900}],
          do: assert_vectorised(twins, :mix, [:rand.bytes(n), divisors.(m), acc])
    end

    assert_handed_back(twins, :mix, [:rand.bytes(999), divisors.(300) <> <<0::800>>, ""])

    for start <- ["", "head"], do: assert_vectorised(twins, :fork, [:rand.bytes(5000), start])
  end

  test "a gain that is too large for any sample still raises only for one that overflows" do
    twins =
      twins do
        def gain(data, k), do: for(<<x::signed-16 <- data>>, into: <<>>, do: <<round(x * k)::64>>)
        def volts(data, k), do: for(<<x <- data>>, into: <<>>, do: <<(x - 3) / k::float-32>>)
      end

    samples = &for(x <- &1, into: <<>>, do: <<x::16>>)
    [loud, quiet] = [samples.(-32_768..32_767//257), samples.(-99..99)]

    for data <- [loud, quiet] do
      for k <- [0.5, -16_383.9, 32_768.1], do: assert_vectorised(twins, :gain, [data, k])
      assert_native_twice(twins, :gain, [data, 1.0e9])
    end

    assert_handed_back(twins, :gain, [loud, 1.0e305])
    assert_vectorised(twins, :volts, [:binary.copy(<<9>>, 99), 1.0e-37])

    assert_handed_back(twins, :volts, [
      :binary.copy(<<9>>, 99) <> :binary.copy(<<255>>, 99),
      1.0e-37
    ])

    assert_handed_back(twins, :volts, [:binary.copy(<<3>>, 99), 0.0])
  end

  test "a sum that starts as an integer and becomes a float, beside a count" do
    twins =
      twins do
        def run(audio) do
          samples = for <<sample::little-signed-16 <- audio>>, do: sample / 32_768
          {samples |> Enum.map(&(&1 * &1)) |> Enum.sum(), length(samples)}
        end
      end

    assert_vectorised(twins, :run, [:rand.bytes(4000)])
  end

  test "each field of a pixel or a frame" do
    twins =
      twins do
        def run(data) do
          for <<a::signed, b::little-signed-16, c <- data>>,
            into: <<>>,
            do: <<a * 999 + b - c::32>>
        end

        def frames(data),
          do: for(<<a::16, b::little-16 <- data>>, into: <<>>, do: <<a - 3 * b::32>>)
      end

    for function <- [:run, :frames],
        n <- [64, 4003],
        do: assert_vectorised(twins, function, [:rand.bytes(n)])
  end

  test "parities and extremes of integers" do
    twins =
      twins do
        def parity(data, k),
          do: for(<<x::signed-64 <- data>>, reduce: k, do: (s -> bxor(s, x >>> 20)))

        def flags(data, k), do: for(<<x <- data>>, x > 250, reduce: k, do: (s -> s ||| x))

        def peak(data, k),
          do: for(<<x::signed-16 <- data>>, reduce: k + 1, do: (s -> max(abs(x), s)))

        def trough(data, k),
          do: for(<<x::signed-32 <- data>>, reduce: k + 1, do: (s -> if(x < s, do: x, else: s)))
      end

    # One byte must pass the filter of `flags`, or its profile has no path for the reduction.
    for function <- [:parity, :flags, :peak, :trough],
        n <- [200, 100_003],
        k <- [0, -(2 ** 55), 2 ** 55],
        do: assert_vectorised(twins, function, [<<255>> <> :rand.bytes(n - 1), k])
  end

  test "floats are added in their order, and an overflow on the way raises" do
    twins =
      twins do
        def power(<<x::float, rest::binary>>, sum), do: power(rest, sum + x * x)
        def power(<<>>, sum), do: sum
        def highs(data, k), do: for(<<x::float <- data>>, x > 50, reduce: k, do: (s -> s + x))
        def twice(data, k), do: for(<<x::float <- data>>, reduce: k, do: (s -> s + x + x / 3))
      end

    pack = &for(x <- &1, into: <<>>, do: <<x::float>>)
    floats = for _ <- 1..20_000, do: :rand.normal() * 10 ** :rand.uniform(9)

    for function <- [:power, :highs],
        k <- [0.1, 7],
        do: assert_vectorised(twins, function, [pack.(floats), k])

    assert_native_twice(twins, :twice, [pack.(floats), 0.1])
    assert_native_twice(twins, :highs, [pack.(1..40), minus_zero()])
    assert_handed_back(twins, :power, [pack.(floats ++ [1.0e200] ++ floats), 0.1])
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
