defmodule Pelemay.Compiler do
  @moduledoc false
  # Runs when a module's body has ended. Its definitions are expanded by then, so aliases, imports,
  # attributes and macros already mean what Elixir says they mean.

  alias Pelemay.Compiler.{
    Blocks,
    CallGraph,
    Definitions,
    DispatchCode,
    Entries,
    LoadHook,
    Locals,
    Rewriter,
    SpecHints
  }

  alias Pelemay.Site

  @spec __before_compile__(Macro.Env.t()) :: Macro.t()
  defmacro __before_compile__(env) do
    marked = Blocks.take_marked_clauses(env.module)
    definitions = Definitions.all(env.module)
    helpers = final_definitions(definitions, env.module)

    calls =
      CallGraph.new(helpers, &is_map_key(marked, &1), &Module.defines?(env.module, &1, :def))

    module = %{env: env, marked: marked, helpers: helpers, calls: calls}

    entries = Enum.map(calls.entered, &{&1, offer_entries(&1, module)})
    {rewritten, sites} = Enum.map_reduce(definitions, [], &rewrite_definition(&1, &2, module))
    needless = needless(rewritten, sites, entries, env.module)

    for {{function, new}, {_, old}} <- Enum.zip(rewritten, definitions),
        new !== old and function not in needless,
        do: Definitions.replace(env.module, function, new)

    {twins, sites} =
      Enum.flat_map_reduce(
        entries,
        Enum.reject(sites, &(&1.function in needless)),
        &enter(&1, &2, env.module, calls.doors)
      )

    sites |> Enum.reverse() |> Enum.sort_by(& &1.line) |> LoadHook.define(twins, env)
  end

  # Those that are sure to be the code that runs. A hook that comes after this one may redefine any
  # function or add clauses to it, and `@on_load` may put a NIF in its place.
  defp final_definitions(definitions, module) do
    last_hook? = match?([{__MODULE__, _} | _], Module.get_attribute(module, :before_compile))
    nifs = Module.get_attribute(module, :nifs) || []
    loads? = Module.get_attribute(module, :on_load) != nil

    for {function, [_ | _] = clauses} <- definitions,
        last_hook? and function not in nifs and
          not (loads? and Module.defines?(module, function, :def)),
        into: %{},
        do: {function, clauses}
  end

  defp rewrite_definition({function, clauses}, sites, module) do
    {rewritten, sites} =
      Enum.map_reduce(clauses, sites, fn clause, sites ->
        if is_map_key(module.marked, clause) and not Definitions.defaults?(clauses),
          do: Rewriter.rewrite(clause, context(function, clause, module), sites),
          else: {clause, sites}
      end)

    {{function, rewritten}, sites}
  end

  # The functions that only run as part of other sites. Sites in them would be tried just where those
  # have found that native code does not pay.
  defp needless(rewritten, sites, entries, module) do
    whole =
      for {group, {:ok, offers}} <- entries,
          not Enum.any?(offers, & &1.site.links),
          function <- group,
          do: function

    explained = for %{refusal: %{}, function: function} <- sites, do: function

    callees =
      for {function, clauses} <- rewritten, function not in whole, into: %{} do
        {function, clauses |> Enum.map(&DispatchCode.without_sites(elem(&1, 3))) |> Locals.all()}
      end

    reached =
      CallGraph.reached(
        callees,
        Enum.filter(Map.keys(callees), &Module.defines?(module, &1, :def))
      )

    (Enum.map(rewritten, &elem(&1, 0)) -- reached -- whole) -- explained
  end

  # A function that is no pipeline is not held to `strict`: it may be a server's loop.
  defp offer_entries(group, %{helpers: helpers} = module) do
    any_marked = Enum.find(Enum.flat_map(group, &helpers[&1]), &is_map_key(module.marked, &1))

    offers =
      for function <- group,
          function in module.calls.doors,
          [{meta, _, _, _} | _] = clauses = helpers[function],
          %{blank: blank} = context = context(function, any_marked, module),
          context = %{context | blank: %{blank | line: meta[:line] || blank.line, strict: false}},
          offer = Entries.offer(function, clauses, context),
          do: offer

    List.keyfind(offers, :refused, 0) || {:ok, Enum.map(offers, &elem(&1, 1))}
  end

  defp enter({_group, {:refused, site}}, sites, _module, _doors), do: {[], [site | sites]}

  defp enter({group, {:ok, offers}}, sites, module, doors) do
    twins = Enum.filter(group, &(&1 in doors))
    for function <- group, do: Entries.split(module, function, twins)

    own =
      for offer <- offers do
        site = Site.with_keys(offer.site, 0)
        Definitions.replace(module, site.function, [Entries.clause(%{offer | site: site})])
        site
      end

    {twins, own ++ sites}
  end

  defp context(function, {meta, _, _, _} = clause, module) do
    function
    |> blank_site(meta, module.marked[clause], module.env)
    |> Rewriter.context(module.helpers, module.calls)
    |> Map.put(:hints, SpecHints.of(module.env.module, function, clause))
  end

  defp blank_site(function, meta, options, env) do
    %Site{
      module: env.module,
      function: function,
      file: Path.relative_to_cwd(env.file),
      line: Keyword.get(meta, :line, env.line),
      stages: [],
      backend: options.backend,
      threads: options.threads,
      math: options.math,
      strict: options.strict
    }
  end
end
