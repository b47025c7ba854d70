defmodule Pelemay.Compiler.Expression do
  @moduledoc false
  # Serialises expanded code for the C++ compiler. `c_src/expression/expression.hpp` describes the
  # forms. What a call means, and whether it can be compiled, is decided there.

  alias Pelemay.Site

  @forms ~w(integer float atom variable input wildcard pin call capture fn apply clause case cond
            block match list raise unsupported)a
  @tags @forms |> Enum.with_index() |> Map.new()

  @constructs %{
    {}: "a tuple",
    %{}: "a map",
    %: "a struct",
    <<>>: "a binary or a string",
    |: "a list",
    for: "a comprehension",
    with: "`with`",
    try: "`try`",
    receive: "`receive`",
    super: "`super`"
  }

  @doc """
  Gives the code, and the outer variables that it reads, in the order that a call must pass them.
  `source` is the variable that holds the pipeline's input.
  """
  @spec encode(Macro.t(), Macro.t()) :: {Site.code(), [Macro.t()]}
  def encode(code, source) do
    state = %{line: 0, bound: MapSet.new(), inputs: [source], atoms: [false, true, nil]}
    {bytes, %{inputs: [_source | captures], atoms: atoms}} = expression(code, state)

    {%{expression: IO.iodata_to_binary(bytes), captures: length(captures), atoms: atoms},
     captures}
  end

  defp expression({_, meta, _} = code, %{line: outer} = state) do
    {bytes, state} = form(code, %{state | line: Keyword.get(meta, :line, outer)})
    {bytes, %{state | line: outer}}
  end

  defp expression(code, state), do: form(code, state)

  defp form(integer, state) when is_integer(integer), do: leaf(:integer, "#{integer}", state)
  defp form(float, state) when is_float(float), do: leaf(:float, <<float::float>>, state)
  defp form(list, state) when is_list(list), do: branch(:list, "", expressions(list), state)

  defp form(atom, state) when is_atom(atom) do
    {index, atoms} = intern(state.atoms, atom, &(&1 == atom))
    leaf(:atom, "#{index}", %{state | atoms: atoms})
  end

  # Elixir 1.14 leaves the sign of a literal as a call, also in a pattern.
  defp form({{:., _, [:erlang, :-]}, _, [float]}, state) when is_float(float) do
    <<sign::1, rest::63>> = <<float::float>>
    leaf(:float, <<1 - sign::1, rest::63>>, state)
  end

  defp form({{:., _, [:erlang, :-]}, _, [n]}, state) when is_integer(n), do: form(-n, state)
  defp form({{:., _, [:erlang, :+]}, _, [n]}, state) when is_number(n), do: form(n, state)

  defp form({{:., _, [:erlang, name]}, _, [_ | _] = args} = call, state)
       when name in [:error, :throw, :exit] do
    if name == :error or length(args) == 1, do: leaf(:raise, "", state), else: remote(call, state)
  end

  defp form({{:., _, [module, _]}, _, _} = call, state) when is_atom(module),
    do: remote(call, state)

  defp form({{:., _, [_, _]}, _, _}, state), do: unsupported("a field of a map", state)

  defp form({{:., _, [function]}, _, args}, state) do
    branch(:apply, "", expressions([function | args]), state)
  end

  defp form({:&, _, [{:/, _, [{{:., _, [module, name]}, _, []}, arity]}]}, state)
       when is_atom(module) do
    leaf(:capture, name_of(module, name, arity), state)
  end

  defp form({:&, _, [{:/, _, [{name, _, _}, arity]}]}, state) when is_atom(name) do
    leaf(:capture, "#{name}/#{arity}", state)
  end

  defp form({:&, _, [_]}, state), do: unsupported("a function of an unknown module", state)
  defp form({:fn, _, clauses}, state), do: branch(:fn, "", clauses(clauses), state)

  defp form({:case, _, [subject, [do: clauses]]}, state) do
    branch(:case, "", expressions([subject]) ++ clauses(clauses), state)
  end

  defp form({:cond, _, [[do: clauses]]}, state) do
    parts = Enum.flat_map(clauses, fn {:->, _, [[test], body]} -> [test, body] end)
    branch(:cond, "", expressions(parts), state)
  end

  defp form({:__block__, _, []}, state), do: form(nil, state)
  defp form({:__block__, _, steps}, state), do: branch(:block, "", expressions(steps), state)

  defp form({:=, _, [left, right]}, state) do
    branch(:match, "", patterns([left]) ++ expressions([right]), state)
  end

  defp form({name, _, args}, state) when is_list(args) do
    case @constructs do
      %{^name => what} -> unsupported(what, state)
      %{} -> branch(:call, "#{name}/#{length(args)}", expressions(args), state)
    end
  end

  defp form({name, _, _} = variable, state) do
    cond do
      version(variable) == nil -> unsupported("#{name}", state)
      version(variable) in state.bound -> leaf(:variable, "#{version(variable)}", state)
      true -> input(variable, state)
    end
  end

  defp form({_, _}, state), do: unsupported("a tuple", state)
  defp form(text, state) when is_binary(text), do: unsupported("a string", state)
  defp form(_other, state), do: unsupported("a value that is no number or atom", state)

  defp input(variable, state) do
    {index, inputs} = intern(state.inputs, variable, &(version(&1) == version(variable)))
    leaf(:input, "#{index}", %{state | inputs: inputs})
  end

  defp remote({{:., _, [module, name]}, _, args}, state) do
    branch(:call, name_of(module, name, length(args)), expressions(args), state)
  end

  # `:math` has grown between releases, and a call to what this one lacks must raise.
  defp name_of(:math, name, arity) do
    missing = if {name, arity} in :math.module_info(:exports), do: "", else: "the undefined "
    "#{missing}:math.#{name}/#{arity}"
  end

  defp name_of(module, name, arity), do: "#{inspect(module)}.#{name}/#{arity}"

  defp clause({:->, meta, [head, body]}, %{line: outer} = state) do
    {heads, guards} = split_guards(head)

    parts = [
      &branch(:list, "", patterns(heads), &1),
      &branch(:list, "", expressions(guards), &1),
      &expression(body, &1)
    ]

    {bytes, state} = branch(:clause, "", parts, %{state | line: Keyword.get(meta, :line, outer)})
    {bytes, %{state | line: outer}}
  end

  defp split_guards([{:when, _, heads_and_guard}]) do
    {heads, [guard]} = Enum.split(heads_and_guard, -1)
    {heads, alternatives(guard)}
  end

  defp split_guards(heads), do: {heads, []}

  defp alternatives({:when, _, [first, rest]}), do: alternatives(first) ++ alternatives(rest)
  defp alternatives(guard), do: [guard]

  defp pattern({:_, _, context}, state) when is_atom(context), do: leaf(:wildcard, "", state)
  defp pattern({:^, _, [variable]}, state), do: branch(:pin, "", expressions([variable]), state)
  defp pattern({:=, _, sides}, state), do: branch(:match, "", patterns(sides), state)

  # A variable that one pattern names twice must match itself.
  defp pattern({_, _, context} = variable, state) when is_atom(context) do
    if version(variable) in state.bound do
      pattern({:^, [], [variable]}, state)
    else
      state = %{state | bound: MapSet.put(state.bound, version(variable))}
      expression(variable, state)
    end
  end

  defp pattern(literal, state), do: expression(literal, state)

  defp version({_, meta, _}), do: meta[:version]

  defp intern(table, entry, same?) do
    case Enum.find_index(table, same?) do
      nil -> {length(table), table ++ [entry]}
      index -> {index, table}
    end
  end

  # A node's children are functions of the state, so that they are encoded in their order.
  defp expressions(list), do: for(code <- list, do: &expression(code, &1))
  defp patterns(list), do: for(code <- list, do: &pattern(code, &1))
  defp clauses(list), do: for(code <- list, do: &clause(code, &1))

  defp unsupported(what, state), do: leaf(:unsupported, what, state)
  defp leaf(form, text, state), do: branch(form, text, [], state)

  defp branch(form, text, children, %{line: line} = state) do
    {bytes, state} = Enum.map_reduce(children, state, fn child, state -> child.(state) end)
    head = <<Map.fetch!(@tags, form), line::32, byte_size(text)::32>>
    {[head, text, <<length(children)::32>> | bytes], state}
  end
end
