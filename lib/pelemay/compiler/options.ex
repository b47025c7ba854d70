defmodule Pelemay.Compiler.Options do
  @moduledoc false

  alias Pelemay.Site

  @typedoc "With no back end, the application's configuration chooses when the module is loaded."
  @type t :: %{backend: Site.backend() | nil, strict: boolean()}

  @spec parse(term()) :: {:ok, t()} | {:error, String.t()}
  def parse(options) do
    if Keyword.keyword?(options) do
      case Enum.find_value(options, &fault/1) do
        nil -> {:ok, %{backend: options[:backend], strict: Keyword.get(options, :strict, false)}}
        message -> {:error, message}
      end
    else
      {:error, "the options of defpelemay must be a keyword list, got: #{inspect(options)}"}
    end
  end

  defp known, do: [backend: Site.backends(), strict: [true, false]]

  defp fault({name, value}) do
    case Keyword.fetch(known(), name) do
      {:ok, values} ->
        if value not in values do
          "option #{inspect(name)} of defpelemay must be one of #{list(values)}, " <>
            "got: #{inspect(value)}"
        end

      :error ->
        "unknown option #{inspect(name)} for defpelemay; " <>
          "the known options are #{list(Keyword.keys(known()))}"
    end
  end

  defp list(values), do: Enum.map_join(values, ", ", &inspect/1)
end
