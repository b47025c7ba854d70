defmodule Pelemay.Frontend.Codegen.Dispatch do
  @moduledoc false
  # This module builds the code that replaces a site, already in expanded form:
  #
  #     source = ...
  #
  #     case (if it looks worth trying, Dispatch.run(...)) do
  #       {:ok, result} -> result
  #       _ -> the original code, on source
  #     end
  #
  # The original stays in place, so it keeps its lines and its tail call. The few calls that a site
  # times on the BEAM run a copy of it, and so do those that resume.

  import Pelemay.Frontend.Codegen.Build, except: [variable: 1]
  alias Pelemay.Frontend.Sites.{FirstStage, Offer}
  alias Pelemay.Frontend.Syntax
  alias Pelemay.Runtime.{Dispatch, Probe, Resumption, ShortInputs, Unrolled}

  @typedoc "A maker returns the site's variable for a key."
  @type maker :: (term() -> Macro.t())

  # Counting more cells would itself slow short calls down. A site's feedback decides the rest.
  @least_for_a_program 5
  @least_while_resting 16
  @most_cells_in_place 12

  @spec build(Offer.t(), maker(), FirstStage.t() | nil) :: Macro.t()
  def build(offer, variable, nil) do
    original = original(offer)
    build(offer, variable, original, &timed(&1, copy(original)))
  end

  def build(offer, variable, first) do
    outcome = variable.(:outcome)
    meta = [generated: true, line: offer.site.line]
    erlang = &call(:erlang, &1, &2, meta)
    tests = [erlang.(:is_tuple, [outcome]), erlang.(:"=:=", [outcome, :interrupted])]
    pattern = {:when, meta, [outcome, erlang.(:orelse, tests)]}
    branch = {pattern, resumption(outcome, offer.source, first, variable, meta)}
    around(offer, variable, [branch, {any(), offer.code}])
  end

  @doc "`original` runs a call on the BEAM, and `timed` makes the code that does so for a timer."
  @spec build(Offer.t(), maker(), Macro.t(), (Macro.t() -> Macro.t())) :: Macro.t()
  def build(%{site: site} = offer, variable, original, timed) do
    meta = [generated: true, line: site.line]
    timer = variable.(:timer)

    timing =
      if Pelemay.Site.automatic?(site),
        do: [{{:=, meta, [{:{}, meta, [:time, any(), any(), any()]}, timer]}, timed.(timer)}],
        else: []

    around(offer, variable, timing ++ [{any(), original}])
  end

  @doc """
  `timed` builds a call that has no line. The Erlang compiler leaves out a line that repeats the
  one before it, and OTP 25 then drops that of a tail call, so the next branch would be reported
  at a wrong one.
  """
  @spec timed(Macro.t(), Macro.t()) :: Macro.t()
  def timed(timer, code), do: call(Dispatch, :timed, [timer, code], generated: true)

  @doc """
  `without_sites` returns the code that is left once the sites that are sure to compile are taken
  out.
  """
  @spec without_sites(Macro.t()) :: Macro.t()
  def without_sites(code) do
    Macro.prewalk(
      code,
      &with({:case, [{:pelemay, :dispatch}, {:links, false} | _], _} <- &1, do: nil)
    )
  end

  @doc """
  `rename` gives `variables` new names in `code`, so that the code around it can bind theirs.
  """
  @spec rename(Macro.t(), [Macro.t()], maker()) :: Macro.t()
  def rename(code, variables, variable) do
    new =
      variables |> Enum.with_index(&{Syntax.version(&1), variable.({:renamed, &2})}) |> Map.new()

    Macro.postwalk(code, &Map.get(new, Syntax.version(&1), &1))
  end

  # The last of `fallbacks` is the original.
  defp around(%{site: site} = offer, variable, fallbacks) do
    meta = [generated: true, line: site.line]
    bindings = for {name, value} <- offer.before, do: {:=, meta, [name, value]}
    result = variable.(:result)

    last =
      if site.backend == :beam,
        do: elem(List.last(fallbacks), 1),
        else:
          choice(
            attempt(offer, variable, meta),
            [{{:ok, result}, result} | fallbacks],
            [pelemay: :dispatch, links: site.links] ++ meta
          )

    {:__block__, [], bindings ++ [last]}
  end

  defp resumption(outcome, source, %{offer: alone} = first, variable, meta) do
    [timer, value] = Enum.map([:timer, :value], variable)
    keys = {:{}, [], Tuple.to_list(alone.site.keys)}
    run = call(Dispatch, :program, [:unknown, keys, alone.inputs], meta)
    native = {:fn, meta, [{:->, meta, [first.parameters, run]}]}
    args = [outcome, first.stage, source, copy(first.acc), copy(first.fun), native]
    rest = timed(timer, copy(first.later.(value)))
    choice(call(Resumption, :run, args, meta), [{{timer, value}, rest}], meta)
  end

  defp attempt(%{site: site, inputs: inputs}, variable, meta) do
    size = variable.(:size)
    %{class: class, driver: driver, least_elements: least} = site.growth
    {gate, _, _} = site.keys
    keys = {:{}, [], Tuple.to_list(site.keys)}

    run =
      &call(Dispatch, if(class == :blocks, do: :blocks, else: :program), [&1, keys, inputs], meta)

    probe = fn least, run ->
      choice(
        size_of(Enum.at(inputs, driver), least, site, variable, meta),
        [{:beam, :beam}, {size, run}],
        meta
      )
    end

    by_gate = fn resting, size ->
      branches = [{:resting, resting}, {:closed, :beam}, {any(), run.(size)}]
      choice(call(:persistent_term, :get, [gate, :closed], meta), branches, meta)
    end

    case class do
      _ when site.backend not in [nil, :auto] -> run.(:forced)
      :blocks -> probe.(least, run.(size))
      :linear -> probe.(@least_for_a_program, by_gate.(:beam, size))
      :nested -> by_gate.(awake_if_long(Enum.at(inputs, driver), keys, inputs, meta), :unknown)
      :unrelated -> by_gate.(:beam, :unknown)
    end
  end

  # `size_of` answers as `Probe.size/2` does, but saves that call for the commonest short inputs.
  defp size_of(source, least, site, variable, meta) do
    [a, b, step] = Enum.map([:first, :last, :step], variable)
    erlang = &call(:erlang, &1, &2, meta)
    short = if site.backend == :auto, do: :beam, else: call(ShortInputs, :verdict, [], meta)
    probed = call(Probe, :size, [least, source], meta)

    long =
      {cells(min(least, @most_cells_in_place), meta),
       if(least > @most_cells_in_place, do: probed, else: :long)}

    range = {:%{}, meta, [__struct__: Range, first: a, last: b, step: step]}
    few = erlang.(:<, [erlang.(:-, [b, a]), least - 1])

    shorts =
      for {pattern, guard} <- [
            {a, erlang.(:is_list, [a])},
            {a, erlang.(:<, [erlang.(:byte_size, [a]), 8 * least])},
            {range, erlang.(:andalso, [few, erlang.(:>, [step, 0])])}
          ],
          do: {{:when, meta, [pattern, guard]}, short}

    # Within a map's key, Elixir can translate a map pattern only in the head of a function. The
    # Erlang compiler inlines this one.
    probe = {:fn, meta, arrows([long | shorts] ++ [{any(), probed}], meta)}
    {{:., meta, [probe]}, meta, [source]}
  end

  defp awake_if_long(list, keys, inputs, meta) do
    awake = call(Dispatch, :awake, [keys, inputs], meta)

    choice(
      list,
      [{cells(@least_while_resting, meta), awake}, {any(), :beam}],
      meta
    )
  end

  defp cells(count, meta), do: List.duplicate(any(), count - 1) ++ [{:|, meta, [any(), any()]}]

  # If the first stage maps a list, unrolling it pays for the probe.
  defp original(
         %{site: %{growth: %{class: :blocks}, source_is_range: false, backend: backend}} = offer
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
end
