defmodule Pelemay.Frontend.Options do
  @moduledoc false
  # This module checks the options of a block, and fills in their defaults.

  alias Pelemay.Site

  @typedoc """
  Where an option is `nil`, the application's configuration chooses when the module is loaded.
  """
  @type t :: %{
          backend: Site.backend() | nil,
          threads: Site.threads() | nil,
          math: :exact | :fast,
          strict: boolean()
        }

  @spec parse(term()) :: {:ok, t()} | {:error, String.t()}
  def parse(options) do
    if Keyword.keyword?(options) do
      case Enum.find_value(options, &fault/1) do
        nil ->
          {:ok,
           %{
             backend: options[:backend],
             threads: options[:threads],
             math: Keyword.get(options, :math, :exact),
             strict: Keyword.get(options, :strict, false)
           }}

        message ->
          {:error, message}
      end
    else
      {:error, "the options of defpelemay must be a keyword list, got: #{inspect(options)}"}
    end
  end

  defp known do
    [
      backend: {&(&1 in Site.backends()), "one of #{list(Site.backends())}"},
      math: {&(&1 in [:exact, :fast]), "one of :exact, :fast"},
      strict: {&is_boolean/1, "one of true, false"},
      threads: {&Site.threads?/1, Site.valid_threads()}
    ]
  end

  defp fault({name, value}) do
    case Keyword.fetch(known(), name) do
      {:ok, {valid?, expected}} ->
        if not valid?.(value),
          do: "option #{inspect(name)} of defpelemay must be #{expected}, got: #{inspect(value)}"

      :error ->
        "unknown option #{inspect(name)} for defpelemay; " <>
          "the known options are #{list(Keyword.keys(known()))}"
    end
  end

  defp list(values), do: Enum.map_join(values, ", ", &inspect/1)
end
