defmodule Pelemay.Frontend.Serialise.Data do
  @moduledoc false
  # This module serialises the lists, tuples and maps that code writes out. A constant one is
  # passed in as the module's own literal, so that results share it as they would on the BEAM.

  import Pelemay.Frontend.Serialise.Wire
  alias Pelemay.Frontend.Serialise.{Expression, Wire}
  alias Pelemay.Frontend.Syntax

  @spec data?(Macro.t()) :: boolean()
  def data?(code) do
    is_list(code) or is_binary(code) or match?({_, _}, code) or
      match?({form, _, parts} when form in [:{}, :%{}, :%] and is_list(parts), code)
  end

  @spec encode(Macro.t(), Wire.t()) :: {iodata(), Wire.t()}
  def encode(code, wire) do
    if code != [] and Syntax.constant?(code) and not Syntax.range?(code),
      do: constant(code, wire),
      else: written(code, wire, &(not Syntax.constant?(&1)))
  end

  @doc """
  `encode_in_parts` is for the start of an accumulator, which is better kept as its fields even if
  it is constant.
  """
  @spec encode_in_parts(Macro.t(), Wire.t()) :: {iodata(), Wire.t()}
  def encode_in_parts(code, wire) when is_list(code) or is_binary(code), do: encode(code, wire)
  def encode_in_parts(code, wire), do: written(code, wire, fn _value -> true end)

  defp constant(code, wire) do
    bare = Macro.prewalk(code, &Macro.update_meta(&1, fn _ -> [] end))
    input(:erlang.term_to_binary(bare), code, wire)
  end

  defp written(list, wire, _varies?) when is_list(list) do
    case Enum.split(list, -1) do
      {front, [{:|, meta, [last, tail]}]} ->
        at_line(meta, wire, &cells(front ++ [last], tail, &1))

      _proper ->
        branch(:list, "", Expression.parts(list), wire)
    end
  end

  defp written({left, right}, wire, varies?), do: written({:{}, [], [left, right]}, wire, varies?)

  defp written({:{}, _, fields}, wire, _varies?),
    do: branch(:tuple, "", Expression.parts(fields), wire)

  defp written({:%{}, _, [{:|, _, [map, pairs]}]}, wire, _varies?) do
    branch(:update, "", Expression.parts([map | flatten(pairs)]), wire)
  end

  defp written({:%, _, [name, {:%{}, _, [{:|, _, [map, pairs]}]}]}, wire, _varies?) do
    of_that_struct = {:=, [], [{:%, [], [name, {:%{}, [], []}]}, map]}
    branch(:update, "", Expression.parts([of_that_struct | flatten(pairs)]), wire)
  end

  defp written({:%, _, [name, {:%{}, meta, pairs}]}, wire, varies?) do
    written({:%{}, meta, [{:__struct__, name} | pairs]}, wire, varies?)
  end

  defp written({:%{}, _, pairs} = map, wire, varies?) do
    keys = Enum.map(pairs, &elem(&1, 0))

    cond do
      range = constant_range(map) ->
        branch(:call, "Range.new/3", Expression.parts(range), wire)

      Enum.all?(keys, &is_atom/1) and keys == Enum.uniq(keys) ->
        record(pairs, Enum.filter(pairs, fn {_key, value} -> varies?.(value) end), wire)

      Syntax.constant?(map) ->
        constant(map, wire)

      true ->
        branch(:map, "", Expression.parts(flatten(pairs)), wire)
    end
  end

  defp constant_range({:%{}, _, pairs} = map) do
    if Syntax.range?(map) and Syntax.constant?(map) and length(pairs) == 4 do
      for key <- [:first, :last, :step], do: :proplists.get_value(key, pairs, nil)
    end
  end

  # A record is encoded as an update of one constant map, so that every result shares its tuple of
  # keys.
  defp record(pairs, changes, wire) do
    blank =
      {:%{}, [], for({key, value} <- pairs, do: {key, if(Syntax.constant?(value), do: value)})}

    if changes == [],
      do: constant(blank, wire),
      else:
        branch(:record, "", [(&constant(blank, &1)) | Expression.parts(flatten(changes))], wire)
  end

  defp cells([], tail, wire), do: Expression.expression(tail, wire)

  defp cells([head | rest], tail, wire) do
    branch(:cons, "", Expression.parts([head]) ++ [&cells(rest, tail, &1)], wire)
  end

  defp flatten(pairs), do: Enum.flat_map(pairs, &Tuple.to_list/1)
end
