defmodule Pelemay.Frontend.Serialise.Segments do
  @moduledoc false
  # This module serialises the segments of a bitstring, in an expression or in a pattern.

  import Pelemay.Frontend.Serialise.Wire
  alias Pelemay.Frontend.Serialise.{Expression, Wire}
  alias Pelemay.Frontend.Syntax

  @longest_as_bytes 64
  @default_sizes %{integer: 8, float: 64}

  @doc "`encode` encodes a bitstring, and calls `content` for what is in each segment."
  @spec encode([Macro.t()], (Macro.t() -> Wire.part()), Wire.t()) :: {iodata(), Wire.t()}
  def encode(segments, content, wire) do
    parts =
      for {:"::", _, [value, type]} <- segments,
          {value, traits} <- as_bytes(value, traits(type)),
          do: &segment(content.(value), traits, &1)

    branch(:bits, "", parts, wire)
  end

  @doc """
  `compares_floats?` returns whether a float segment holds a literal. Elixir converts such a
  number, and has its own rules for zeros there.
  """
  @spec compares_floats?([Macro.t()]) :: boolean()
  def compares_floats?(segments) do
    Enum.any?(segments, fn {:"::", _, [value, type]} ->
      is_map_key(traits(type), :float) and Syntax.constant?(value)
    end)
  end

  defp traits({:-, _, [left, right]}), do: Map.merge(traits(left), traits(right))
  defp traits({name, _, [argument]}), do: %{name => argument}
  defp traits({name, _, _}), do: %{name => true}

  defp as_bytes(text, traits)
       when is_binary(text) and byte_size(text) <= @longest_as_bytes and
              traits in [%{binary: true}, %{bitstring: true}],
       do: for(<<byte <- text>>, do: {byte, %{integer: true}})

  defp as_bytes(value, traits), do: [{value, traits}]

  defp segment(content, traits, wire) do
    type = Enum.find([:integer, :float, :binary, :bitstring], &is_map_key(traits, &1))
    if type == nil, do: refuse("a segment of UTF-8, UTF-16 or UTF-32", wire)
    little? = traits[:little] || (traits[:native] && :erlang.system_info(:endian) == :little)

    text =
      String.first("#{type}") <>
        if(traits[:signed], do: "s", else: "u") <>
        if(little?, do: "l", else: "b") <>
        "#{traits[:unit] || if(type == :binary, do: 8, else: 1)}"

    branch(
      :segment,
      text,
      [size(Map.fetch(Map.merge(default_size(type), traits), :size)), content],
      wire
    )
  end

  defp default_size(type), do: for({^type, size} <- @default_sizes, into: %{}, do: {:size, size})

  defp size(:error), do: &leaf(:wildcard, "", &1)

  defp size({:ok, code}) do
    unpinned = Macro.prewalk(code, &with({:^, _, [variable]} <- &1, do: variable))
    &Expression.expression(unpinned, &1)
  end
end
