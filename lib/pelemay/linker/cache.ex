defmodule Pelemay.Linker.Cache do
  @moduledoc false
  # What the linker has lately made of other modules. Reading one takes many times as long as loading
  # the module that needs it. Until the registry has started the cache, nothing is kept.

  alias Pelemay.Linker.Beam

  @spec start() :: :ok
  def start do
    :ets.new(__MODULE__, [:named_table, :public])
    :ok
  end

  @doc "Gives `nil` if a module that the value was made from has changed since."
  @spec get(term()) :: term()
  def get(key) do
    with [{_, value, versions}] <- :ets.lookup(__MODULE__, key),
         true <- Enum.all?(versions, &unchanged?/1) do
      value
    else
      _ -> nil
    end
  rescue
    ArgumentError -> nil
  end

  @doc "`versions` has the MD5 of each module that the value was made from."
  @spec put(term(), term(), %{module() => binary() | nil}) :: :ok
  def put(key, value, versions) do
    :ets.insert(__MODULE__, {key, value, versions})
    :ok
  rescue
    ArgumentError -> :ok
  end

  @spec clear() :: :ok
  def clear do
    :ets.delete_all_objects(__MODULE__)
    :ok
  end

  # The file of a module that is not loaded may have been compiled again, unless it is a standard one.
  defp unchanged?({module, md5}) do
    case Beam.loaded_md5(module) do
      nil -> Beam.standard?(module)
      loaded -> loaded == md5
    end
  end
end
