defmodule Pelemay.Frontend.Codegen.Entries do
  @moduledoc false
  # This module puts a dispatch in front of a group of recursive functions. The clauses of each
  # one that other code calls move to a private copy, which the group calls instead, and the
  # function becomes:
  #
  #     def name(arguments) do
  #       case Dispatch.program(...) do
  #         {:ok, result} -> result
  #         _ -> guarded(arguments)
  #       end
  #     end
  #
  # The guarded private copy runs the clauses in a `try`, which puts the names back into a stack
  # trace. A tail call that leaves the group must not keep that frame, so it goes through a
  # trampoline (`Pelemay.Frontend.Codegen.TailCalls`).

  import Pelemay.Frontend.Codegen.Build
  alias Pelemay.Frontend.Codegen.{Dispatch, TailCalls}
  alias Pelemay.Frontend.{Definitions, Locals}
  alias Pelemay.Frontend.Sites.Offer
  alias Pelemay.Runtime.PrivateCopy
  alias Pelemay.Site

  @doc """
  `offer` returns the function's own site, or `nil` for the definition that default arguments
  make.
  """
  @spec offer(Definitions.function_id(), [Definitions.clause()], map()) ::
          {:ok, Offer.t()} | {:refused, Site.t()} | nil
  def offer({name, arity}, clauses, context) do
    if not Definitions.defaults?(clauses) do
      call = {name, [line: context.blank.line], arguments(arity)}
      Offer.first_accepted([%{code: call, before: [], source: nil}], context)
    end
  end

  @doc """
  `define` returns the definitions that replace the group's. Some may be unused. `entry_points` are
  as in `Pelemay.Frontend.Sites.CallGraph`, and `escaping` as in
  `Pelemay.Frontend.Codegen.TailCalls`.
  """
  @spec define([Definitions.t()], [Offer.t(), ...], %{entry_points: ids, escaping: ids}) :: [
          Definitions.t()
        ]
        when ids: [Definitions.function_id()]
  def define(members, offers, %{entry_points: entry_points, escaping: escaping}) do
    ids = Enum.map(members, &elem(&1, 0))

    # A member that only the group calls keeps its name for its plain clauses.
    name = fn {name, _} = function, role ->
      if function in ids and (role != :plain or function in entry_points),
        do: PrivateCopy.name(name, role),
        else: name
    end

    {outer, exits} = TailCalls.trampoline(members, escaping, name)

    group = %{
      module: hd(offers).site.module,
      names: PrivateCopy.names(ids),
      name: name,
      exits: exits
    }

    entries =
      for {function, _, _, _} = member <- members,
          function in entry_points,
          definition <- entry(Enum.find(offers, &(&1.site.function == function)), member, group),
          do: definition

    entries ++ Enum.flat_map(members, &[plain(&1, group), guarded(&1, group)]) ++ outer
  end

  defp plain({{_, arity} = function, _kind, meta, clauses}, group) do
    clauses =
      for {meta, args, guards, body} <- clauses,
          do: {meta, args, guards, Locals.rename(body, &group.name.(&1, :plain))}

    {{group.name.(function, :plain), arity}, :defp, meta, clauses}
  end

  defp guarded({{_, arity} = function, _kind, meta, _clauses}, group) do
    args = arguments(arity)
    role = if group.exits == [], do: :plain, else: :outer

    body =
      restoring_names({group.name.(function, role), at(meta), args}, group.exits, group, meta)

    one_clause(group.name.(function, :guarded), :defp, meta, args, body)
  end

  # The definition that default arguments make goes through the entry of the one that it calls.
  defp entry(nil, defaults, _group), do: [defaults]

  defp entry(%{code: {name, at, args}} = offer, {function, kind, meta, _clauses}, group) do
    copy = &{group.name.(function, &1), at, &2}
    timer = variable(:timer)
    timed = restoring_names(Dispatch.timed(timer, copy.(:plain, args)), [], group, meta)

    dispatch =
      Dispatch.build(
        offer,
        &variable/1,
        copy.(:guarded, args),
        &copy.(:timed, with_timer(args, &1))
      )

    [
      one_clause(name, kind, meta, args, dispatch),
      one_clause(group.name.(function, :timed), :defp, meta, with_timer(args, timer), timed)
    ]
  end

  # A function may already have as many arguments as the VM allows.
  defp with_timer([first | rest], timer) when length(rest) == 254, do: [{timer, first} | rest]
  defp with_timer(args, timer), do: [timer | args]

  defp restoring_names(code, exits, group, meta) do
    meta = at(meta)
    [kind, reason, value] = Enum.map([:kind, :reason, :value], &variable/1)
    frames = {:__STACKTRACE__, meta, nil}

    again =
      call(PrivateCopy, :raise_again, [kind, reason, frames, group.module, group.names], meta)

    blocks = [
      do: code,
      catch: [{:->, meta, [[kind, reason], again]}],
      else: arrows(exits ++ [{value, value}], meta)
    ]

    {:try, meta, [blocks]}
  end

  defp one_clause(name, kind, meta, args, body),
    do: {{name, length(args)}, kind, meta, [{meta, args, [], body}]}

  defp at(meta), do: [generated: true] ++ Keyword.take(meta, [:line])

  defp arguments(arity), do: for(number <- 1..arity//1, do: variable({:argument, number}))
end
