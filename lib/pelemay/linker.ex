defmodule Pelemay.Linker do
  @moduledoc false
  # The linker adds to a site's code the functions of other modules that it needs, one at a time
  # as the C++ compiler misses them. That proves them pure, since all that the compiler accepts
  # comes down to its own library. A standard function that is known to be pure, and does not compile,
  # becomes an upcall.

  alias Pelemay.Frontend.Serialise.{Expression, Wire}
  alias Pelemay.Linker.{Beam, Cache, Pure}
  alias Pelemay.Nif
  alias Pelemay.Site

  @typedoc """
  `constants` are more inputs for each call to pass. `versions` has the MD5 of each module that was
  read, which must be that of the loaded one.
  """
  @type link :: %{
          code: Site.code(),
          constants: [term()],
          versions: %{module() => binary()},
          growth: Site.growth()
        }

  @typedoc """
  The reach says which modules to read. While a project compiles, only Elixir's and Erlang's can
  be, and with `:standard` the functions of all others are taken to be pure.
  """
  @type reach :: :nothing | :standard | :all

  @most_functions 100

  @doc "`link` returns a refusal together with the modules whose change could lift it."
  @spec link(Site.code(), reach()) ::
          {:ok, link()} | {:refused, Site.refusal(), [module()]} | {:error, String.t()}
  def link(code, reach) do
    with nil <- Cache.get({:link, code, reach}) do
      outcome =
        go_on(%{code: code, constants: [], beams: %{}, call: nil, count: 0, pure: nil}, reach)

      if versions = versions_of(outcome), do: Cache.put({:link, code, reach}, outcome, versions)
      outcome
    end
  end

  defp versions_of({:ok, link}), do: link.versions
  defp versions_of({:error, _}), do: nil

  # A new `.beam` file can lift a refusal with no change to the loaded module. So a refusal is
  # cached only if all of its modules are standard ones.
  defp versions_of({:refused, _refusal, modules}) do
    if Enum.all?(modules, &Beam.standard?/1), do: Map.new(modules, &{&1, Beam.loaded_md5(&1)})
  end

  defp go_on(%{code: %{remote: remote}} = state, reach) do
    case Nif.check(state.code) do
      {:ok, growth} ->
        versions = for {module, {:ok, beam}} <- state.beams, into: %{}, do: {module, beam.md5}
        {:ok, %{code: state.code, constants: state.constants, versions: versions, growth: growth}}

      {:refused, %{missing: name} = refusal}
      when is_map_key(remote, name) and reach != :nothing ->
        # Other modules' code has no lines, so this is the user's own call.
        state = if refusal.line > 0, do: %{state | call: refusal}, else: state
        state = note_pure(state, refusal, remote[name])
        add(refusal, remote[name], %{state | count: state.count + 1}, reach)

      {:refused, refusal} ->
        refused(refusal, state, reach)

      {:error, _} = error ->
        error
    end
  end

  # `pure` is the outermost pure function that is being linked, with the state from before it.
  defp note_pure(state, refusal, {{module, _, _} = function, access}) do
    cond do
      state.pure != nil and refusal.line == 0 and Beam.standard?(module) -> state
      access == :public and Pure.function?(function) -> %{state | pure: {refusal.missing, state}}
      true -> %{state | pure: nil}
    end
  end

  defp add(refusal, _function, %{count: count} = state, reach) when count > @most_functions,
    do:
      refused(
        %{refusal | line: 0, reason: "it needs more than #{@most_functions} functions"},
        state,
        reach
      )

  defp add(refusal, {{module, name, arity}, access}, state, reach) do
    if reach == :standard and not Beam.standard?(module) do
      define(refusal.missing, module, [], state, reach)
    else
      beams = Map.put_new_lazy(state.beams, module, fn -> Beam.read(module) end)
      state = %{state | beams: beams}

      with {:ok, beam} <- beams[module],
           {:ok, clauses} <- Beam.clauses(beam, {name, arity}, access) do
        define(refusal.missing, module, clauses, state, reach)
      else
        :native ->
          refused(%{refusal | line: if(state.pure, do: 0, else: refusal.line)}, state, reach)

        {:unreadable, why, way_out} ->
          reason = "it calls #{refusal.missing}, #{why}"
          line = if state.pure, do: 0, else: refusal.line
          refused(%{refusal | line: line, reason: reason, way_out: way_out}, state, reach)
      end
    end
  end

  defp define(name, module, clauses, %{code: code} = state, reach) do
    given = for index <- 0..code.captures, do: {{:given, index}, nil}
    wire = %Wire{inputs: given, atoms: code.atoms, remote: code.remote, module: module}

    try do
      Expression.definition(name, clauses, wire)
    catch
      {:refused, refusal} -> refused(refusal, state, reach)
    else
      {bytes, wire} ->
        constants =
          for {_key, constant} <- Enum.drop(wire.inputs, length(given)), do: evaluate(constant)

        code = %{
          expression: Wire.add_child(code.expression, bytes),
          captures: code.captures + length(constants),
          atoms: wire.atoms,
          remote: wire.remote
        }

        go_on(%{state | code: code, constants: state.constants ++ constants}, reach)
    end
  end

  defp evaluate({:{}, _, fields}), do: List.to_tuple(evaluate(fields))
  defp evaluate({:%{}, _, pairs}), do: Map.new(evaluate(pairs))
  defp evaluate({:%, _, [name, map]}), do: Map.put(evaluate(map), :__struct__, name)
  defp evaluate({{:., _, [module, name]}, _, args}), do: apply(module, name, evaluate(args))
  defp evaluate({left, right}), do: {evaluate(left), evaluate(right)}
  defp evaluate(list) when is_list(list), do: Enum.map(list, &evaluate/1)
  defp evaluate(leaf), do: leaf

  defp refused(%{line: 0}, %{pure: {name, before}}, reach) do
    {{module, function, arity}, _} = before.code.remote[name]
    args = for index <- 1..arity//1, do: {:argument, [version: index], nil}
    upcall = {{:., [], [Pelemay.Runtime.Upcalls, :apply]}, [], [module, function, args]}
    define(name, module, [{[], args, [], upcall}], %{before | pure: nil}, reach)
  end

  defp refused(%{line: 0} = refusal, %{call: %{missing: name} = call} = state, _reach) do
    {{module, _, _}, _} = state.code.remote[name]
    inside = %{refusal | line: call.line, reason: "it calls #{name}, where #{refusal.reason}"}
    {:refused, if(Beam.standard?(module), do: call, else: inside), Map.keys(state.beams)}
  end

  defp refused(refusal, state, _reach), do: {:refused, refusal, Map.keys(state.beams)}
end
