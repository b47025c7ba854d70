defmodule Chart do
  @moduledoc """
  This module draws the README's chart of each workload's speed-up over plain Elixir, on a
  logarithmic axis.
  """

  @left 120
  @decade 170
  @top 62
  @pitch 22

  def svg(times, n) do
    rows = times |> Enum.sort_by(fn {_, ways} -> ways.one / ways.plain end) |> Enum.with_index()
    bottom = @top + @pitch * length(rows)

    """
    <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 #{bottom + 26}" font-family="sans-serif" font-size="12" fill="#222">
    <rect width="100%" height="100%" fill="#fff"/>
    <text x="#{@left}" y="22" font-size="14" font-weight="bold">Times as fast as plain Elixir: #{n} elements, one thread</text>
    #{bar(@left, 44, 14)}<text x="#{@left + 20}" y="48">Pelemay</text>
    #{tick(@left + 100, 44)}<text x="#{@left + 110}" y="48">a C++ NIF tuned by hand, with no checks</text>
    #{dot(@left + 390, 44)}<text x="#{@left + 400}" y="48">Elixir fused by hand</text>
    #{Enum.map([1, 10, 100, 1000], &gridline(&1, bottom))}#{Enum.map(rows, &row/1)}</svg>
    """
  end

  defp gridline(ratio, bottom) do
    """
    <path d="M#{x(ratio)} #{@top}V#{bottom}" stroke="#ddd"/><text x="#{x(ratio)}" y="#{bottom + 16}" text-anchor="middle">#{ratio}</text>
    """
  end

  defp row({{name, ways}, place}) do
    y = @top + @pitch * place + div(@pitch, 2)
    [own, nif] = for way <- [:one, :nif], do: x(ways.plain / ways[way])

    """
    <text x="#{@left - 8}" y="#{y + 4}" text-anchor="end">#{name}</text>#{bar(@left, y, own - @left)}
    #{tick(nif, y)}#{if ways[:fused], do: dot(x(ways.plain / ways.fused), y)}
    <text x="#{max(own, nif) + 8}" y="#{y + 4}">#{Race.figure(ways.plain / ways.one)}</text>
    """
  end

  defp x(ratio), do: @left + round(@decade * :math.log10(max(ratio, 1)))

  defp bar(x, y, width),
    do: ~s(<rect x="#{x}" y="#{y - 7}" width="#{width}" height="14" fill="#9d7bd0"/>)

  defp tick(x, y), do: ~s(<path d="M#{x} #{y - 9}v18" stroke="#222" stroke-width="2"/>)
  defp dot(x, y), do: ~s(<circle cx="#{x}" cy="#{y}" r="4" fill="#fff" stroke="#222"/>)
end
