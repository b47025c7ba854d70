defmodule Pelemay.Frontend.Serialise.Expression do
  @moduledoc false
  # This module serialises expanded code, and the functions of its module that it calls, for the
  # C++ compiler. What a call means, and whether it can be compiled, is decided there.

  import Pelemay.Frontend.Serialise.Wire
  alias Pelemay.Frontend.Codegen.Build
  alias Pelemay.Frontend.{Definitions, Syntax}
  alias Pelemay.Frontend.Serialise.{Calls, Data, Names, Pattern, Segments, Wire}
  alias Pelemay.Site

  @typedoc "`known` has, by version, the functions and streams that variables are known to hold."
  @type context :: %{
          :helpers => %{Definitions.function_id() => [Definitions.clause()]},
          :known => %{integer() => Macro.t()},
          optional(atom()) => term()
        }

  @constructs %{
    try: "`try`",
    receive: "`receive`"
  }

  @doc """
  `encode` returns the code, and the expressions that a call must pass: `source`, then the outer
  variables and the constants that the code reads.
  """
  @spec encode(Macro.t(), Macro.t(), context()) ::
          {:ok, Site.code(), [Macro.t()]} | {:refused, Site.refusal()}
  def encode(code, source, context) do
    wire = %Wire{inputs: [{Syntax.version(source), source}], known: context.known}
    {root, wire} = expression(code, wire)
    {definitions, wire} = definitions(wire, context.helpers, [])
    {bytes, wire} = branch(:site, "", for(part <- [root | definitions], do: &{part, &1}), wire)
    inputs = Enum.map(wire.inputs, &elem(&1, 1))

    {:ok,
     %{
       expression: IO.iodata_to_binary(bytes),
       captures: length(inputs) - 1,
       atoms: wire.atoms,
       remote: wire.remote
     }, inputs}
  catch
    {:refused, _} = refused -> refused
  end

  @spec parts([Macro.t()]) :: [Wire.part()]
  def parts(list), do: for(code <- list, do: &expression(code, &1))

  @spec expression(Macro.t(), Wire.t()) :: {iodata(), Wire.t()}
  def expression(code, wire) do
    code = Calls.canonical(code)
    meta = with({_, meta, _} <- code, do: meta, else: (_ -> []))
    at_line(meta, wire, if(Data.data?(code), do: &Data.encode(code, &1), else: &form(code, &1)))
  end

  @spec definition(String.t(), [Definitions.clause()], Wire.t()) :: {iodata(), Wire.t()}
  def definition(name, clauses, wire) do
    branch(
      :definition,
      name,
      Enum.with_index(clauses, fn clause, index -> &own_clause(clause, index, &1) end),
      wire
    )
  end

  defp definitions(wire, helpers, done) do
    case Enum.find(wire.called, &(is_map_key(helpers, &1) and not List.keymember?(done, &1, 0))) do
      nil ->
        {Enum.map(done, &elem(&1, 1)), wire}

      helper ->
        {bytes, wire} = definition(Names.local(helper), helpers[helper], wire)
        definitions(wire, helpers, [{helper, bytes} | done])
    end
  end

  defp own_clause({meta, args, guards, body}, index, wire) do
    clause(meta, args, guards, body, %{wire | scope: "#{index}_", bound: MapSet.new(), known: %{}})
  end

  defp form(integer, wire) when is_integer(integer), do: leaf(:integer, "#{integer}", wire)
  defp form(float, wire) when is_float(float), do: leaf(:float, <<float::float>>, wire)
  defp form(atom, wire) when is_atom(atom), do: atom(atom, wire)

  # A variable comes before the special forms, since it may have the name of one.
  defp form({name, _, context} = code, wire) when is_atom(context) do
    version = Syntax.version(code) || refuse("#{name}", wire)

    cond do
      version in wire.bound -> variable(version, wire)
      is_map_key(wire.known, version) -> expression(wire.known[version], wire)
      true -> input(version, code, wire)
    end
  end

  # Elixir 1.14 leaves the sign of a literal as a call, also in a pattern.
  defp form({{:., _, [:erlang, :-]}, _, [float]}, wire) when is_float(float) do
    <<sign::1, rest::63>> = <<float::float>>
    leaf(:float, <<1 - sign::1, rest::63>>, wire)
  end

  defp form({{:., _, [:erlang, :-]}, _, [n]}, wire) when is_integer(n), do: form(-n, wire)
  defp form({{:., _, [:erlang, :+]}, _, [n]}, wire) when is_number(n), do: form(n, wire)

  defp form({{:., _, [:erlang, name]}, _, [_ | rest]}, wire)
       when name == :error or (name in [:throw, :exit] and rest == []) do
    leaf(:raise, "", wire)
  end

  # The BEAM makes an empty array, so that native code needs to know only how to fill one.
  defp form({{:., _, [Pelemay.Array, :new]}, meta, [type]}, wire) do
    if not Syntax.simple?(type) or Syntax.version(type) in wire.bound,
      do: refuse("an array whose type it works out itself", wire)

    made = {{:., meta, [Pelemay.Array, :new_or_nil]}, meta, [type]}

    branch(
      :call,
      "Pelemay.Array.new/1",
      [&input({:array, Syntax.version(type) || Macro.to_string(type)}, made, &1)],
      wire
    )
  end

  defp form({:<<>>, _, segments}, wire),
    do: Segments.encode(segments, fn inner -> &expression(inner, &1) end, wire)

  defp form({{:., _, [module, name]}, _, args}, wire) when is_atom(module),
    do: call({module, name, length(args)}, args, wire)

  # For anything but a map this bails out, and so leaves a call on a module to the BEAM.
  defp form({{:., _, [map, key]}, meta, args}, wire) do
    if args != [] or meta[:no_parens] != true,
      do: refuse("a module that is only known when the program runs", wire)

    branch(:call, ":erlang.map_get/2", parts([key, map]), wire)
  end

  defp form({{:., _, [function]}, _, args}, wire),
    do: branch(:apply, "", parts([function | args]), wire)

  defp form({:&, _, [{:/, _, [{{:., _, [module, name]}, _, []}, arity]}]}, wire)
       when is_atom(module) do
    capture({module, name, arity}, wire)
  end

  defp form({:&, _, [{:/, _, [{name, _, _}, arity]}]}, wire) when is_atom(name) do
    capture({name, arity}, wire)
  end

  defp form({:&, _, [_]}, wire),
    do: refuse("a function of a module that is only known when the program runs", wire)

  defp form({:fn, _, clauses}, wire), do: branch(:fn, "", clauses(clauses), wire)

  defp form({:case, _, [subject, [do: clauses]]}, wire) do
    branch(:case, "", parts([subject]) ++ clauses(clauses), wire)
  end

  defp form({:cond, _, [[do: clauses]]}, wire) do
    branch(
      :cond,
      "",
      parts(Enum.flat_map(clauses, fn {:->, _, [[test], body]} -> [test, body] end)),
      wire
    )
  end

  defp form({:with, meta, args}, wire), do: expression(Syntax.with_as_cases(meta, args), wire)
  defp form({:__block__, _, []}, wire), do: form(nil, wire)
  defp form({:__block__, _, steps}, wire), do: branch(:block, "", parts(steps), wire)

  defp form({:=, _, [left, right]}, wire),
    do: branch(:match, "", Pattern.together([left]) ++ parts([right]), wire)

  defp form({:for, _, args}, wire) do
    {steps, [options]} = Enum.split(args, -1)
    if options[:uniq], do: refuse("a comprehension with :uniq", wire)

    {option, last} =
      case Keyword.fetch(options, :reduce) do
        {:ok, start} -> {"reduce", [accumulator(start) | parts([{:fn, [], options[:do]}])]}
        :error -> {"into", [accumulator(Keyword.get(options, :into, [])) | parts([options[:do]])]}
      end

    branch(
      :for,
      option,
      Enum.map(Enum.flat_map(steps, &guard_as_filter/1), &qualifier/1) ++ last,
      wire
    )
  end

  # Default arguments call the whole function this way, and so does an overriding one.
  defp form({:super, meta, args}, wire) when is_list(args) do
    {_kind, name} = Keyword.fetch!(meta, :super)
    call({name, length(args)}, args, wire)
  end

  defp form({name, _, args}, wire) when is_list(args) do
    if what = @constructs[name],
      do: refuse(what, wire),
      else: call({name, length(args)}, args, wire)
  end

  defp form(_other, wire), do: refuse("a value that cannot be written in code", wire)

  defp call(function, args, wire) do
    {text, wire} = Names.of(function, wire)
    place = if tuple_size(function) == 3, do: Tuple.delete_at(function, 2), else: {nil, nil}
    branch(:call, text, Enum.with_index(args, &argument(Tuple.insert_at(place, 2, &2), &1)), wire)
  end

  defp capture(function, wire) do
    {text, wire} = Names.of(function, wire)
    leaf(:capture, text, wire)
  end

  # A short list after `in` is compared element by element, which vector code can do.
  defp argument(place, list)
       when place in [{Enum, :member?, 0}, {:lists, :member, 1}] and is_list(list) do
    if Syntax.constant?(list),
      do: &branch(:list, "", parts(list), &1),
      else: &expression(list, &1)
  end

  defp argument({module, _name, index}, code)
       when module in [Enum, Stream, List, :lists] and index > 0,
       do: accumulator(code)

  defp argument(_place, code), do: &expression(code, &1)

  defp accumulator(""), do: &leaf(:bits, "", &1)

  defp accumulator(code),
    do: if(Data.data?(code), do: &Data.encode_in_parts(code, &1), else: &expression(code, &1))

  # Elixir runs a generator's guard as an expression, which raises on an error or on no boolean.
  defp guard_as_filter({:<-, meta, [{:when, _, _} = head, source]}) do
    {[pattern], guards} = split_guards([head])
    any = List.foldr(guards, false, &Build.call(:erlang, :orelse, [&1, &2], meta))
    [{:<-, meta, [pattern, source]}, any]
  end

  defp guard_as_filter(step), do: [step]

  defp qualifier({:<-, meta, [pattern, source]}) do
    children = parts([source]) ++ Pattern.together([pattern])
    &at_line(meta, &1, fn wire -> branch(:generator, "", children, wire) end)
  end

  defp qualifier({:<<>>, meta, [{:<-, _, [pattern, source]}]}) do
    children = parts([source]) ++ Pattern.together([pattern])
    &at_line(meta, &1, fn wire -> branch(:bits_generator, "", children, wire) end)
  end

  defp qualifier(filter), do: &expression(filter, &1)

  defp clauses(list) do
    for {:->, meta, [head, body]} <- list do
      {patterns, guards} = split_guards(head)
      &clause(meta, patterns, guards, body, &1)
    end
  end

  defp clause(meta, patterns, guards, body, wire) do
    lists =
      for children <- [Pattern.together(patterns), parts(guards)],
          do: &branch(:list, "", children, &1)

    at_line(meta, wire, &branch(:clause, "", lists ++ parts([body]), &1))
  end

  defp split_guards([{:when, _, heads_and_guard}]) do
    {heads, [guard]} = Enum.split(heads_and_guard, -1)
    {heads, alternatives(guard)}
  end

  defp split_guards(heads), do: {heads, []}

  defp alternatives({:when, _, [first, rest]}), do: alternatives(first) ++ alternatives(rest)
  defp alternatives(guard), do: [guard]
end
