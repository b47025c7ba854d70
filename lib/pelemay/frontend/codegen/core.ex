defmodule Pelemay.Frontend.Codegen.Core do
  @moduledoc false
  # This module puts new definitions into a module's Core Erlang.
  #
  # They are translated by the callback that turns Elixir's debug information into Core Erlang. Its
  # input is private to Elixir, but each release must still read what older ones wrote.

  alias Pelemay.Frontend.Definitions
  alias Pelemay.Runtime.PrivateCopy

  @type t :: :cerl.c_module()

  # These functions describe the module as its author wrote it.
  @reflection [__info__: 1, behaviour_info: 1]

  @spec module(t()) :: module()
  def module(core), do: :cerl.concrete(:cerl.module_name(core))

  @spec file(t()) :: String.t()
  def file(core), do: elem(location(core), 0)

  @spec functions(t()) :: [Definitions.function_id()]
  def functions(core), do: Enum.map(:cerl.module_vars(core), &:cerl.var_name/1)

  @doc """
  `replace` swaps in the new definitions. `options` are those that the Erlang compiler gave the
  transform.
  """
  @spec replace(t(), [Definitions.t()], Definitions.function_id(), [term()]) :: t()
  def replace(core, definitions, on_load, options) do
    new = translate(core, definitions, options)
    reflects? = fn {name, _code} -> :cerl.var_name(name) in @reflection end
    others = :cerl.module_attrs(delete_attribute(core, :on_load))

    :cerl.update_c_module(
      core,
      :cerl.module_name(core),
      Enum.uniq_by(:cerl.module_exports(core) ++ :cerl.module_exports(new), &:cerl.var_name/1),
      others ++ [{:cerl.abstract(:on_load), :cerl.abstract([on_load])}],
      Enum.filter(:cerl.module_defs(core), reflects?) ++
        Enum.reject(name_closures(new), reflects?)
    )
  end

  @spec delete_attribute(t(), atom()) :: t()
  def delete_attribute(core, name) do
    :cerl.update_c_module(
      core,
      :cerl.module_name(core),
      :cerl.module_exports(core),
      Enum.reject(:cerl.module_attrs(core), &(:cerl.concrete(elem(&1, 0)) == name)),
      :cerl.module_defs(core)
    )
  end

  defp translate(core, definitions, options) do
    {file, line} = location(core)
    {earlier, later} = Enum.split_while(options, &(&1 != {:core_transform, Pelemay.Frontend}))

    information = %{
      module: module(core),
      line: line,
      file: file,
      relative_file: file,
      attributes: Keyword.take(attributes(core), [:nifs]),
      definitions: definitions,
      unreachable: [],
      deprecated: [],
      struct: nil,
      compile_opts:
        (earlier ++ Enum.reject(later, &match?({:core_transform, _}, &1))) -- [:from_core]
    }

    # The translation is linted, so code that later passes would reject fails here.
    case :elixir_erl.debug_info(:core_v1, module(core), {:elixir_v1, information, []}, [:to_core]) do
      {:ok, new} -> new
      {:error, reason} -> raise "Elixir could not translate the generated code (#{reason})"
    end
  end

  defp location(core) do
    [{file, line}] = Keyword.fetch!(attributes(core), :file)
    {List.to_string(file), line}
  end

  defp attributes(core) do
    for {name, value} <- :cerl.module_attrs(core),
        do: {:cerl.concrete(name), :cerl.concrete(value)}
  end

  # A closure may outlive the call that made it, so a private copy's closures are named after the original.
  # Their numbers start past any that the Erlang compiler can give to the original's own.
  defp name_closures(core) do
    {functions, _next} =
      Enum.map_reduce(:cerl.module_defs(core), :cerl_trees.size(core), &name_closures/2)

    functions
  end

  defp name_closures({variable, code}, number) do
    {name, arity} = :cerl.var_name(variable)

    case PrivateCopy.closure_prefix(name, arity) do
      nil ->
        {{variable, code}, number}

      prefix ->
        {body, number} =
          :cerl_trees.mapfold(&name_closure(&1, &2, prefix), number, :cerl.fun_body(code))

        {{variable, :cerl.update_c_fun(code, :cerl.fun_vars(code), body)}, number}
    end
  end

  defp name_closure(node, number, prefix) do
    if :cerl.is_c_fun(node),
      do: {:cerl.add_ann([{:id, {0, 0, :"#{prefix}#{number}-"}}], node), number + 1},
      else: {node, number}
  end
end
