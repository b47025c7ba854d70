defmodule Pelemay.Frontend.Sites.CallGraph do
  @moduledoc false
  # This module decides where a recursion enters native code. That cannot be in the recursion
  # itself, or a call that was handed back would try again at every level.
  #
  # Where every call from outside a group of recursive functions is in a block, those calls are the
  # sites. Any other group in a block gets `Pelemay.Frontend.Codegen.Entries`.

  alias Pelemay.Frontend.{Definitions, Locals}

  @type id :: Definitions.function_id()

  @typedoc """
  A call of one of the `targets` is a site. `groups` maps each recursive function to its group.
  The `entry_points` are the functions of `entered` groups that can be called from outside.
  """
  @type t :: %{
          groups: %{id() => [id()]},
          entered: [[id()]],
          entry_points: [id()],
          targets: MapSet.t(id())
        }

  @spec new(
          %{id() => [Definitions.clause()]},
          (Definitions.clause() -> boolean()),
          (id() -> boolean())
        ) :: t()
  def new(definitions, marked?, public?) do
    {groups, looping} = analyse(definitions)
    in_block? = &Enum.any?(definitions[&1], marked?)

    entered =
      for group <- groups,
          Enum.any?(group, in_block?),
          Enum.any?(group, public?) or
            Enum.any?(Map.drop(definitions, group), &enters?(&1, group, marked?)),
          do: Enum.sort(group)

    entry_points =
      for group <- entered,
          outside =
            for(
              {_, clauses} <- Map.drop(definitions, group),
              callee <- callees(clauses),
              do: callee
            ),
          function <- group,
          public?.(function) or function in outside or
            Definitions.defaults?(definitions[function]),
          do: function

    recursive = Enum.concat(groups)
    passes_on = &(not in_block?.(&1) or Definitions.defaults?(definitions[&1]))
    targets = Enum.filter(looping, &(&1 in recursive or passes_on.(&1))) -- Enum.concat(entered)

    %{
      groups: for(group <- groups, member <- group, into: %{}, do: {member, group}),
      entered: Enum.sort(entered),
      entry_points: entry_points,
      targets: MapSet.new(targets)
    }
  end

  @doc "`reached` returns the `roots`, and all that they call in turn."
  @spec reached(%{vertex => [vertex]}, [vertex]) :: [vertex] when vertex: term()
  def reached(_callees, []), do: []

  def reached(callees, roots) do
    {found, others} = Map.split(callees, roots)
    Map.keys(found) ++ reached(others, Enum.concat(Map.values(found)))
  end

  @spec callees([Definitions.clause()]) :: [id()]
  def callees(clauses), do: Locals.all(Enum.map(clauses, &elem(&1, 3)))

  defp analyse(definitions) do
    graph = :digraph.new()
    Enum.each(definitions, fn {function, _} -> :digraph.add_vertex(graph, function) end)

    for {function, clauses} <- definitions,
        callee <- callees(clauses),
        do: :digraph.add_edge(graph, function, callee)

    groups = :digraph_utils.cyclic_strong_components(graph)
    looping = :digraph_utils.reaching(Enum.concat(groups), graph)
    :digraph.delete(graph)
    {groups, looping}
  end

  defp enters?({_function, clauses}, group, marked?) do
    Enum.any?(clauses, fn {_, _, _, body} = clause ->
      from =
        if marked?.(clause),
          do: for({:&, _, [_]} = capture <- Macro.prewalker(body), do: capture),
          else: body

      Enum.any?(Locals.all(from), &(&1 in group))
    end)
  end
end
