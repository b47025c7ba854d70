defmodule Pelemay.Tools.Suggestions do
  @moduledoc false
  # This module finds the sites that a compiled module would have, if all of it were in a
  # `defpelemay` block.

  alias Pelemay.Frontend.Codegen.Entries
  alias Pelemay.Frontend.Definitions
  alias Pelemay.Frontend.Sites.{CallGraph, Rewriter}
  alias Pelemay.Linker
  alias Pelemay.Linker.Beam
  alias Pelemay.Site

  @spec sites(module()) :: {:ok, [Site.t()]} | Beam.failure()
  def sites(module) do
    with {:ok, beam} <- Beam.read(module) do
      helpers = Beam.elixir_functions(beam)
      calls = CallGraph.new(helpers, fn _ -> true end, &(&1 in beam.exports))

      sites =
        for {function, clauses} <- helpers,
            written_by_hand?(clauses),
            site <- sites_of(function, clauses, calls, context(beam, function, helpers, calls)),
            site = linked(site),
            do: site

      {:ok, Enum.sort_by(sites, & &1.line)}
    end
  end

  # What a library's macro defines cannot be put in a block.
  defp written_by_hand?([{meta, _, _, _} | _] = clauses),
    do:
      not (meta[:generated] == true or Keyword.has_key?(meta, :context) or
             Definitions.defaults?(clauses))

  defp sites_of(function, clauses, calls, context) do
    case function in calls.entry_points && Entries.offer(function, clauses, context) do
      {:ok, offer} -> [offer.site]
      _ -> Enum.flat_map(clauses, &elem(Rewriter.rewrite(&1, context, []), 1))
    end
  end

  defp linked(%Site{refusal: nil, links: true} = site) do
    case Linker.link(site.code, :all) do
      {:ok, link} -> %{site | growth: link.growth}
      _ -> nil
    end
  end

  defp linked(site), do: if(site.refusal == nil, do: site)

  defp context(beam, function, helpers, calls) do
    [{meta, _, _, _} | _] = helpers[function]

    blank = %Site{
      module: beam.module,
      function: function,
      file: Path.relative_to_cwd(beam.source),
      line: Keyword.get(meta, :line, 0),
      stages: [],
      backend: nil,
      strict: false
    }

    Rewriter.context(blank, helpers, calls)
  end
end
