defmodule Pelemay.Linker.Erlang do
  @moduledoc false
  # This module turns Erlang's abstract code, with its imports and records expanded, into expanded
  # Elixir.
  #
  # A scope maps each bound name to its variable, or to `:unsafe` if only branches bound it.

  alias Pelemay.Frontend.Definitions

  @spec clauses([tuple()]) :: {:ok, [Definitions.clause()]} | :error
  def clauses(clauses) do
    {:ok,
     for clause <- clauses do
       {patterns, guards, body, _scope} = clause(clause, %{}, %{})
       {[], patterns, guards, body}
     end}
  catch
    :unsupported -> :error
  end

  # The head's names are compared with those in `pinned`, and hide any others.
  defp clause({:clause, _, patterns, alternatives, body}, pinned, outer) do
    {patterns, own} = patterns(patterns, pinned)
    scope = Map.merge(outer, own)

    guards =
      for tests <- alternatives,
          do: tests |> Enum.map(&value(&1, scope)) |> Enum.reduce(&erlang(:andalso, [&2, &1]))

    {body, scope} = Enum.map_reduce(body, scope, &statement/2)
    {patterns, guards, {:__block__, [], body}, scope}
  end

  defp arrows(clauses, pinned, scope) do
    Enum.map_reduce(clauses, %{}, fn clause, bound ->
      {patterns, guards, body, inner} = clause(clause, pinned, scope)

      head =
        if guards == [],
          do: patterns,
          else: [{:when, [], patterns ++ [Enum.reduce(guards, &{:when, [], [&2, &1]})]}]

      {{:->, [], [head, body]}, Map.merge(bound, inner)}
    end)
  end

  defp statement({:match, _, pattern, value}, scope) do
    {value, scope} = statement(value, scope)
    {[pattern], own} = patterns([pattern], scope)
    {{:=, [], [pattern, value]}, Map.merge(scope, own)}
  end

  defp statement({:case, _, subject, clauses}, scope) do
    {subject, scope} = statement(subject, scope)
    {arrows, bound} = arrows(clauses, scope, scope)

    {{:case, [], [subject, [do: arrows]]},
     Map.merge(Map.new(bound, &{elem(&1, 0), :unsafe}), scope)}
  end

  defp statement({:if, at, clauses}, scope) do
    any =
      for {:clause, _, [], guards, body} <- clauses,
          do: {:clause, at, [{:var, at, :_}], guards, body}

    statement({:case, at, {:atom, at, true}, any}, scope)
  end

  defp statement({:block, _, body}, scope) do
    {body, scope} = Enum.map_reduce(body, scope, &statement/2)
    {{:__block__, [], body}, scope}
  end

  defp statement(other, scope), do: {value(other, scope), scope}

  defp value({:var, _, name}, scope), do: variable(scope[name])
  defp value({:tuple, _, fields}, scope), do: {:{}, [], values(fields, scope)}
  defp value({:cons, _, head, tail}, scope), do: [{:|, [], values([head, tail], scope)}]
  defp value({:op, _, name, a}, scope), do: erlang(name, values([a], scope))
  defp value({:op, _, name, a, b}, scope), do: erlang(name, values([a, b], scope))

  defp value({:call, _, {:atom, _, name}, args}, scope),
    do: {local(name, length(args)), [], values(args, scope)}

  defp value({:call, _, {:remote, _, {:atom, _, module}, {:atom, _, name}}, args}, scope),
    do: {{:., [], [module, name]}, [], values(args, scope)}

  defp value({:call, _, function, args}, scope),
    do: {{:., [], [value(function, scope)]}, [], values(args, scope)}

  defp value({:fun, _, {:function, name, arity}}, _scope),
    do: {:&, [], [{:/, [], [{name, [], nil}, arity]}]}

  defp value({:fun, _, {:clauses, clauses}}, scope),
    do: {:fn, [], elem(arrows(clauses, %{}, scope), 0)}

  # A variable that such a form binds would stay bound for the code after it, so the form is
  # refused.
  defp value(form, scope) when elem(form, 0) in [:case, :if, :block] do
    {code, inner} = statement(form, scope)
    if map_size(inner) == map_size(scope), do: code, else: throw(:unsupported)
  end

  defp value(other, _scope), do: literal(other)

  defp values(forms, scope), do: Enum.map(forms, &value(&1, scope))

  defp patterns(forms, pinned), do: Enum.map_reduce(forms, %{}, &pattern(&1, &2, pinned))

  defp pattern({:var, _, :_}, own, _pinned), do: {{:_, [], nil}, own}

  defp pattern({:var, _, name}, own, pinned) when is_map_key(pinned, name),
    do: {{:^, [], [variable(pinned[name])]}, own}

  defp pattern({:var, _, name}, own, _pinned) do
    own = Map.put_new(own, name, {name, [version: "#{name}#{System.unique_integer()}"], nil})
    {own[name], own}
  end

  defp pattern({:tuple, _, fields}, own, pinned),
    do: compound(fields, own, pinned, &{:{}, [], &1})

  defp pattern({:cons, _, head, tail}, own, pinned),
    do: compound([head, tail], own, pinned, &[{:|, [], &1}])

  defp pattern({:match, _, left, right}, own, pinned),
    do: compound([left, right], own, pinned, &{:=, [], &1})

  defp pattern({:op, _, :-, {:integer, _, n}}, own, _pinned), do: {-n, own}
  defp pattern(other, own, _pinned), do: {literal(other), own}

  defp compound(parts, own, pinned, make) do
    {parts, own} = Enum.map_reduce(parts, own, &pattern(&1, &2, pinned))
    {make.(parts), own}
  end

  defp literal({sort, _, value}) when sort in [:integer, :float, :atom, :char, :string], do: value
  defp literal({nil, _}), do: []
  defp literal(_other), do: throw(:unsupported)

  defp variable({_, _, _} = variable), do: variable
  defp variable(_unsafe), do: throw(:unsupported)

  # A function may have the name of one of Elixir's special forms.
  defp local(name, arity) do
    if Macro.special_form?(name, arity) or name in [:super, :when],
      do: throw(:unsupported),
      else: name
  end

  defp erlang(name, args), do: {{:., [], [:erlang, name]}, [], args}
end
