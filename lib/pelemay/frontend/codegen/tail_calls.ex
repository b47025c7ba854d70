defmodule Pelemay.Frontend.Codegen.TailCalls do
  @moduledoc false
  # This module trampolines the tail calls that leave a group of recursive functions, so that they
  # are made after the `try` of `Pelemay.Frontend.Codegen.Entries` has ended. It makes an outer
  # private copy of each function:
  #
  #     def loop(0, job), do: Other.finish(job)    def outer(0, job), do: {tag, 0, job}
  #     def loop(n, job), do: loop(n - 1, job)     def outer(n, job), do: outer(n - 1, job)
  #
  # The `try` then has the exit `{tag, 0, job} -> Other.finish(job)`. Only tail calls reach an outer
  # private copy, so no other caller meets such a tuple, and the recursion itself pays nothing.

  import Pelemay.Frontend.Codegen.Build
  alias Pelemay.Frontend.{Definitions, Locals, Syntax}
  alias Pelemay.Frontend.Serialise.Calls
  alias Pelemay.Frontend.Sites.CallGraph
  alias Pelemay.Runtime.{PrivateCopy, Unrolled}

  @typedoc """
  A namer returns the name of a member's private copy, and leaves any other function's as it is.
  """
  @type namer :: (Definitions.function_id(), PrivateCopy.role() -> atom())

  @tag :"$pelemay_tail_call"

  # These modules' functions return to themselves from a closure, which is code of the user's module.
  # So a `try` around them costs no tail call, and the closure can call the plain private copies.
  @iterators [Enum, Keyword, List, Map, MapSet, Unrolled, :lists, :maps]

  @doc """
  `escaping` returns the functions from which a chain of tail calls may leave the module. A call
  of any other needs no trampoline, since a frame of the module stays on the stack in plain Elixir
  too.
  """
  @spec escaping([Definitions.t()]) :: [Definitions.function_id()]
  def escaping(functions) do
    all = Enum.map(functions, &elem(&1, 0))

    edges =
      for {function, _, _, _} = definition <- functions,
          {_, exits} = trampoline([definition], all, fn {name, _}, _role -> name end),
          {_pattern, call} <- exits,
          do: {Locals.called(call) || :outside, function}

    callers = Enum.group_by(edges, &elem(&1, 0), &elem(&1, 1))
    CallGraph.reached(Map.merge(Map.new(all, &{&1, []}), callers), [:outside]) -- [:outside]
  end

  @doc """
  `trampoline` returns the outer copies, and the branches that make the calls which those return.
  """
  @spec trampoline([Definitions.t()], [Definitions.function_id()], namer()) ::
          {[Definitions.t()], [{pattern :: Macro.t(), Macro.t()}]}
  def trampoline(members, escaping, name) do
    state = %{members: Enum.map(members, &elem(&1, 0)), escaping: escaping, name: name, exits: []}
    {copies, state} = Enum.map_reduce(members, state, &outer/2)
    {copies, Enum.reverse(state.exits)}
  end

  defp outer({{_, arity} = function, _kind, meta, clauses}, state) do
    {clauses, state} =
      Enum.map_reduce(clauses, state, fn {meta, args, guards, body}, state ->
        {body, state} = tail(copy(body), state)
        {{[generated: true] ++ meta, args, guards, body}, state}
      end)

    {{{state.name.(function, :outer), arity}, :defp, meta, clauses}, state}
  end

  defp tail({:__block__, meta, [_ | _] = statements}, state) do
    {front, [last]} = Enum.split(statements, -1)
    {last, state} = tail(last, state)
    {{:__block__, meta, inner(front, state) ++ [last]}, state}
  end

  defp tail({form, meta, [_ | _] = args}, state) when form in [:case, :cond, :with] do
    {front, [blocks]} = Enum.split(args, -1)

    {blocks, state} =
      Enum.map_reduce(blocks, state, fn {key, block}, state ->
        {block, state} =
          if {form, key} == {:with, :do}, do: tail(block, state), else: bodies(block, state)

        {{key, block}, state}
      end)

    {{form, meta, inner(front, state) ++ [blocks]}, state}
  end

  defp tail({{:., _, [:erlang, operator]} = dot, meta, [left, right]}, state)
       when operator in [:andalso, :orelse] do
    {right, state} = tail(right, state)
    {{dot, meta, [inner(left, state), right]}, state}
  end

  # `then/2` expands to these two.
  defp tail({{:., dot, [{:fn, at, clauses}]}, meta, args}, state) do
    {clauses, state} = bodies(clauses, state)
    {{{:., dot, [{:fn, at, clauses}]}, meta, inner(args, state)}, state}
  end

  defp tail({{:., _, [{:&, _, [{:/, _, [{name, _, _}, arity]}]}]}, meta, args}, state)
       when is_atom(name) and length(args) == arity,
       do: tail({name, meta, args}, state)

  # Calling anything but a function of that arity raises, which must happen inside the `try`.
  defp tail({{:., dot, [function]}, meta, args}, state) do
    [callee | rest] = values = variables([function | args], {:applied, length(state.exits)})
    {leaving, state} = leave(values, &{{:., dot, [hd(&1)]}, meta, tl(&1)}, state)
    test = call(:erlang, :is_function, [callee, length(args)], meta)
    branches = [{true, leaving}, {false, {{:., dot, [callee]}, meta, rest}}]
    bind = {:=, meta, [{:{}, meta, values}, {:{}, meta, inner([function | args], state)}]}
    {{:__block__, [], [bind, choice(test, branches, meta)]}, state}
  end

  defp tail({callee, meta, args} = code, state) when is_list(args) do
    called = Locals.called(code)

    cond do
      called in state.members ->
        {{state.name.(called, :outer), meta, inner(args, state)}, state}

      called in state.escaping or leaves?(code) ->
        leave(inner(args, state), &{callee, meta, &1}, state)

      true ->
        {inner(code, state), state}
    end
  end

  defp tail(code, state), do: {inner(code, state), state}

  defp bodies(clauses, state) do
    Enum.map_reduce(clauses, state, fn {:->, meta, [head, body]}, state ->
      {body, state} = tail(body, state)
      {{:->, meta, [inner(head, state), body]}, state}
    end)
  end

  # A built-in function runs in its caller's frame.
  defp leaves?({{:., _, [module, _]}, _, _} = code) when is_atom(module) do
    {{:., _, [module, name]}, _, args} = Calls.canonical(code)
    not (:erlang.is_builtin(module, name, length(args)) or iterates?(code))
  end

  defp leaves?(_other), do: false

  defp iterates?({{:., _, [module, name]}, _, args})
       when module in @iterators and name != :get_lazy,
       do: Enum.any?(args, &Syntax.function?/1)

  defp iterates?(_other), do: false

  defp leave(args, make_call, %{exits: exits} = state) do
    index = length(exits)
    values = variables(args, {:passed, index})
    exit = {{:{}, [], [@tag, index | values]}, make_call.(values)}
    {{:{}, [], [@tag, index | args]}, %{state | exits: [exit | exits]}}
  end

  defp variables(list, key), do: Enum.with_index(list, fn _, index -> variable({key, index}) end)

  # `inner` renames the calls in code that is in no tail position. A closure may be called after
  # the `try` has ended, so it calls guarded private copies, which have a `try` of their own.
  defp inner(code, state) do
    cond do
      Syntax.function?(code) ->
        Locals.rename(code, &state.name.(&1, :guarded))

      iterates?(code) or not Enum.any?(Macro.prewalker(code), &Syntax.function?/1) ->
        Locals.rename(code, &state.name.(&1, :plain))

      true ->
        {code, nil} = Syntax.map_children(code, nil, &{inner(&1, state), &2})
        Locals.rename_own(code, &state.name.(&1, :plain))
    end
  end
end
