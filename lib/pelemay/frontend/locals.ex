defmodule Pelemay.Frontend.Locals do
  @moduledoc false
  # This module finds and renames the calls that expanded code makes within its module.

  alias Pelemay.Frontend.{Definitions, Syntax}

  @typedoc "A renamer returns the name to call instead of a function, or a module and a name."
  @type renamer :: (Definitions.function_id() -> atom() | {module(), atom()})

  @doc "`all` returns the functions that the code calls or captures."
  @spec all(Macro.t()) :: [Definitions.function_id()]
  def all(code), do: code |> collect([]) |> elem(1) |> Enum.uniq()

  @doc "`called` returns the function that `code` itself calls, if it is a local call."
  @spec called(Macro.t()) :: Definitions.function_id() | nil
  def called({:super, meta, args}) when is_list(args),
    do: {elem(Keyword.fetch!(meta, :super), 1), length(args)}

  def called({name, _, args}) when is_atom(name) and is_list(args) do
    if not (Macro.special_form?(name, length(args)) or name in [:->, :<-, :|]),
      do: {name, length(args)}
  end

  def called(_other), do: nil

  @spec rename(Macro.t(), renamer()) :: Macro.t()
  def rename(code, renamer) do
    {code, nil} = Syntax.map_children(code, nil, &{rename(&1, renamer), &2})
    rename_own(code, renamer)
  end

  @doc "`rename_own` renames the call or capture that `code` itself is, and none inside it."
  @spec rename_own(Macro.t(), renamer()) :: Macro.t()
  def rename_own(code, renamer) do
    with {old, _} = function <- captured(code) || called(code),
         new when new != old <- renamer.(function),
         do: put_name(code, new),
         else: (_ -> code)
  end

  defp collect(code, found) do
    {code, found} = Syntax.map_children(code, found, &collect/2)
    {code, List.wrap(captured(code) || called(code)) ++ found}
  end

  defp captured({:&, _, [{:/, _, [{name, _, _}, arity]}]}) when is_atom(name), do: {name, arity}
  defp captured(_other), do: nil

  defp put_name({:&, meta, [{:/, at, [{_, own, context}, arity]}]}, name) do
    function = if is_atom(name), do: {name, own, context}, else: put_name({nil, own, []}, name)
    {:&, meta, [{:/, at, [function, arity]}]}
  end

  defp put_name({_, meta, args}, {module, name}), do: {{:., meta, [module, name]}, meta, args}
  defp put_name({_, meta, args}, name), do: {name, Keyword.delete(meta, :super), args}
end
