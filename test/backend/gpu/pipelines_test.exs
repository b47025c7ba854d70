defmodule Pelemay.Backend.Gpu.PipelinesTest do
  use ExUnit.Case

  import Pelemay.Test.Twins

  alias Pelemay.Array

  @moduletag :device
  @moduletag skip: no_device()

  defp floats(count), do: for(i <- 1..count, do: :math.sin(i) * 1000)

  test "maps, with mixed numbers, atoms and tuples in and out" do
    twins =
      twins backend: device() do
        def scale(xs, k), do: xs |> Enum.map(&(&1 * k + 0.1)) |> Enum.map(&(&1 / 3))
        def keep(xs), do: Enum.map(xs, &if(&1 > 2, do: &1 * 2, else: :small))

        def turn(points, {c, s}),
          do: Enum.map(points, fn {x, y} -> {x * c - y * s, {y, y > x}} end)

        def cents(xs),
          do: Enum.map(xs, &(Float.round(&1, 2) + :math.fmod(&1, 7) + :math.sqrt(abs(&1))))
      end

    assert_on_device(twins, :scale, [floats(5000), 0.7])
    assert_on_device(twins, :scale, [100..-4000//-3, 3])
    assert_on_device(twins, :keep, [[1, 2.5, 3, -0.0, 2 ** 40]])
    assert_on_device(twins, :turn, [Enum.zip(floats(300), 1..300), {0.6, 0.8}])
    assert_on_device(twins, :cents, [floats(2000)])
  end

  test "integers widen to 64 bits, and go to the CPU past that" do
    twins =
      twins([backend: device()],
        do: def(run(xs, k), do: Enum.map(xs, &(div(&1 * k, 7) + rem(&1, -5))))
      )

    assert_on_device(twins, :run, [-3000..3000, 1_000_003])
    assert_on_device(twins, :run, [-3000..3000, 2 ** 49])
    assert_on_device(twins, :run, [[-(2 ** 63), 2 ** 63 - 1], 1])
    assert_left_device(twins, :run, [[1, 2 ** 62], 4], "more than 64 bits")
  end

  test "an error on any element is Elixir's own" do
    twins =
      twins([backend: device()],
        do: def(run(xs), do: Enum.map(xs, &(1 / (&1 - 77_777) * 1.0e300)))
      )

    assert_on_device(twins, :run, [1..77_776])
    assert_left_device(twins, :run, [1..90_000], "raises on an element")
    assert_left_device(twins, :run, [[1, 77_777.000000001]], "raises on an element")
    assert_left_device(twins, :run, [[1, "two"]], "more than numbers")
    assert_left_device(twins, :run, [[1 | 2]], "improper")
    assert_left_device(twins, :run, [[]], "empty")
  end

  test "filters, zips and indexes" do
    twins =
      twins backend: device() do
        def odd(xs), do: for({x, i} <- Enum.with_index(xs, 1), rem(x, 2) == 1, do: {i, x * x})
        def blend(as, bs), do: Enum.zip_with(as, bs, &(&1 * 0.25 + &2))
        def late(as, bs), do: as |> Enum.filter(&(&1 > 3)) |> Enum.zip_with(bs, &(&1 + &2))
      end

    assert_on_device(twins, :odd, [Enum.to_list(7..9000)])
    assert_on_device(twins, :blend, [floats(100), Array.from_list(floats(100), :f32)])
    assert_on_device(twins, :blend, [floats(100), 1..70])
    assert_on_device(twins, :blend, [floats(70), 1..100])
    assert_left_device(twins, :late, [1..9, 1..9], "zips after a stage that drops")
  end

  test "sums of integers are of any size, and floats are added in order" do
    twins =
      twins backend: device() do
        def squares(xs), do: xs |> Enum.map(&(&1 * &1)) |> Enum.sum()

        def gains(xs),
          do: Enum.reduce(xs, 0, fn x, sum -> if x > 0, do: sum + x * 0.1, else: sum end)

        def odd(xs), do: Enum.count(xs, &(rem(&1, 2) != 0))
        def twice(xs), do: Enum.reduce(xs, 0, &(&2 + &1 + &1 * &1))
        def decay(xs), do: Enum.reduce(xs, 0, &(&2 * 0.5 + &1))

        def dropped(xs) do
          Enum.reduce(xs, 0.0, fn x, sum ->
            trial = sum + x * 1.4e306
            if x < 5, do: trial, else: sum + x * 0.5
          end)
        end
      end

    # The second trial overflows, and so raises, although it is not kept.
    refute ran_on_device?(twins, :dropped, [[4.0, 127.0]])

    assert_on_device(twins, :squares, [2_999_000_000..3_000_000_000])
    assert_on_device(twins, :squares, [floats(300_000)])
    assert_on_device(twins, :squares, [[2 ** 26 + 1, 2 ** 26, 0.5, 3]])
    assert_on_device(twins, :gains, [floats(1000)])
    assert_on_device(twins, :gains, [[-1.0]])
    assert_on_device(twins, :odd, [-500_001..500_000])
    assert_on_device(twins, :twice, [1..1000])
    assert_left_device(twins, :twice, [floats(10)], "must be added in order")
    assert_left_device(twins, :decay, [floats(10)], "depends on those before")
  end

  test "the first of equal extremes wins" do
    twins =
      twins backend: device() do
        def least(xs), do: Enum.min_by(xs, fn {_, x} -> rem(x, 101) end)

        def ends(xs, k),
          do: xs |> Enum.filter(&(&1 < k)) |> Enum.map(&(&1 * 1.0)) |> Enum.min_max()
      end

    assert_on_device(twins, :least, [Enum.zip(1..200_000, 50..200_049)])
    assert_on_device(twins, :ends, [floats(5000), 500])
    assert_on_device(twins, :ends, [List.duplicate(minus_zero(), 40) ++ [0.0], 1])
    assert_left_device(twins, :ends, [[1.0], 0], "no element")
  end

  test "binaries, with segments of every kind" do
    twins =
      twins backend: device() do
        def mix(bytes) do
          for <<a::signed-16, b::little-24, r::5, g::signed-6, _::5 <- bytes>>, into: <<>> do
            <<a + b::32, r::3, g::13, a / 7::float-16, b / 3::little-float-32, g::little-24>>
          end
        end

        def halves(bytes), do: for(<<x::float-16 <- bytes>>, do: x)
        def loud(bytes), do: for(<<1::1, x::7 <- bytes>>, x > 9, into: "", do: <<x, x>>)
      end

    assert_on_device(twins, :mix, [:rand.bytes(70_003)])

    assert_on_device(twins, :halves, [
      for(bits <- 0..0x7BFF, sign <- 0..1, into: <<>>, do: <<sign::1, bits::15>>)
    ])

    assert_left_device(
      twins,
      :halves,
      [<<0x3C00::16, 0x7C00::16>>],
      "NaN or infinite"
    )

    assert_on_device(twins, :loud, [binary_part(:rand.bytes(600_000), 3, 599_990)])
  end

  test "arrays, whose elements must fit" do
    twins =
      twins backend: device() do
        def run(array, k, type),
          do: array |> Enum.map(&(&1 * k)) |> Enum.into(Pelemay.Array.new(type))
      end

    bytes = Array.from_binary(:rand.bytes(1000), :u8)
    assert_on_device(twins, :run, [bytes, -128, :s16])
    assert_left_device(twins, :run, [bytes, -1000, :s16], "raises on an element")
    assert_on_device(twins, :run, [Array.from_list(floats(1000), :f64), 1.1, :f32])
    assert_left_device(twins, :run, [Array.from_list([1.0e38], :f64), 4.0, :f32], "raises")
  end

  test "helpers and loops for each element, also over pairs of elements" do
    twins =
      twins backend: device() do
        def steps(xs), do: Enum.map(xs, &collatz(&1, 0))
        def table(n), do: for(a <- 1..n, do: for(b <- 2..(n + 3)//2, b != a, do: gcd(a, b)))
        def pairs(as, bs), do: for(a <- as, b <- bs, do: a - b)
        def cross(as, bs), do: for(a <- as, b <- bs, reduce: 0, do: (sum -> sum + a / b))
        def triangle(n), do: for(a <- 1..n, do: for(b <- 1..a//1, do: a * b))

        def coprime(n),
          do: 1..n |> Enum.map(fn a -> Enum.count(1..a//1, &(gcd(a, &1) == 1)) end) |> Enum.sum()

        defp collatz(1, count), do: count
        defp collatz(n, count) when rem(n, 2) == 0, do: collatz(div(n, 2), count + 1)
        defp collatz(n, count), do: collatz(3 * n + 1, count + 1)

        defp gcd(a, 0), do: a
        defp gcd(a, b), do: gcd(b, rem(a, b))
      end

    assert_on_device(twins, :steps, [1..200_000])
    assert_on_device(twins, :table, [700])
    assert_on_device(twins, :pairs, [floats(600), Enum.to_list(1..500)])
    assert_on_device(twins, :cross, [floats(600), Enum.to_list(1..500)])
    assert_on_device(twins, :coprime, [400])
    assert_left_device(twins, :triangle, [5], "rows differ in length")
  end

  test "a function that a device rounds differently stays on the CPU, unless the maths is fast" do
    code = quote do: def(run(xs), do: Enum.map(xs, &:math.sin/1))
    exact = compile(code, backend: device())
    assert_left_device(exact, :run, [floats(9)], "a device rounds :math.sin differently")
    assert counts(exact.native).native_calls == 1
  end

  test "a range that Elixir sums by a formula is not walked" do
    twins = twins([backend: device()], do: def(run(xs, ys), do: {Enum.sum(xs), Enum.max(ys)}))
    refute ran_on_device?(twins, :run, [1..(10 ** 15), 1..(10 ** 15)])
  end
end
