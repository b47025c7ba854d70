defmodule Pelemay.Compiler.Entries do
  @moduledoc false
  # Puts a dispatch in front of a group of recursive functions. Their clauses move to private twins
  # that call only each other, and each function becomes:
  #
  #     def name(arguments) do
  #       case Dispatch.program(...) do
  #         {:ok, result} -> result
  #         _ -> its twin's result, or its twin's error with the names put back
  #       end
  #     end

  alias Pelemay.Compiler.{Definitions, DispatchCode, Locals, Offer}
  alias Pelemay.Runtime.Twin
  alias Pelemay.Site

  @doc "The function's own site, or `nil` for the definition that default arguments make."
  @spec offer(Definitions.function_id(), [Definitions.clause()], map()) ::
          {:ok, Offer.t()} | {:refused, Site.t()} | nil
  def offer({name, arity}, clauses, context) do
    if not Definitions.defaults?(clauses) do
      call = {name, [line: context.blank.line], arguments(arity)}
      Offer.first_accepted([%{code: call, before: [], source: nil}], context)
    end
  end

  @doc "Defines the function's twin."
  @spec split(module(), Definitions.function_id(), [Definitions.clause()], [
          Definitions.function_id()
        ]) :: :ok
  def split(module, {name, _arity} = function, clauses, group) do
    redirect = fn {callee, _} = called, nil ->
      {if(called in group, do: Twin.name(callee), else: callee), nil}
    end

    twin =
      for {meta, args, guards, body} <- clauses,
          do: {meta, args, guards, elem(Locals.map(body, nil, redirect), 0)}

    Definitions.copy_as_private(module, function, Twin.name(name), twin)
  end

  @doc "The one clause that is left of the function."
  @spec clause(Offer.t()) :: Definitions.clause()
  def clause(%{code: {name, meta, args}, site: site} = offer) do
    [kind, reason] = for number <- [0, 1], do: DispatchCode.variable(0, number)

    again =
      {{:., meta, [Twin, :raise_again]}, meta,
       [site.module, kind, reason, {:__STACKTRACE__, meta, nil}]}

    blocks = [do: {Twin.name(name), meta, args}, catch: [{:->, meta, [[kind, reason], again]}]]
    original = {:try, [pelemay: :twin] ++ meta, [blocks]}
    {meta, args, [], DispatchCode.build(%{offer | code: original}, &DispatchCode.variable(0, &1))}
  end

  defp arguments(arity), do: for(number <- 1..arity//1, do: DispatchCode.variable(1, number))
end
