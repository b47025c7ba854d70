defmodule Pelemay.Compiler.DispatchCode do
  @moduledoc false
  # The code that takes a pipeline's place, already in expanded form:
  #
  #     source = ...
  #
  #     case (case Probe.size(least, source) do
  #             :beam -> :pelemay_hand_back
  #             size -> Dispatch.run(size, keys, source, captures)
  #           end) do
  #       :pelemay_hand_back -> the original stages, on source
  #       result -> result
  #     end
  #
  # The original is written once and in place, so it keeps its lines and its tail call.

  alias Pelemay.Compiler.Pipeline
  alias Pelemay.Runtime.{Dispatch, Probe, Unrolled}
  alias Pelemay.Site

  @hand_back Dispatch.hand_back()

  @doc "`index` is the site's own in its module."
  @spec build(Site.t(), Pipeline.t(), [Macro.t()], non_neg_integer()) :: Macro.t()
  def build(%Site{backend: :beam}, pipeline, _captures, _index), do: Pipeline.to_code(pipeline)

  def build(site, {input, stages}, captures, index) do
    meta = [generated: true, line: site.line]
    source = source_variable(index)
    result = variable(:result, index, 1)
    original = Pipeline.to_code({source, repay_probe(site, stages)})
    attempt = attempt(site, source, captures, variable(:size, index, 2), meta)

    {:__block__, [],
     [
       {:=, meta, [source, input]},
       choice(attempt, [{@hand_back, original}, {result, result}], meta)
     ]}
  end

  @spec source_variable(non_neg_integer()) :: Macro.t()
  def source_variable(index), do: variable(:source, index, 0)

  defp attempt(site, source, captures, size, meta) do
    keys = {:{}, [], Tuple.to_list(site.keys)}
    run = &call(Dispatch, :run, [&1, keys, source, captures], meta)

    if probes?(site) do
      probe = call(Probe, :size, [site.least_elements, source], meta)
      choice(probe, [{:beam, @hand_back}, {size, run.(size)}], meta)
    else
      run.(:forced)
    end
  end

  defp repay_probe(site, [{{:., dot, [Enum, :map]}, meta, args} | later] = stages) do
    if probes?(site), do: [{{:., dot, [Unrolled, :map]}, meta, args} | later], else: stages
  end

  defp probes?(site), do: site.backend in [nil, :auto]

  # Elixir tells variables apart by version, and counts its own up from zero.
  defp variable(name, index, offset) do
    {name, [generated: true, version: -(3 * index + offset + 1)], __MODULE__}
  end

  defp call(module, name, args, meta), do: {{:., meta, [module, name]}, meta, args}

  defp choice(subject, branches, meta) do
    clauses = for {pattern, body} <- branches, do: {:->, meta, [[pattern], body]}
    {:case, meta, [subject, [do: clauses]]}
  end
end
