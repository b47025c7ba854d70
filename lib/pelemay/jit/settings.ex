defmodule Pelemay.Jit.Settings do
  @moduledoc false
  # This module reads the application's configuration and the environment. A site keeps the
  # settings that held when its module was loaded.

  require Logger
  alias Pelemay.Site

  @type t :: %{
          backend: Site.backend(),
          threads: Site.threads(),
          cores: pos_integer(),
          memory_limit: pos_integer(),
          device_memory_limit: pos_integer(),
          cache_dir: String.t(),
          dump_dir: String.t(),
          disabled_passes: [String.t()],
          inline_terms: boolean(),
          stress: boolean()
        }

  @spec read() :: t()
  def read do
    %{
      backend:
        setting(:backend, :auto, &(&1 in Site.backends()), "one of #{inspect(Site.backends())}"),
      threads: setting(:threads, :auto, &Site.threads?/1, Site.valid_threads()),
      cores: cores(),
      memory_limit:
        setting(:memory_limit, 2 ** 31, &(&1 in 1..(2 ** 62)), "a positive number of bytes"),
      device_memory_limit:
        setting(
          :device_memory_limit,
          2 ** 62,
          &(&1 in 1..(2 ** 62)),
          "a positive number of bytes"
        ),
      cache_dir: folder("PELEMAY_CACHE_DIR") || user_cache(),
      dump_dir: folder("PELEMAY_DUMP_DIR") || "",
      disabled_passes:
        String.split(System.get_env("PELEMAY_DISABLE_PASSES", ""), [",", " "], trim: true),
      inline_terms: System.get_env("PELEMAY_TERMS") != "enif",
      stress: System.get_env("PELEMAY_STRESS") not in [nil, "", "0"]
    }
  end

  # The last two limits may be `:unknown`, which sorts after any number.
  defp cores do
    Enum.min(
      for limit <- [:schedulers_online, :cpu_quota, :logical_processors_available],
          do: :erlang.system_info(limit)
    )
  end

  defp setting(key, default, valid?, expected) do
    value = Application.get_env(:pelemay, key) || default

    if valid?.(value) do
      value
    else
      Logger.error(
        "config :pelemay, #{key}: #{inspect(value)} is ignored, because it is not #{expected}"
      )

      default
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
