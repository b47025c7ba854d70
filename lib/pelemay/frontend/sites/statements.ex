defmodule Pelemay.Frontend.Sites.Statements do
  @moduledoc false
  # This module finds runs of statements that are better as one site: where one pipeline's list
  # goes on through a variable, or where several passes go over one list.

  alias Pelemay.Frontend.Sites.Pipeline
  alias Pelemay.Frontend.Syntax

  # Each run is offered to the compiler, which takes a moment.
  @most_runs 8

  @doc """
  `runs` returns the lengths of the runs at the start of `statements` that are worth trying,
  longest first.
  """
  @spec runs([Macro.t()], map()) :: [pos_integer()]
  def runs([first | _] = statements, known) do
    if stages?(first) do
      for {statement, index} <- Enum.with_index(statements, 1),
          index > 1,
          stages?(statement),
          run = Enum.take(statements, index),
          Enum.any?(Macro.prewalker(run), &Pipeline.worthwhile?(&1, known)),
          linked?(first, run) and linked?(statement, run) do
        index
      end
      |> Enum.take(@most_runs)
      |> Enum.reverse()
      |> or_to_the_end(length(statements))
    else
      []
    end
  end

  # The original of a whole block stays in one piece, and keeps the types that Erlang inferred in it.
  defp or_to_the_end([], _count), do: []
  defp or_to_the_end(lengths, count), do: Enum.uniq([count | lengths])

  defp stages?(statement), do: Pipeline.stages(statement) != []

  # `linked?` returns whether the statement makes or walks a list that another in the run makes or
  # walks.
  defp linked?(statement, run) do
    others = List.delete(run, statement)
    walked = walked(statement)

    not MapSet.disjoint?(walked, MapSet.union(walked(others), made(others))) or
      not MapSet.disjoint?(made([statement]), walked(others))
  end

  defp made(statements) do
    for statement <- statements,
        stages?(statement),
        variable <- Syntax.leaked(statement),
        into: MapSet.new(),
        do: Syntax.version(variable)
  end

  defp walked(code) do
    for part <- Macro.prewalker(code),
        enumerable <- enumerables(part),
        version = Syntax.version(enumerable),
        into: MapSet.new(),
        do: version
  end

  defp enumerables({{:., _, [module, name]}, _, [first, second | _]})
       when module in [Enum, Stream] and name in [:zip, :zip_with, :zip_reduce, :concat],
       do: [first, second]

  defp enumerables({:<-, _, [_, source]}), do: [source]
  defp enumerables(code), do: [Pipeline.source(code)]
end
