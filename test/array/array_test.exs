defmodule Pelemay.Array.ArrayTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins
  alias Pelemay.Array

  doctest Array

  @extremes [
    s8: [-128, 127],
    s16: [-32_768, 32_767],
    s32: [-(2 ** 31), 2 ** 31 - 1],
    s64: [-(2 ** 63), 2 ** 63 - 1],
    u8: [0, 255],
    u16: [0, 65_535],
    u32: [0, 2 ** 32 - 1],
    u64: [0, 2 ** 64 - 1],
    f32: [-3.4028234663852886e38, 2.0 ** -149],
    f64: [-1.7976931348623157e308, 5.0e-324]
  ]

  test "every type holds its extremes, through every way in and out" do
    for {name, list} <- @extremes do
      array = Array.from_list(list, name)
      assert {Array.to_list(array), Enum.to_list(array), Array.size(array)} == {list, list, 2}
      assert Enum.into(list, Array.new(Array.type(array))) == array
      assert Array.from_binary(Array.to_binary(array), name) == array
      assert :erlang.binary_to_term(:erlang.term_to_binary(array)) == array
    end
  end

  test "an error names the value and its index" do
    for {odd, type} <- [
          {256, :u8},
          {-1, :u64},
          {128, :s8},
          {1.0, :s32},
          {nil, :f64},
          {3.5e38, :f32},
          {2 ** 200, :f32},
          {2 ** 1024, :f64}
        ] do
      message = "#{inspect(odd)}, at index 2, does not fit an array of #{type}"
      assert_raise ArgumentError, message, fn -> Array.from_list([1, 2, odd], type) end

      assert_raise ArgumentError, message, fn ->
        Enum.into([2, odd], Array.from_list([1], type))
      end
    end

    for {word, size, name} <- [
          {0x7FC00000, 32, "NaN"},
          {0xFF800000, 32, "minus infinity"},
          {0x7FF * 2 ** 52, 64, "infinity"}
        ] do
      assert_raise ArgumentError, "#{name}, at index 1, does not fit an array of f#{size}", fn ->
        Array.from_binary(<<0::size(size), word::native-size(size), 0::size(size)>>, {:f, size})
      end
    end

    assert_raise ArgumentError,
                 ~r/7 bytes is no array of u32: the element at index 1 has 3 of its 4/,
                 fn -> Array.from_binary(<<0::56>>, :u32) end

    assert_raise ArgumentError, ~r/unknown array type :f16; the types are :s8, /, fn ->
      Array.new(:f16)
    end
  end

  test "an array counts, slices and suspends as its list does" do
    list = Enum.to_list(10..29)
    array = Array.from_list(list, :s16)

    for range <- [0..3, 5..-1//1, -4..-2, 2..40//3, 7..2//1, 25..30, 0..-1//7] do
      assert Array.to_list(Array.slice(array, range)) == Enum.slice(list, range)
      assert Enum.slice(array, range) == Enum.slice(list, range)
    end

    assert {Enum.count(array), Enum.at(array, -2), 12 in array, 12.0 in array} ==
             {20, 28, true, false}

    assert Enum.zip(array, Stream.cycle([1])) == Enum.map(list, &{&1, 1})
    assert inspect(array, limit: 2) == "#Pelemay.Array<s16[20] [10, 11, ...]>"
  end

  test "neither a binary nor a slice is copied" do
    part = :binary.copy(<<1>>, 8000) |> Array.from_binary(:f64) |> Array.slice(1, 100)
    assert :binary.referenced_byte_size(Array.to_binary(part)) == 8000
  end

  test "native code reads and writes every type" do
    code =
      quote do:
              def(run(array, type), do: array |> Enum.map(&(&1 * 1)) |> Enum.into(Array.new(type)))

    for_all_types = compile(code)

    for {type, list} <- @extremes, twins <- [compile(code), for_all_types] do
      assert_native_twice(twins, :run, [Array.from_list(list, type), type])

      beyond =
        if is_integer(hd(list)), do: [hd(list) - 1, List.last(list) + 1, 1.0], else: [2 ** 1024]

      for odd <- beyond, do: assert_handed_back(twins, :run, [[1, odd], type])
    end

    assert_handed_back(for_all_types, :run, [[1.0e39], :f32])
    assert_handed_back(for_all_types, :run, [[1], :f16])
  end

  test "the functions of Enum take an array natively" do
    twins =
      twins do
        def run(array, n) do
          doubled = for x <- array, into: Pelemay.Array.new(:s32), do: 2 * x

          {Enum.sum(doubled), Enum.count(array), Enum.at(array, n), Enum.drop(array, n),
           Enum.take(array, -n), Enum.sort(array, :desc), Enum.min_max(doubled),
           Enum.chunk_every(array, 2), Enum.concat(array, doubled), doubled}
        end
      end

    for n <- [0, 2, -1, 9],
        do: assert_native_twice(twins, :run, [Array.from_list([3, -1, 4, 1, 5], :s8), n])
  end

  test "a struct that is no valid array is left to Elixir" do
    twins = twins(do: def(run(array), do: Enum.max(array)))

    for {type, data} <- [
          {{:f, 64}, <<-1::64>>},
          {{:s, 16}, <<1, 2, 3>>},
          {{:f, 8}, <<1>>},
          {{:u, 8}, nil}
        ],
        do: assert_handed_back(twins, :run, [%Array{type: type, data: data}])
  end
end
