defmodule Pelemay.Runtime.Settings do
  @moduledoc false
  # The configuration and the environment, as they are when a module is loaded.

  require Logger
  alias Pelemay.Site

  @type t :: %{
          backend: Site.backend(),
          cache_dir: String.t(),
          dump_dir: String.t(),
          inline_terms: boolean()
        }

  @spec read() :: t()
  def read do
    %{
      backend: backend(),
      cache_dir: folder("PELEMAY_CACHE_DIR") || user_cache(),
      dump_dir: folder("PELEMAY_DUMP_DIR") || "",
      inline_terms: System.get_env("PELEMAY_TERMS") != "enif"
    }
  end

  defp backend do
    backend = Application.get_env(:pelemay, :backend) || :auto

    if backend in Site.backends() do
      backend
    else
      Logger.error(
        "config :pelemay, backend: #{inspect(backend)} is ignored, " <>
          "because it is not one of #{inspect(Site.backends())}"
      )

      :auto
    end
  end

  defp folder(variable) do
    case System.get_env(variable, "") do
      "" -> nil
      path -> Path.expand(path)
    end
  end

  defp user_cache do
    :filename.basedir(:user_cache, "pelemay")
  catch
    # A service may have no home, and then has no disk cache.
    :error, _ -> ""
  end
end
