defmodule Pelemay.Compiler.Rewriter do
  @moduledoc false
  # Finds the sites in a clause, and puts a dispatch in front of each one that can be compiled.

  alias Pelemay.Compiler.{Definitions, DispatchCode, Expression, Options, Pipeline}
  alias Pelemay.Runtime.{Native, Probe}
  alias Pelemay.{Report, Site}

  @doc "Gives the new clause, and `sites` with its own in front."
  @spec rewrite(Definitions.clause(), Definitions.function_id(), Options.t(), Macro.Env.t(), [
          Site.t()
        ]) :: {Definitions.clause(), [Site.t()]}
  def rewrite({meta, args, guards, body}, function, options, env, sites) do
    blank = %Site{
      module: env.module,
      function: function,
      file: Path.relative_to_cwd(env.file),
      line: Keyword.get(meta, :line, env.line),
      stages: [],
      backend: options.backend,
      strict: options.strict
    }

    {body, sites} = walk(body, sites, blank)
    {{meta, args, guards, body}, sites}
  end

  defp walk({_, _, args} = code, sites, blank) when is_list(args) do
    source = DispatchCode.source_variable(length(sites))

    case longest_compilable(Pipeline.candidates(code), source, blank) do
      {:ok, pipeline, site, captures} -> dispatch(pipeline, site, captures, sites, blank)
      {:refused, site} -> refuse(code, site, sites, blank)
      :none -> other_call(code, sites, blank)
    end
  end

  defp walk({left, right}, sites, blank) do
    {[left, right], sites} = walk([left, right], sites, blank)
    {{left, right}, sites}
  end

  defp walk(list, sites, blank) when is_list(list) do
    Enum.map_reduce(list, sites, &walk(&1, &2, blank))
  end

  defp walk(leaf, sites, _blank), do: {leaf, sites}

  defp walk_inside({callee, meta, args}, sites, blank) do
    {[callee | args], sites} = walk([callee | args], sites, blank)
    {{callee, meta, args}, sites}
  end

  defp longest_compilable([], _source, _blank), do: :none

  defp longest_compilable([{_, stages} = pipeline | shorter], source, blank) do
    {code, captures} = Expression.encode(Pipeline.to_code({source, stages}), source)
    site = place(blank, stages)

    case check(code) do
      {:ok, least} -> {:ok, pipeline, %{site | code: code, least_elements: least}, captures}
      {:refused, refusal} when shorter == [] -> refused(site, refusal)
      {:refused, _} -> longest_compilable(shorter, source, blank)
    end
  end

  # A sum is left alone: the refusal belongs to the map inside it.
  defp refused(%{stages: [_map]} = site, refusal), do: {:refused, %{site | refusal: refusal}}
  defp refused(_site, _refusal), do: :none

  # With no NIF here, the machine that loads the module decides.
  defp check(code) do
    with {:error, _} <- Native.check(code), do: {:ok, Probe.longest()}
  end

  defp dispatch({source, stages}, site, captures, sites, blank) do
    {input, sites} = walk(source, sites, blank)
    names = for {name, _, _} <- captures, do: Atom.to_string(name)
    site = %{site | source_is_range: Pipeline.range?(source), capture_names: names}
    site = Site.with_keys(site, length(sites))
    {DispatchCode.build(site, {input, stages}, captures, length(sites)), [site | sites]}
  end

  defp other_call({callee, meta, args} = code, sites, blank) do
    if Pipeline.runs_function?(code) do
      %{stages: [name], line: line} = site = place(blank, [{callee, meta, tl(args)}])
      reason = "Pelemay does not compile #{name}"
      way_out = "It compiles chains of Enum.map/2, which may end in Enum.sum/1."

      refuse(
        code,
        %{site | refusal: %{line: line, reason: reason, way_out: way_out}},
        sites,
        blank
      )
    else
      walk_inside(code, sites, blank)
    end
  end

  defp refuse(_code, %{strict: true, refusal: refusal} = site, _sites, _blank) do
    description = Report.strict_failure(site, refusal)
    raise CompileError, file: site.file, line: refusal.line, description: description
  end

  defp refuse(code, site, sites, blank) do
    {code, sites} = walk_inside(code, sites, blank)
    {code, [site | sites]}
  end

  defp place(blank, [{_, meta, _} | _] = stages) do
    names =
      for {{:., _, [module, name]}, _, args} <- stages,
          do: Exception.format_mfa(module, name, length(args) + 1)

    %{blank | line: Keyword.get(meta, :line, blank.line), stages: names}
  end
end
