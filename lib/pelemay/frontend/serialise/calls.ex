defmodule Pelemay.Frontend.Serialise.Calls do
  @moduledoc false
  # This module gives one spelling to the calls that Elixir's releases expand differently. Before
  # 1.20 the expander turned them into Erlang's functions. Since then that waits until the
  # arguments have been evaluated, so that they keep their order.

  # Each entry has the function that the call becomes, and the index in the call of each of that
  # function's arguments.
  @reordered %{
    {Enum, :__in__, 2} => {Enum, :member?, [1, 0]},
    {Kernel, :elem, 2} => {:erlang, :element, [{:index, 1}, 0]},
    {Kernel, :put_elem, 3} => {:erlang, :setelement, [{:index, 1}, 0, 2]},
    {Kernel, :is_map_key, 2} => {:erlang, :is_map_key, [1, 0]},
    {Map, :delete, 2} => {:maps, :remove, [1, 0]},
    {Map, :fetch, 2} => {:maps, :find, [1, 0]},
    {Map, :fetch!, 2} => {:maps, :get, [1, 0]},
    {Map, :has_key?, 2} => {:maps, :is_key, [1, 0]},
    {Map, :put, 3} => {:maps, :put, [1, 2, 0]},
    {Map, :replace!, 3} => {:maps, :update, [1, 2, 0]},
    {Process, :group_leader, 2} => {:erlang, :group_leader, [1, 0]},
    {Tuple, :delete_at, 2} => {:erlang, :delete_element, [{:index, 1}, 0]},
    {Tuple, :duplicate, 2} => {:erlang, :make_tuple, [1, 0]},
    {Tuple, :insert_at, 3} => {:erlang, :insert_element, [{:index, 1}, 0, 2]}
  }

  @doc """
  `canonical` may reorder the arguments, so its result is only for analysis and never runs on the
  BEAM.
  """
  @spec canonical(Macro.t()) :: Macro.t()
  def canonical({{:., dot, [module, name]}, meta, args})
      when is_map_key(@reordered, {module, name, length(args)}) do
    {module, name, places} = @reordered[{module, name, length(args)}]
    {{:., dot, [module, name]}, meta, Enum.map(places, &argument(&1, args, meta))}
  end

  def canonical(other), do: other

  # Erlang counts a tuple's fields from one.
  defp argument({:index, place}, args, meta) do
    case Enum.at(args, place) do
      index when is_integer(index) -> index + 1
      index -> {{:., meta, [:erlang, :+]}, meta, [index, 1]}
    end
  end

  defp argument(place, args, _meta), do: Enum.at(args, place)
end
