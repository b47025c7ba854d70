defmodule Mix.Pelemay.SavedProfile do
  @moduledoc false
  # A saved profile has a line for each kernel that real runs have needed. A line names its site
  # by a hash of the site's plan, and ends with the build of Pelemay that saved it. In format 1 a
  # line has no build.

  alias Pelemay.Jit.{Prebuilt, Registry}
  alias Pelemay.Nif

  @doc "The file is beside the lock file, so that the applications of an umbrella share one."
  @spec path() :: String.t()
  def path,
    do:
      Mix.Project.config()[:lockfile]
      |> Path.dirname()
      |> Path.join("pelemay.profile")
      |> Path.relative_to_cwd()

  @spec read() :: String.t()
  def read, do: if(File.regular?(path()), do: File.read!(path()), else: "")

  @doc """
  `with_kernels_in_use` returns the saved lines of other runs, and a line for each kernel in use
  now.
  """
  @spec with_kernels_in_use() :: iodata()
  def with_kernels_in_use do
    now =
      for module <- Registry.modules(),
          %{status: {:native, handle, _}} <- Registry.sites(module),
          {:ok, lines} <- [Nif.list_kernels(handle)],
          line <- lines,
          do: line <> stamp()

    for line <- Enum.sort(Enum.uniq(now ++ lines(read()))), do: [line, "\n"]
  end

  @doc "`of_other_builds` returns the lines whose sites may have another hash in this build."
  @spec of_other_builds(String.t()) :: String.t()
  def of_other_builds(profile) do
    stamp = stamp()
    profile |> lines() |> Enum.reject(&String.ends_with?(&1, stamp)) |> Enum.join("\n")
  end

  defp stamp, do: " #{Prebuilt.build()}"
  defp lines(text), do: text |> String.split(~r/\R/, trim: true) |> Enum.map(&String.trim/1)
end
