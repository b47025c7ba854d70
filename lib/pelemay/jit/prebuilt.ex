defmodule Pelemay.Jit.Prebuilt do
  @moduledoc false
  # This module finds what `mix compile.pelemay` built for a module's application. That is a
  # library for each level of CPU, and an index, in `priv/pelemay/<platform>/`. Anything that is
  # damaged or from another build is passed over.

  alias Pelemay.Linker
  alias Pelemay.Linker.Beam
  alias Pelemay.Nif
  alias Pelemay.Site

  @typedoc "`lists` has, for each level, the list of the site's kernels in that level's library."
  @type entry :: %{link: Linker.link() | nil, lists: %{String.t() => String.t()}}
  @typedoc "`libraries` has the file name of each level's library."
  @type index :: %{
          build: String.t(),
          libraries: %{String.t() => String.t()},
          sites: %{Site.keys() => entry()}
        }
  @type t :: %{library: String.t(), level: String.t(), sites: %{Site.keys() => entry()}}

  @spec folder(String.t(), String.t()) :: String.t()
  def folder(app_dir, platform), do: Path.join([app_dir, "priv/pelemay", platform])

  @spec index_file(String.t()) :: String.t()
  def index_file(folder), do: Path.join(folder, "index")

  @spec encode(index()) :: binary()
  def encode(index) do
    bytes = :erlang.term_to_binary(index, [:compressed])
    :erlang.md5(bytes) <> bytes
  end

  @doc """
  `build` returns a digest of Pelemay's C++ source, which stays the same when a library is
  stripped.
  """
  @spec build() :: String.t() | nil
  def build do
    case File.read(Nif.library("build")) do
      {:ok, build} -> build
      {:error, _} -> nil
    end
  end

  @spec find(module(), Nif.target()) :: t() | nil
  def find(module, target) do
    with {:ok, app} <- :application.get_application(module),
         app_dir when is_list(app_dir) <- :code.lib_dir(app),
         folder = folder(to_string(app_dir), Nif.platform()),
         {:ok, <<checksum::binary-16, bytes::binary>>} <- File.read(index_file(folder)),
         ^checksum <- :erlang.md5(bytes),
         %{build: build, libraries: libraries, sites: sites} <- :erlang.binary_to_term(bytes),
         ^build <- build() do
      level = Enum.find(levels(target), "baseline", &is_map_key(libraries, &1))
      %{library: Path.join(folder, libraries[level]), level: level, sites: sites}
    else
      _ -> nil
    end
  end

  @doc "`link` returns the site's link, unless a module that it needs has changed since."
  @spec link(t() | nil, Site.t()) :: {:ok, Linker.link()} | nil
  def link(prebuilt, site) do
    with %{link: %{} = link} <- prebuilt[:sites][site.keys],
         true <-
           Enum.all?(link.versions, fn {module, md5} -> Beam.loaded_md5(module) in [nil, md5] end) do
      {:ok, link}
    else
      _ -> nil
    end
  end

  @doc """
  `settings` returns the settings through which `Pelemay.Nif.open_site/2` finds the site's
  prebuilt kernels.
  """
  @spec settings(t() | nil, Site.t()) :: %{
          prebuilt_library: String.t(),
          prebuilt_list: String.t()
        }
  def settings(prebuilt, site) do
    %{
      prebuilt_library: prebuilt[:library] || "",
      prebuilt_list: prebuilt[:sites][site.keys][:lists][prebuilt[:level]] || ""
    }
  end

  defp levels(%{levels: levels}) do
    case System.get_env("PELEMAY_CPU", "") do
      "" -> levels
      named -> Enum.drop_while(levels, &(&1 != named))
    end
  end
end
