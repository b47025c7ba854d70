defmodule Mix.Pelemay.Cache do
  @moduledoc false
  # This module lists the entries of the disk cache, which `c_src/jit/cache/disk_cache.hpp`
  # describes.

  alias Pelemay.Jit.Settings
  alias Pelemay.Table

  @folder Table.constant!(__MODULE__, "kCacheFolder")
  @extension Table.constant!(__MODULE__, "kCacheExtension")

  @spec folder() :: String.t() | nil
  def folder do
    root = Settings.read().cache_dir
    if root != "", do: Path.join(root, @folder)
  end

  @doc "`entries` returns only Pelemay's own files, since the folder may hold others too."
  @spec entries(String.t()) :: [String.t()]
  def entries(folder) do
    for group <- list(folder),
        {:ok, %{type: :directory}} <- [File.lstat(group)],
        file <- list(group),
        Path.basename(file) =~ @extension,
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
