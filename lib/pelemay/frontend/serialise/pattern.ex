defmodule Pelemay.Frontend.Serialise.Pattern do
  @moduledoc false
  # This module serialises patterns.

  import Pelemay.Frontend.Serialise.Wire
  alias Pelemay.Frontend.Serialise.{Expression, Segments, Wire}
  alias Pelemay.Frontend.Syntax

  @doc """
  `together` encodes the patterns of one head or match, in which a repeated variable must match
  itself.
  """
  @spec together([Macro.t()]) :: [Wire.part()]
  def together([]), do: []
  def together([first | rest]), do: [(&pattern(first, %{&1 | fresh: MapSet.new()})) | parts(rest)]

  defp parts(patterns), do: for(each <- patterns, do: &pattern(each, &1))

  defp pattern({:_, _, context}, wire) when is_atom(context), do: leaf(:wildcard, "", wire)
  defp pattern({:^, _, [pinned]}, wire), do: branch(:pin, "", Expression.parts([pinned]), wire)
  defp pattern({:=, _, sides}, wire), do: branch(:match, "", parts(sides), wire)
  defp pattern([], wire), do: leaf(:list, "", wire)
  defp pattern([{:|, _, [head, tail]}], wire), do: branch(:cons, "", parts([head, tail]), wire)
  defp pattern([head | tail], wire), do: branch(:cons, "", parts([head, tail]), wire)
  defp pattern({left, right}, wire), do: branch(:tuple, "", parts([left, right]), wire)
  defp pattern({:{}, _, fields}, wire), do: branch(:tuple, "", parts(fields), wire)
  defp pattern({:%{}, _, pairs}, wire), do: branch(:map, "", entries(pairs), wire)

  defp pattern({:<<>>, _, segments}, wire) do
    if Segments.compares_floats?(segments),
      do: refuse("a float that is written in a binary pattern", wire)

    Segments.encode(segments, fn inner -> &in_segment(inner, &1) end, wire)
  end

  defp pattern({:%, _, [name, {:%{}, _, pairs}]}, wire) do
    any_atom = fn wire ->
      branch(:match, "", [(&leaf(:any_atom, "", &1)) | parts([name])], wire)
    end

    names = if is_atom(name), do: parts([name]), else: [any_atom]
    branch(:map, "", Expression.parts([:__struct__]) ++ names ++ entries(pairs), wire)
  end

  defp pattern(code, wire) do
    version = Syntax.version(code)

    cond do
      version in wire.fresh ->
        pattern({:^, [], [code]}, wire)

      version ->
        variable(version, %{
          wire
          | bound: MapSet.put(wire.bound, version),
            fresh: MapSet.put(wire.fresh, version)
        })

      Syntax.constant?(code) ->
        Expression.expression(code, wire)

      true ->
        refuse("a pattern that takes the start of a list apart", wire)
    end
  end

  defp in_segment(text, wire) when is_binary(text),
    do: refuse("a text in a binary pattern that is long or has a size", wire)

  defp in_segment(code, wire), do: pattern(code, wire)

  defp entries(pairs),
    do: Enum.flat_map(pairs, fn {key, value} -> [(&key(key, &1)) | parts([value])] end)

  defp key(key, wire) do
    if match?({:^, _, _}, key) or Syntax.constant?(key),
      do: Expression.expression(with({:^, _, [pinned]} <- key, do: pinned), wire),
      else: refuse("a map pattern with a compound key", wire)
  end
end
