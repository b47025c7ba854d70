defmodule Pelemay.Compiler.Entries do
  @moduledoc false
  # Puts a dispatch in front of a group of recursive functions. The clauses of those that other code
  # calls move to private twins, which the group calls instead, and each of them becomes:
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

  @doc "Has the function call the twins, and makes its own if it is to have one."
  @spec split(module(), Definitions.function_id(), [Definitions.function_id()]) :: :ok
  def split(module, {name, _arity} = function, twins) do
    redirect = fn {callee, _} = called, nil ->
      {if(called in twins, do: Twin.name(callee), else: callee), nil}
    end

    clauses =
      for {meta, args, guards, body} <- Definitions.clauses(module, function),
          do: {meta, args, guards, elem(Locals.map(body, nil, redirect), 0)}

    if function in twins,
      do: Definitions.copy_as_private(module, function, Twin.name(name), clauses),
      else: Definitions.replace(module, function, clauses)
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
