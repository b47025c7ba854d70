defmodule Pelemay.Bits do
  @moduledoc false
  # This module takes bitstrings apart at sizes that are in variables. Elixir 1.20 warns unless a
  # pattern pins such a size, and 1.14 rejects the pin, so the one pattern that needs it is here.

  defmacrop pinned(size),
    do: if(Version.match?(System.version(), ">= 1.19.0"), do: {:^, [], [size]}, else: size)

  @doc "`part` returns `size` bits from `offset` on, as a sub-binary."
  @spec part(bitstring(), non_neg_integer(), non_neg_integer()) :: bitstring()
  def part(bits, offset, size) do
    <<_::size(pinned(offset)), part::bits-size(pinned(size)), _::bits>> = bits
    part
  end
end
