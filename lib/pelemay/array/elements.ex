defmodule Pelemay.Array.Elements do
  @moduledoc false
  # This module reads and writes the elements of each type of array on the BEAM.

  import Bitwise
  alias Pelemay.Table

  @type type :: {:s | :u, 8 | 16 | 32 | 64} | {:f, 32 | 64}

  @types for [letter, smallest] <- Table.read!(__MODULE__, "compiler/ir/element_types.def"),
             bits <- [8, 16, 32, 64],
             bits >= smallest,
             do: {String.to_atom(letter), bits}

  # This is half way from the greatest 32-bit float to 2^128.
  @rounds_to_infinity 2.0 ** 128 - 2.0 ** 103
  @greatest_float 1.7976931348623157e308

  @spec types() :: [type(), ...]
  def types, do: @types

  @spec name(type()) :: String.t()
  def name({letter, bits}), do: "#{letter}#{bits}"

  segment = fn
    {:s, bits} -> quote(do: native - signed - size(unquote(bits)))
    {:u, bits} -> quote(do: native - unsigned - size(unquote(bits)))
    {:f, bits} -> quote(do: native - float - size(unquote(bits)))
  end

  @spec reduce(binary(), type(), Enumerable.acc(), Enumerable.reducer()) :: Enumerable.result()
  for type <- @types do
    def reduce(data, unquote(type), acc, fun),
      do: unquote(:"reduce_#{elem(type, 0)}#{elem(type, 1)}")(data, acc, fun)
  end

  for {letter, bits} = type <- @types, name = :"reduce_#{letter}#{bits}" do
    defp unquote(name)(<<x::unquote(segment.(type)), rest::binary>>, {:cont, acc}, fun),
      do: unquote(name)(rest, fun.(x, acc), fun)

    defp unquote(name)(<<>>, {:cont, acc}, _fun), do: {:done, acc}
    defp unquote(name)(<<_::binary>>, {:halt, acc}, _fun), do: {:halted, acc}

    defp unquote(name)(<<rest::binary>>, {:suspend, acc}, fun),
      do: {:suspended, acc, &unquote(name)(rest, &1, fun)}
  end

  @spec to_list(binary(), type()) :: [number()]
  for type <- @types do
    def to_list(data, unquote(type)), do: for(<<x::unquote(segment.(type)) <- data>>, do: x)
  end

  @spec append(binary(), term(), type()) :: binary()
  for {letter, bits} = type when letter != :f <- @types do
    lowest = if letter == :s, do: -(1 <<< (bits - 1)), else: 0

    def append(data, x, unquote(type))
        when is_integer(x) and x >= unquote(lowest) and x < unquote(lowest + (1 <<< bits)),
        do: <<data::binary, x::unquote(segment.(type))>>
  end

  def append(data, x, {:f, 64}) when is_float(x), do: <<data::binary, x::native-float-64>>

  def append(data, x, {:f, 32}) when is_float(x) and abs(x) < @rounds_to_infinity,
    do: <<data::binary, x::native-float-32>>

  def append(data, x, {:f, bits} = type)
      when is_integer(x) and abs(x) <= @greatest_float and
             (bits == 64 or abs(x * 1.0) < @rounds_to_infinity),
      do: append(data, x * 1.0, type)

  def append(data, x, {_, bits} = type) do
    raise ArgumentError,
          "#{inspect(x)}, at index #{div(bit_size(data), bits)}, does not fit an array of #{name(type)}"
  end

  @spec append_all([term()], binary(), type()) :: binary()
  def append_all([x | rest], data, type), do: append_all(rest, append(data, x, type), type)
  def append_all([], data, _type), do: data

  @spec check!(binary(), type()) :: :ok
  def check!(data, {letter, bits} = type) do
    count = div(bit_size(data), bits)

    if rem(bit_size(data), bits) != 0 do
      raise ArgumentError,
            "a binary of #{byte_size(data)} bytes is no array of #{name(type)}: " <>
              "the element at index #{count} has #{rem(byte_size(data), div(bits, 8))} of its #{div(bits, 8)} bytes"
    end

    case letter == :f and after_finite(data, bits) do
      <<_, _::binary>> = rest ->
        word = :binary.decode_unsigned(Pelemay.Bits.part(rest, 0, bits), System.endianness())

        raise ArgumentError,
              "#{not_finite(<<word::size(bits)>>)}, at index #{count - div(bit_size(rest), bits)}, " <>
                "does not fit an array of #{name(type)}"

      _ ->
        :ok
    end
  end

  # `after_finite` skips the finite floats. It looks only at the 32 bits that hold the exponent,
  # so it makes neither a float nor a big integer.
  {before, behind} = if :erlang.system_info(:endian) == :little, do: {32, 0}, else: {0, 32}

  defp after_finite(<<word::native-32, rest::binary>>, 32)
       when (word &&& 0x7F800000) != 0x7F800000,
       do: after_finite(rest, 32)

  defp after_finite(<<_::unquote(before), word::native-32, _::unquote(behind), rest::binary>>, 64)
       when (word &&& 0x7FF00000) != 0x7FF00000,
       do: after_finite(rest, 64)

  defp after_finite(<<rest::binary>>, _bits), do: rest

  defp not_finite(<<sign::1, rest::bits>>)
       when rest in [<<0xFF::8, 0::23>>, <<0x7FF::11, 0::52>>],
       do: if(sign == 0, do: "infinity", else: "minus infinity")

  defp not_finite(_other), do: "NaN"
end
