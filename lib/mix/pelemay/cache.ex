defmodule Mix.Pelemay.Cache do
  @moduledoc false
  # The disk cache, as `c_src/jit/cache/disk_cache.hpp` lays it out.

  @spec folder() :: String.t() | nil
  def folder do
    root = Pelemay.Jit.Settings.read().cache_dir
    if root != "", do: Path.join(root, "kernels")
  end

  @doc "Only Pelemay's own files: the folder may be one that holds others too."
  @spec entries(String.t()) :: [String.t()]
  def entries(folder) do
    for group <- list(folder),
        {:ok, %{type: :directory}} <- [File.lstat(group)],
        file <- list(group),
        Path.basename(file) =~ ".kernel",
        do: file
  end

  @spec contents([String.t()]) :: String.t()
  def contents(entries) do
    bytes = Enum.sum(for file <- entries, {:ok, stat} <- [File.lstat(file)], do: stat.size)
    "#{length(entries)} entries (#{Float.round(bytes / 2 ** 20, 1)} MiB)"
  end

  defp list(folder) do
    case File.ls(folder) do
      {:ok, names} -> Enum.map(names, &Path.join(folder, &1))
      {:error, _} -> []
    end
  end
end
