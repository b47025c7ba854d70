defmodule Pelemay.Compiler.Opt.WideIntegersTest do
  use ExUnit.Case, async: true
  import Bitwise
  import Pelemay.Test.Twins

  @edges for bits <- [0, 31, 59, 63, 64, 100], near <- [-1, 0, 1], do: 2 ** bits + near

  test "masked arithmetic wraps, however wide the exact result would be" do
    twins =
      twins do
        def mix(list), do: Enum.map(list, &low(-(&1 * &1 * 0xFF51AFD7ED558CCD) - (&1 <<< 47)))
        def top(list), do: Enum.map(list, &((&1 * &1 * &1) >>> 20 &&& 0xFFFF))
        def ring(list), do: Enum.map(list, &Integer.mod(&1 * &1 * &1 - 9, 2 ** 64))

        def next(list),
          do: Enum.scan(list, &rem(bxor(&1, &2) * 6_364_136_223_846_793_005 * &2 + 1, 1 <<< 64))

        defp low(x), do: x &&& 0xFFFFFFFFFFFFFFFF
      end

    for function <- [:mix, :top, :ring] do
      assert_native_twice(twins, function, [@edges ++ Enum.map(@edges, &(-&1))])
      assert_handed_back(twins, function, [[1, 2.0]])
    end

    assert_native_twice(twins, :next, [@edges])
    assert_handed_back(twins, :next, [[3, -5]])
  end

  test "a value that is also used whole does not wrap" do
    twins =
      twins(do: def(run(list), do: Enum.map(list, fn x -> then(x * x, &{&1, &1 &&& 255}) end)))

    assert_native_twice(twins, :run, [[3, 2 ** 40 + 17]])
  end

  test "the bits of a CRC, from either end and from any start" do
    twins =
      twins do
        def reflected(data, crc),
          do: for(<<b <- data>>, reduce: crc, do: (c -> shift(bxor(c, b), 8)))

        defp shift(c, 0), do: c
        defp shift(c, n) when (c &&& 1) == 1, do: shift(bxor(c >>> 1, 0xEDB88320), n - 1)
        defp shift(c, n), do: shift(c >>> 1, n - 1)

        def forward(data, crc) do
          for <<byte <- data>>, reduce: crc do
            crc ->
              Enum.reduce(7..0//-1, crc, fn bit, crc ->
                top = bxor(crc >>> 15, byte >>> bit) &&& 1
                if top > 0, do: bxor(crc <<< 1, 0x1021), else: crc <<< 1
              end) &&& 0xFFFF
          end
        end
      end

    for function <- [:reflected, :forward],
        crc <- [0, 0xFFFF, 2 ** 32 - 1, 2 ** 32, 2 ** 50, -5],
        do: assert_native_twice(twins, function, [:rand.bytes(300), crc])

    assert bxor(twins.native.reflected("123456789", 0xFFFFFFFF), 0xFFFFFFFF) == 0xCBF43926
    assert twins.native.forward("123456789", 0xFFFF) == 0x29B1
  end

  test "a modular power uses 128 bits" do
    twins =
      twins do
        def power(_base, 0, _m), do: 1
        def power(base, e, m) when rem(e, 2) == 1, do: rem(base * power(base, e - 1, m), m)
        def power(base, e, m), do: power(rem(base * base, m), div(e, 2), m)
      end

    assert_native_twice(twins, :power, [7, 2 ** 70 + 12_345, 2 ** 61 - 1])
    assert_handed_back(twins, :power, [7, 2 ** 70, 2 ** 89 - 1])
  end

  test "they are compared, sorted, counted and made floats" do
    twins =
      twins do
        def order(list),
          do:
            list
            |> Enum.map(&(&1 + 1))
            |> then(&{Enum.sort([0.5 | &1]), Enum.frequencies(&1 ++ list)})

        def unit(list), do: Enum.map(list, &(&1 / 2 ** 64))
      end

    assert_native_twice(twins, :order, [@edges ++ Enum.map(@edges, &(-&1))])

    assert_native_twice(twins, :unit, [
      [2 ** 64 - 1, 2 ** 63 + 1024, 2 ** 63 + 1025, -(2 ** 64) + 3072]
    ])

    assert_handed_back(twins, :unit, [[2 ** 64 + 2049]])
  end
end
