defmodule Pelemay.Frontend.Transform do
  @moduledoc false
  # This module rewrites the definitions of a module whose body has ended. They are expanded by
  # then, so aliases, imports, attributes and macros already mean what Elixir says they mean.

  alias Pelemay.Frontend.{Blocks, Definitions, Locals}
  alias Pelemay.Frontend.Codegen.{Dispatch, Entries, LoadHook, TailCalls}
  alias Pelemay.Frontend.Sites.{CallGraph, Rewriter, SpecHints}
  alias Pelemay.Site

  @doc """
  `run` returns the new definitions and the function for `@on_load`. `compiled` are the functions
  that Elixir has not dropped as unused. It throws `{:strict, error}` for a strict site that
  cannot be compiled.
  """
  @spec run(module(), String.t(), [Definitions.function_id()]) ::
          {[Definitions.t()], Definitions.function_id()} | :unchanged
  def run(name, file, compiled) do
    {functions, macros} = Enum.split_with(Definitions.all(name), &Definitions.function?/1)
    public = for {function, :def, _, _} <- functions, do: function
    marked = Blocks.marked_clauses(name, functions)
    helpers = final_clauses(functions, name)
    calls = CallGraph.new(helpers, &is_map_key(marked, &1), &(&1 in public))
    module = %{name: name, file: file, marked: marked, helpers: helpers, calls: calls}

    entries = Enum.map(calls.entered, &{&1, offer_entries(&1, module)})
    escaping = if entries == [], do: [], else: TailCalls.escaping(functions)
    {rewritten, sites} = Enum.map_reduce(functions, [], &rewrite_definition(&1, &2, module))
    needless = needless(rewritten, sites, entries, public)

    functions =
      Enum.zip_with(rewritten, functions, &if(elem(&1, 0) in needless, do: &2, else: &1))

    sites = Enum.reject(sites, &(&1.function in needless))
    graph = %{entry_points: calls.entry_points, escaping: escaping}
    {functions, sites} = Enum.reduce(entries, {functions, sites}, &enter(&1, &2, graph))

    if sites == [] do
      :unchanged
    else
      sites = sites |> Enum.reverse() |> Enum.sort_by(& &1.line)
      {hooks, on_load} = LoadHook.define(sites, name)
      {hooks ++ without_unused(functions ++ macros, compiled), on_load}
    end
  end

  # `final_clauses` returns the definitions that are sure to be the code that runs. `@on_load` may
  # replace the others with NIFs.
  defp final_clauses(functions, module) do
    nifs = Module.get_attribute(module, :nifs) || []
    loads? = Module.get_attribute(module, :on_load) != nil

    for {function, kind, _meta, [_ | _] = clauses} <- functions,
        function not in nifs and not (loads? and kind == :def),
        into: %{},
        do: {function, clauses}
  end

  defp rewrite_definition({function, kind, meta, clauses}, sites, module) do
    {rewritten, sites} =
      Enum.map_reduce(clauses, sites, fn clause, sites ->
        if is_map_key(module.marked, clause) and not Definitions.defaults?(clauses),
          do: Rewriter.rewrite(clause, context(function, clause, module), sites),
          else: {clause, sites}
      end)

    {{function, kind, meta, rewritten}, sites}
  end

  # Some functions only run as part of other sites. Sites in them would be tried just where those
  # have found that native code does not pay.
  defp needless(rewritten, sites, entries, public) do
    whole =
      for {group, {:ok, offers}} <- entries,
          not Enum.any?(offers, & &1.site.links),
          function <- group,
          do: function

    explained = for %{refusal: %{}, function: function} <- sites, do: function

    callees =
      for {function, _, _, clauses} <- rewritten, function not in whole, into: %{} do
        {function, clauses |> Enum.map(&Dispatch.without_sites(elem(&1, 3))) |> Locals.all()}
      end

    reached = CallGraph.reached(callees, public)
    (Enum.map(rewritten, &elem(&1, 0)) -- reached) -- explained
  end

  # The Erlang compiler would warn about code that plain Elixir never shows it.
  defp without_unused(definitions, compiled) do
    callees =
      for {function, _, _, clauses} <- definitions,
          into: %{},
          do: {function, CallGraph.callees(clauses)}

    exported = for {function, kind, _, _} <- definitions, kind in [:def, :defmacro], do: function
    used = MapSet.new(CallGraph.reached(callees, exported ++ compiled))
    Enum.filter(definitions, &(elem(&1, 0) in used))
  end

  # A function that is no pipeline is not held to `strict`: it may be a server's loop.
  defp offer_entries(group, %{helpers: helpers} = module) do
    any_marked = Enum.find(Enum.flat_map(group, &helpers[&1]), &is_map_key(module.marked, &1))

    offers =
      for function <- group,
          function in module.calls.entry_points,
          [{meta, _, _, _} | _] = clauses = helpers[function],
          %{blank: blank} = context = context(function, any_marked, module),
          context = %{context | blank: %{blank | line: meta[:line] || blank.line, strict: false}},
          offer = Entries.offer(function, clauses, context),
          do: offer

    List.keyfind(offers, :refused, 0) || {:ok, Enum.map(offers, &elem(&1, 1))}
  end

  defp enter({_group, {:refused, site}}, {functions, sites}, _graph),
    do: {functions, [site | sites]}

  defp enter({group, {:ok, offers}}, {functions, sites}, graph) do
    offers = for offer <- offers, do: %{offer | site: Site.with_keys(offer.site, 0)}
    {members, others} = Enum.split_with(functions, &(elem(&1, 0) in group))
    {Entries.define(members, offers, graph) ++ others, Enum.map(offers, & &1.site) ++ sites}
  end

  defp context(function, {meta, _, _, _} = clause, module) do
    options = module.marked[clause]

    %Site{
      module: module.name,
      function: function,
      file: module.file,
      line: Keyword.get(meta, :line, 0),
      stages: [],
      backend: options.backend,
      threads: options.threads,
      math: options.math,
      strict: options.strict
    }
    |> Rewriter.context(module.helpers, module.calls)
    |> Map.put(:hints, SpecHints.of(module.name, function, clause))
  end
end
