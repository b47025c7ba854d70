defmodule Pelemay.Compiler.Lower.SegmentsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defp bytes(n), do: for(i <- 1..n//1, into: <<>>, do: <<i * 37 + div(i, 7)>>)

  defp at_bit(binary, offset),
    do: Pelemay.Bits.part(<<0::size(offset), binary::binary>>, offset, bit_size(binary))

  defp from_text(text), do: text |> Code.string_to_quoted!() |> compile()

  test "integers of every size, sign and byte order are read and written, at any bit" do
    for size <- [1, 3, 8, 12, 16, 24, 31, 40, 57, 63, 64, 100] do
      types =
        for sign <- ~w(signed unsigned), order <- ~w(big little), do: "#{sign}-#{order}-#{size}"

      pattern = types |> Enum.with_index(&"x#{&2}::#{&1}") |> Enum.join(", ")
      built = types |> Enum.with_index(&"x#{3 - &2} - 5::#{&1}") |> Enum.join(", ")

      twins =
        from_text("""
        def run(data), do: for(<<#{pattern}, tag::5 <- data>>, do: {x0, x1, x2, x3, <<tag::3, #{built}>>})
        """)

      assert_native_twice(twins, :run, [bytes(500)])
    end
  end

  test "a size may be a variable, or come from an earlier segment" do
    twins =
      twins do
        def frames(data),
          do: for(<<n::4, body::binary-size(n), crc::little-12 <- data>>, do: {body, crc})

        def repack(data, from, to),
          do: for(<<x::signed-size(from) <- data>>, into: <<>>, do: <<x::little-size(to)>>)

        def cut(data, n), do: for(<<part::binary-size(n) <- data>>, do: <<part::bits-size(9)>>)
      end

    assert_native_twice(twins, :frames, [bytes(900)])

    for from <- [1, 11, 64],
        to <- [0, 13, 64],
        do: assert_native_twice(twins, :repack, [bytes(90), from, to])

    assert_native_twice(twins, :cut, [bytes(90), 4])
    for size <- [-1, 65], do: assert_handed_back(twins, :repack, [bytes(90), 8, size])
    assert_handed_back(twins, :cut, [bytes(90), 1])
  end

  test "a generator skips what does not match, and leaves what is too short" do
    twins = twins(do: def(run(data, k), do: for(<<1, ^k, x::16 <- data>>, x > 2, do: x)))
    data = <<1, 7, 0, 9, 2, 7, 1, 1, 1, 7, 0, 1, 1, 7, 3, 3>>
    for tail <- ["", <<1, 7, 9>>], do: assert_native_twice(twins, :run, [data <> tail, 7])
    for odd <- [[1], <<data::binary, 1::3>>], do: assert_handed_back(twins, :run, [odd, 7])
  end

  test "the input may start at any byte, or if it is short at any bit" do
    twins =
      twins(do: def(run(data), do: for(<<x::little-32 <- data>>, into: "", do: <<x + 1::32>>)))

    for n <- [0, 5, 64, 65, 4001],
        offset <- [0, 3, 8, 40],
        do: assert_native_twice(twins, :run, [at_bit(bytes(n), offset)])

    assert_handed_back(twins, :run, [at_bit(bytes(200_000), 3)])
    assert Pelemay.explain(twins.native) =~ "over 128 KiB at an odd bit"
  end

  test "floats round as the VM rounds them, and it decides on those that are not finite" do
    for size <- [16, 32, 64] do
      twins =
        from_text("""
        def write(list), do: for(x <- list, into: <<>>, do: <<x::float-#{size}, x::little-float-#{size}>>)
        def read(data), do: for(<<x::float-#{size}, y::little-float-#{size} <- data>>, do: {x, y})
        """)

      ties = for bits <- [11, 24], over <- [0, 2 ** -30, 2 ** -50], do: 1 + 2 ** -bits + over
      numbers = [0, minus_zero(), -3, 2049, 65_504.0, 3.0e-6, 1.0e-45, 5.0e-324 | ties]
      assert_native_twice(twins, :write, [numbers])
      assert_native_twice(twins, :read, [twins.plain.write(numbers)])
      assert_handed_back(twins, :read, [twins.plain.write(numbers) <> :binary.copy(<<255>>, 16)])
      for odd <- [nil, 2 ** 54 + 2 ** 30 + 1], do: assert_handed_back(twins, :write, [[odd]])
      if size < 64, do: assert_handed_back(twins, :write, [[1.0e39]])
    end
  end

  test "binaries are elements, keys and accumulators" do
    twins =
      twins do
        def parse(lines) do
          lines
          |> Enum.map(fn
            "id:" <> <<id::binary-size(2), _::binary>> -> id
            <<>> -> "none"
            <<first, rest::binary>> when byte_size(rest) > 70 -> <<rest::binary, first>>
            other -> other
          end)
          |> then(
            &{Enum.sort(&1), Enum.frequencies(&1), Enum.reduce(&1, "", fn x, all -> all <> x end)}
          )
        end

        def twice(lines),
          do: Enum.map(lines, &then(&1 <> "-", fn stem -> {stem <> "a", stem <> "b", stem} end))

        def joined(lines, start), do: Enum.into(Enum.map(lines, &(&1 <> ",")), start)
      end

    lines = ["id:42 x", "", bytes(100), "none", "id:4", "42", :binary.copy("long", 9000)]
    for function <- [:parse, :twice], do: assert_native_twice(twins, function, [lines])
    for start <- ["", "head"], do: assert_native_twice(twins, :joined, [lines, start])
    assert_handed_back(twins, :twice, [[<<1::3>>]])
    assert_handed_back(twins, :joined, [lines, bytes(70_000)])
  end

  test "the functions of :binary and Kernel" do
    twins =
      twins do
        def pick(places, data),
          do:
            Enum.map(places, &{:binary.at(data, &1), binary_part(data, &1, -1), byte_size(data)})

        def swap(data),
          do: data |> :binary.bin_to_list() |> Enum.map(&(&1 * 2)) |> :binary.list_to_bin()

        def guarded(list), do: Enum.filter(list, &match?(x when binary_part(x, 1, 1) == "b", &1))
      end

    assert_native_twice(twins, :pick, [[1, 99], bytes(100)])
    for place <- [0, 100, 1.0], do: assert_handed_back(twins, :pick, [[place], bytes(100)])
    assert_native_twice(twins, :swap, [<<1, 127, 5>>])
    assert_handed_back(twins, :swap, [<<1, 128>>])
    assert_native_twice(twins, :guarded, [["ab", "ba"]])
    assert_same(twins, :guarded, [["ab", "a", 7]])
  end

  test "a part of the input is not copied" do
    twins = twins(do: def(run(data), do: for(<<part::binary-size(1000) <- data>>, do: part)))
    data = :binary.copy(bytes(5000))
    assert_native(twins, :run, [data])

    assert Enum.map(twins.native.run(data), &:binary.referenced_byte_size/1) ==
             List.duplicate(5000, 5)
  end
end
