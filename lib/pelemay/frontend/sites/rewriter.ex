defmodule Pelemay.Frontend.Sites.Rewriter do
  @moduledoc false
  # This module finds the sites in a clause, and puts a dispatch in front of each one that can be
  # compiled.

  alias Pelemay.Frontend.Codegen.{Build, Dispatch}
  alias Pelemay.Frontend.{Definitions, Locals, Syntax}
  alias Pelemay.Frontend.Sites.{CallGraph, FirstStage, Offer, Pipeline, ShortLoops, Statements}
  alias Pelemay.Site
  alias Pelemay.Tools.Report

  @typedoc """
  `blank` is what every site of the clause has in common. `targets` and `own_group` are from its
  module's `Pelemay.Frontend.Sites.CallGraph`. With `links`, a site may need other modules' code.
  """
  @type context :: %{
          blank: Site.t(),
          helpers: map(),
          targets: MapSet.t(),
          own_group: [Definitions.function_id()],
          known: map(),
          hints: map(),
          links: boolean()
        }

  @spec context(Site.t(), map(), CallGraph.t()) :: context()
  def context(blank, helpers, calls) do
    own_group = Map.get(calls.groups, blank.function, [])

    %{
      blank: blank,
      helpers: helpers,
      targets: calls.targets,
      own_group: own_group,
      known: %{},
      hints: %{},
      links: true
    }
  end

  @doc "`rewrite` returns the new clause, and `sites` with its own in front."
  @spec rewrite(Definitions.clause(), context(), [Site.t()]) :: {Definitions.clause(), [Site.t()]}
  def rewrite({meta, args, guards, body}, context, sites) do
    state = Map.merge(context, %{sites: sites, uses: uses(body), tried: 0})
    {body, state} = walk(body, state)
    {{meta, args, guards, body}, state.sites}
  end

  defp walk({:__block__, meta, statements}, state) when is_list(statements) do
    {statements, state} = walk_statements(statements, state)
    {{:__block__, meta, statements}, state}
  end

  # Elixir translates a segment's size as a guard, where nothing may bind a variable.
  defp walk({:"::", meta, [value, type]}, state) do
    {value, state} = walk(value, state)
    {{:"::", meta, [value, type]}, state}
  end

  defp walk({_, _, args} = code, state) when is_list(args) do
    {variable, state} = new_variables(state)

    candidates = Enum.filter(candidates(code, variable, state), &(outputs(&1.code, state) == []))

    case if(Pipeline.lazy?(code), do: lazy(code, state), else: first_accepted(candidates, state)) do
      {:ok, offer} ->
        dispatch(offer, variable, state)

      {:refused, site} ->
        cond do
          Pipeline.worthwhile?(code, state.known) -> walk_inside(code, refuse(site, state))
          target?(code, state) -> walk_inside(code, refuse(%{site | strict: false}, state))
          true -> walk_inside(code, state)
        end

      :none ->
        walk_inside(code, state)
    end
  end

  defp walk(other, state), do: walk_inside(other, state)

  # If the arguments recurse too, the first candidate includes them, so that their results need
  # not become terms.
  defp candidates({callee, meta, args} = code, variable, state) do
    candidates =
      if target?(code, state) do
        {args, before} = Pipeline.evaluated_first(args, variable)
        [%{code: {callee, meta, args}, before: before, source: nil}]
      else
        Pipeline.candidates(code, variable, state.known)
      end

    whole? =
      candidates != [] and Enum.any?(Locals.all(hd(candidates).before), &(&1 in state.targets))

    if whole?, do: [%{code: code, before: [], source: nil} | candidates], else: candidates
  end

  defp target?(code, state) do
    function = Locals.called(code)

    function in state.targets and
      not (Site.automatic?(state.blank) and short?(function, state))
  end

  # A scan may be long, but a recursion on the BEAM would pay for its gate at every level.
  defp short?(function, %{helpers: helpers} = state) do
    ShortLoops.logarithmic?(function, helpers[function]) or
      (state.own_group != [] and ShortLoops.scan?(function, helpers[function]))
  end

  defp first_accepted(candidates, state) do
    candidates
    |> Enum.reject(fn %{code: code} -> Enum.any?(Locals.all(code), &(&1 in state.own_group)) end)
    |> Offer.first_accepted(state)
  end

  defp walk_inside(code, state), do: Syntax.map_children(code, state, &walk/2)

  defp walk_statements([], state), do: {[], state}

  defp walk_statements([first | rest] = statements, state) do
    {done, rest, state} =
      with nil <-
             statements
             |> Statements.runs(state.known)
             |> Enum.find_value(&join(statements, &1, state)) do
        {done, state} = walk(first, state)
        {done, rest, learn(first, state)}
      end

    {rest, state} = walk_statements(rest, state)
    {[done | rest], state}
  end

  # A run of statements returns the variables that later code needs. If it ends its block, it
  # returns its value.
  defp join(statements, count, state) do
    {run, rest} = Enum.split(statements, count)
    {variable, state} = new_variables(state)
    outputs = outputs(run, state)
    results = {:{}, [], outputs}
    code = {:__block__, [], if(rest == [], do: run, else: run ++ [results])}

    with true <- rest != [] or outputs == [],
         {:ok, offer} <- first_accepted([%{code: code, before: [], source: nil}], state) do
      {code, state} =
        dispatch(%{offer | code: Dispatch.rename(code, outputs, variable)}, variable, state)

      {if(rest == [], do: code, else: {:=, [generated: true], [results, code]}), rest, state}
    else
      _ -> nil
    end
  end

  # A stream is compiled with whatever consumes it. Only a stage that never could be is reported.
  defp lazy({callee, meta, args} = code, state) do
    alone = {callee, meta, if(Pipeline.source(code), do: [[] | tl(args)], else: args)}
    consumed = %{code: {{:., meta, [Enum, :take]}, meta, [alone, 1]}, before: [], source: nil}

    case first_accepted([consumed], state) do
      {:refused, site} -> {:refused, %{site | stages: Enum.drop(site.stages, -1)}}
      _ -> :none
    end
  end

  defp learn({:=, _, [variable, value]}, state) do
    version = Syntax.version(variable)
    known? = version != nil and (Syntax.function?(value) or Pipeline.plain_stream?(value))
    if known?, do: put_in(state.known[version], value), else: state
  end

  defp learn(_statement, state), do: state

  defp dispatch(offer, variable, state) do
    {before, state} = walk(offer.before, state)

    {code, state} =
      if offer.site.links, do: walk_unlinked(offer.code, state), else: {offer.code, state}

    site = Site.with_keys(offer.site, length(state.sites))
    state = %{state | sites: [site | state.sites]}
    offer = %{offer | site: site}

    first = if code == offer.code, do: FirstStage.resumable(offer, variable, state)

    {first, state} = with_site(first, site, state)
    {Dispatch.build(%{offer | before: before, code: code}, variable, first), state}
  end

  defp with_site(nil, _whole, state), do: {nil, state}

  defp with_site(%{offer: %{site: %{code: code}}} = first, %{code: code} = whole, state),
    do: {put_in(first.offer.site, whole), state}

  defp with_site(first, _whole, state) do
    site = Site.with_keys(%{first.offer.site | resumes: true, strict: false}, length(state.sites))
    {put_in(first.offer.site, site), %{state | sites: [site | state.sites]}}
  end

  # Linking may yet refuse the site, and its parts that need no other module then still compile.
  defp walk_unlinked(code, state) do
    {code, state} = walk(code, %{state | links: false})
    {code, %{state | links: true}}
  end

  defp refuse(_site, %{links: false} = state), do: state

  defp refuse(%{strict: true, refusal: refusal} = site, _state) do
    description = Report.strict_failure(site, refusal)
    throw({:strict, %CompileError{file: site.file, line: refusal.line, description: description}})
  end

  defp refuse(site, state), do: %{state | sites: [site | state.sites]}

  # `outputs` returns the variables that `code` binds and other code reads.
  defp outputs(code, state) do
    inside = uses(code)

    for variable <- Syntax.leaked(code),
        version = Syntax.version(variable),
        state.uses[version] > inside[version] do
      variable
    end
    |> Enum.uniq_by(&Syntax.version/1)
  end

  defp uses(code), do: code |> Syntax.variables() |> Enum.frequencies_by(&Syntax.version/1)

  defp new_variables(%{tried: tried} = state),
    do: {&Build.variable({tried, &1}), %{state | tried: tried + 1}}
end
