defmodule Mix.Pelemay.SavedProfile do
  @moduledoc false
  # The kernels that real runs have needed, a line each. A line names its site by a hash of its code, so
  # one whose code or Pelemay has changed matches nothing, and is harmless.

  alias Pelemay.Runtime.{Native, Registry}

  @doc "Beside the lock file, so that the applications of an umbrella share one."
  @spec path() :: String.t()
  def path,
    do:
      Mix.Project.config()[:lockfile]
      |> Path.dirname()
      |> Path.join("pelemay.profile")
      |> Path.relative_to_cwd()

  @spec read() :: String.t()
  def read, do: if(File.regular?(path()), do: File.read!(path()), else: "")

  @doc "Keeps the saved lines of other runs."
  @spec with_kernels_in_use() :: iodata()
  def with_kernels_in_use do
    now =
      for module <- Registry.modules(),
          %{status: {:native, handle, _}} <- Registry.sites(module),
          {:ok, lines} <- [Native.list_kernels(handle)],
          line <- lines,
          do: line

    for line <- Enum.sort(Enum.uniq(now ++ String.split(read(), ~r/\R/, trim: true))),
        do: [line, "\n"]
  end
end
