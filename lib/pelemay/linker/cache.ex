defmodule Pelemay.Linker.Cache do
  @moduledoc false
  # This cache keeps what the linker has lately made of other modules. Reading one takes many
  # times as long as loading the module that needs it. The cache is in the dictionary of the
  # process that links, and only if that process has asked for one.

  alias Pelemay.Linker.Beam

  @doc "`reset` gives the calling process an empty cache."
  @spec reset() :: :ok
  def reset do
    Process.put(__MODULE__, %{})
    :ok
  end

  @doc "`get` returns `nil` if a module that the value was made from has changed since."
  @spec get(term()) :: term()
  def get(key) do
    case Process.get(__MODULE__) do
      %{^key => {value, versions}} -> if Enum.all?(versions, &unchanged?/1), do: value
      _ -> nil
    end
  end

  @doc "`put` stores a value. `versions` has the MD5 of each module that the value was made from."
  @spec put(term(), term(), %{module() => binary() | nil}) :: :ok
  def put(key, value, versions) do
    if cache = Process.get(__MODULE__),
      do: Process.put(__MODULE__, Map.put(cache, key, {value, versions}))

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
