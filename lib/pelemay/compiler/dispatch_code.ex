defmodule Pelemay.Compiler.DispatchCode do
  @moduledoc false
  # The code that takes a site's place, already in expanded form:
  #
  #     source = ...
  #
  #     case (if it looks worth trying, Dispatch.run(...)) do
  #       {:ok, result} -> result
  #       _ -> the original code, on source
  #     end
  #
  # The original stays in place, so it keeps its lines and its tail call. The few calls that a site
  # times on the BEAM run a copy of it.

  alias Pelemay.Compiler.{Offer, Syntax}
  alias Pelemay.Runtime.{Dispatch, Probe, ShortInputs, Unrolled}

  @type maker :: (non_neg_integer() -> Macro.t())

  # A site's variables: its stage's arguments, then these, then those that are renamed.
  @result 256
  @size 257
  @probed 258
  @timer 261
  @renamed 262
  @variables_a_site 4096

  # Counting more cells would itself slow short calls down. A program's record decides the rest.
  @least_for_a_program 5
  @least_while_resting 16
  @most_cells_in_place 12

  @spec build(Offer.t(), maker()) :: Macro.t()
  def build(%{site: site} = offer, variable) do
    meta = [generated: true, line: site.line]
    bindings = for {name, value} <- offer.before, do: {:=, meta, [name, value]}
    result = variable.(@result)

    timed = if Pelemay.Site.can_time_the_beam?(site), do: timed(offer, variable, meta), else: []
    branches = [{{:ok, result}, result}] ++ timed ++ [{{:_, meta, __MODULE__}, original(offer)}]

    last =
      if site.backend == :beam,
        do: offer.code,
        else:
          choice(
            attempt(offer, variable, meta),
            branches,
            [pelemay: :dispatch, links: site.links] ++ meta
          )

    {:__block__, [], bindings ++ [last]}
  end

  @doc "Code as it was before any site in it got a dispatch."
  @spec undo(Macro.t()) :: Macro.t()
  def undo(code) do
    Macro.postwalk(code, fn
      {:case, [{:pelemay, :dispatch} | _], [_, [do: clauses]]} ->
        {:->, _, [_, original]} = List.last(clauses)
        original

      {:try, [{:pelemay, :twin} | _], [blocks]} ->
        blocks[:do]

      {:., meta, [Unrolled, :map]} ->
        {:., meta, [Enum, :map]}

      other ->
        other
    end)
  end

  @doc "The code that is left once the sites that are sure to compile are taken out."
  @spec without_sites(Macro.t()) :: Macro.t()
  def without_sites(code) do
    Macro.prewalk(
      code,
      &with({:case, [{:pelemay, :dispatch}, {:links, false} | _], _} <- &1, do: nil)
    )
  end

  @doc "Elixir tells variables apart by version, and counts its own up from zero."
  @spec variable(non_neg_integer(), non_neg_integer()) :: Macro.t()
  def variable(site, number) do
    {:pelemay, [generated: true, version: -(site * @variables_a_site + number + 1)], __MODULE__}
  end

  @doc "Gives `variables` new names in `code`, so that the code around it can bind theirs."
  @spec rename(Macro.t(), [Macro.t()], maker()) :: Macro.t()
  def rename(code, variables, variable) do
    new =
      variables |> Enum.with_index(&{Syntax.version(&1), variable.(@renamed + &2)}) |> Map.new()

    Macro.postwalk(code, &Map.get(new, Syntax.version(&1), &1))
  end

  defp timed(offer, variable, meta) do
    [timer, any] = [variable.(@timer), {:_, meta, __MODULE__}]

    copy =
      Macro.prewalk(
        original(offer),
        &Macro.update_meta(&1, fn own -> [generated: true] ++ own end)
      )

    [
      {{:=, meta, [{:{}, meta, [:time, any, any]}, timer]},
       call(Dispatch, :timed, [timer, copy], meta)}
    ]
  end

  defp attempt(%{site: site, inputs: inputs}, variable, meta) do
    size = variable.(@size)
    %{way: way, driver: driver, least_elements: least} = site.pace
    {gate, _, _} = site.keys
    keys = {:{}, [], Tuple.to_list(site.keys)}

    run =
      &call(Dispatch, if(way == :blocks, do: :blocks, else: :program), [&1, keys, inputs], meta)

    probe = fn least, run ->
      choice(
        size_of(Enum.at(inputs, driver), least, site, variable, meta),
        [{:beam, :beam}, {size, run}],
        meta
      )
    end

    by_gate = fn resting, size ->
      branches = [{:resting, resting}, {:closed, :beam}, {{:_, meta, __MODULE__}, run.(size)}]
      choice(call(:persistent_term, :get, [gate, :closed], meta), branches, meta)
    end

    case way do
      _ when site.backend not in [nil, :auto] -> run.(:forced)
      :blocks -> probe.(least, run.(size))
      :linear -> probe.(@least_for_a_program, by_gate.(:beam, size))
      :nested -> by_gate.(awake_if_long(Enum.at(inputs, driver), keys, inputs, meta), :unknown)
      :unrelated -> by_gate.(:beam, :unknown)
    end
  end

  # As `Probe.size/2`, but for the commonest short inputs with one call less.
  defp size_of(source, least, site, variable, meta) do
    any = {:_, meta, __MODULE__}
    [a, b, step] = Enum.map(0..2, &variable.(@probed + &1))
    short = if site.backend == :auto, do: :beam, else: call(ShortInputs, :verdict, [], meta)
    test = &{{:when, meta, [&1, call(:erlang, &2, &3, meta)]}, short}
    range = {:%{}, meta, [__struct__: Range, first: a, last: b, step: step]}
    probed = call(Probe, :size, [least, source], meta)

    lists = [
      {cells(min(least, @most_cells_in_place), meta),
       if(least > @most_cells_in_place, do: probed, else: :long)},
      test.(a, :is_list, [a])
    ]

    others = [
      test.(a, :<, [call(:erlang, :byte_size, [a], meta), 8 * least]),
      test.(range, :andalso, [
        call(:erlang, :<, [call(:erlang, :-, [b, a], meta), least - 1], meta),
        call(:erlang, :>, [step, 0], meta)
      ])
    ]

    choice(source, lists ++ others ++ [{any, probed}], meta)
  end

  defp awake_if_long(list, keys, inputs, meta) do
    awake = call(Dispatch, :awake, [keys, inputs], meta)

    choice(
      list,
      [{cells(@least_while_resting, meta), awake}, {{:_, meta, __MODULE__}, :beam}],
      meta
    )
  end

  defp cells(count, meta) do
    any = {:_, meta, __MODULE__}
    List.duplicate(any, count - 1) ++ [{:|, meta, [any, any]}]
  end

  # A first map of a list pays for the probe.
  defp original(
         %{site: %{pace: %{way: :blocks}, source_is_range: false, backend: backend}} = offer
       )
       when backend in [nil, :auto] do
    source = offer.source

    Macro.prewalk(offer.code, fn
      {{:., dot, [Enum, :map]}, meta, [^source, _] = args} ->
        {{:., dot, [Unrolled, :map]}, meta, args}

      other ->
        other
    end)
  end

  defp original(offer), do: offer.code

  defp call(module, name, args, meta), do: {{:., meta, [module, name]}, meta, args}

  defp choice(subject, branches, meta) do
    clauses = for {pattern, body} <- branches, do: {:->, meta, [[pattern], body]}
    {:case, meta, [subject, [do: clauses]]}
  end
end
