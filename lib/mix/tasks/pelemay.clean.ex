defmodule Mix.Tasks.Pelemay.Clean do
  @shortdoc "Empties the kernel cache"

  @moduledoc """
  Deletes the kernels, and what sites have learned, from the disk cache. Programs that are running
  carry on. `mix clean` deletes the kernels that were built ahead.
  """

  use Mix.Task
  alias Mix.Pelemay.Cache

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {[], []} = OptionParser.parse!(args, strict: [])

    case Cache.folder() do
      nil ->
        Mix.shell().info("There is no kernel cache.")

      folder ->
        entries = Cache.entries(folder)
        contents = Cache.contents(entries)
        Enum.each(entries, &File.rm/1)
        entries |> Enum.map(&Path.dirname/1) |> Enum.uniq() |> Enum.each(&File.rmdir/1)
        Mix.shell().info("Deleted #{contents} from #{folder}")
    end
  end
end
