defmodule Pelemay.Frontend.Sites.SpecHints do
  @moduledoc false
  # This module reads what a function's `@spec` says of its parameters, for choosing the kernels
  # to build ahead. A wrong or missing hint costs only speed.

  alias Pelemay.Frontend.{Definitions, Syntax}

  @typedoc """
  A hint lists what a value may be. With `:list`, the others are what its elements may be.
  """
  @type hint :: [:integer | :float | :boolean | :atom | :list | :range]

  @integers ~w(integer pos_integer non_neg_integer neg_integer byte char arity ..)a

  @saved :__pelemay_typespecs__

  @doc """
  `__before_compile__` saves the typespecs, which Elixir takes out of the module before the
  transform runs.
  """
  @spec __before_compile__(Macro.Env.t()) :: :ok
  def __before_compile__(%{module: module}) do
    own_types =
      for kind <- [:type, :typep, :opaque],
          {_, {:"::", _, [{name, _, _}, type]}, _} <- Module.get_attribute(module, kind) || [],
          into: %{},
          do: {name, type}

    Module.put_attribute(module, @saved, {Module.get_attribute(module, :spec) || [], own_types})
  end

  @doc "`of` returns a hint for each parameter that is a plain variable, by its version."
  @spec of(module(), Definitions.function_id(), Definitions.clause()) :: %{integer() => hint()}
  def of(module, function, {_meta, parameters, _guards, _body}) do
    {specs, own_types} = Module.get_attribute(module, @saved, {[], %{}})

    for {_, spec, _} <- specs,
        {parameter, type} <- Enum.zip(parameters, types(spec, function)),
        version = Syntax.version(parameter),
        reduce: %{} do
      hints ->
        Map.update(hints, version, hint(type, own_types), &Enum.uniq(&1 ++ hint(type, own_types)))
    end
  end

  defp types({:when, _, [spec, _]}, function), do: types(spec, function)

  defp types({:"::", _, [{name, _, types}, _]}, {name, arity}) when length(types) == arity,
    do: types

  defp types(_other, _function), do: []

  defp hint({:"::", _, [_name, type]}, own), do: hint(type, own)
  defp hint({:|, _, [left, right]}, own), do: Enum.uniq(hint(left, own) ++ hint(right, own))
  defp hint([element | _], own), do: [:list | hint(element, own) -- [:list, :range]]

  defp hint({name, _, [element]}, own) when name in [:list, :nonempty_list],
    do: hint([element], own)

  defp hint({{:., _, [{:__aliases__, _, [:Range]}, :t]}, _, _}, _own), do: [:range]
  defp hint({:number, _, _}, _own), do: [:integer, :float]
  defp hint({name, _, _}, _own) when name in @integers, do: [:integer]
  defp hint({name, _, _}, _own) when name in [:float, :boolean, :atom, :list], do: [name]

  defp hint({name, _, _}, own) when is_map_key(own, name),
    do: hint(own[name], Map.delete(own, name))

  defp hint(literal, _own) when is_integer(literal), do: [:integer]
  defp hint(literal, _own) when is_boolean(literal), do: [:boolean]
  defp hint(literal, _own) when is_atom(literal), do: [:atom]
  defp hint(_other, _own), do: []
end
