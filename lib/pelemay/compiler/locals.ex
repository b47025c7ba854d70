defmodule Pelemay.Compiler.Locals do
  @moduledoc false
  # The calls that expanded code makes within its module.

  @doc """
  Goes through the calls and captures of the module's own functions, inner ones first. `visit` gets
  `{name, arity}` and gives the name to call, or a module and a name.
  """
  @spec map(Macro.t(), acc, ({atom(), arity()}, acc -> {atom() | {module(), atom()}, acc})) ::
          {Macro.t(), acc}
        when acc: term()
  def map({:&, meta, [{:/, at, [{name, own, context}, arity]}]}, acc, visit) when is_atom(name) do
    {name, acc} = visit.({name, arity}, acc)

    {{:&, meta,
      [{:/, at, [if(is_atom(name), do: {name, own, context}, else: call(name, own, [])), arity]}]},
     acc}
  end

  # A segment's type looks like calls.
  def map({:"::", meta, [value, type]}, acc, visit) do
    {value, acc} = map(value, acc, visit)
    {type, acc} = in_sizes(type, acc, visit)
    {{:"::", meta, [value, type]}, acc}
  end

  def map({callee, meta, args} = code, acc, visit) when is_list(args) do
    {[callee | args], acc} = map([callee | args], acc, visit)

    case called(code) do
      nil ->
        {{callee, meta, args}, acc}

      {old, _} = function ->
        {name, acc} = visit.(function, acc)
        {if(name == old, do: {callee, meta, args}, else: call(name, meta, args)), acc}
    end
  end

  def map({left, right}, acc, visit) do
    {[left, right], acc} = map([left, right], acc, visit)
    {{left, right}, acc}
  end

  def map(list, acc, visit) when is_list(list),
    do: Enum.map_reduce(list, acc, &map(&1, &2, visit))

  def map(leaf, acc, _visit), do: {leaf, acc}

  @spec all(Macro.t()) :: [{atom(), arity()}]
  def all(code), do: code |> map([], &{elem(&1, 0), [&1 | &2]}) |> elem(1) |> Enum.uniq()

  @doc "The function that `code` itself calls, if it is a local call."
  @spec called(Macro.t()) :: {atom(), arity()} | nil
  def called({:super, meta, args}) when is_list(args),
    do: {elem(Keyword.fetch!(meta, :super), 1), length(args)}

  def called({name, _, args}) when is_atom(name) and is_list(args) do
    if not (Macro.special_form?(name, length(args)) or name in [:->, :<-, :when, :|, :/]),
      do: {name, length(args)}
  end

  def called(_other), do: nil

  defp call({module, name}, meta, args), do: {{:., meta, [module, name]}, meta, args}
  defp call(name, meta, args), do: {name, Keyword.delete(meta, :super), args}

  defp in_sizes({:-, meta, sides}, acc, visit) do
    {sides, acc} = Enum.map_reduce(sides, acc, &in_sizes(&1, &2, visit))
    {{:-, meta, sides}, acc}
  end

  defp in_sizes({trait, meta, args}, acc, visit) do
    {args, acc} = map(args, acc, visit)
    {{trait, meta, args}, acc}
  end
end
