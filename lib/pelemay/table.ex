defmodule Pelemay.Table do
  @moduledoc false
  # This module reads the `.def` tables under `c_src/`, so that Elixir and C++ take each list from
  # one source. Modules call it while they are compiled and keep the rows, so a release needs no
  # `c_src/`.

  @root Path.expand("../../c_src", __DIR__)

  # A token is a comment, a string without escapes, a word, or any other single character.
  @token ~S{//.*|"[^"\\\n]*"|\w+|\S}

  @type field :: String.t() | integer()

  @doc """
  `read!` returns the rows of the table at `path`, and has `module` compiled again when that file
  changes.

  A row is written `NAME(field, ...)`. A field is a decimal integer, one that is shifted as in
  `1 << 20`, an identifier or a run of string literals. The last two are returned as strings, and
  anything else raises.
  """
  @spec read!(module(), Path.t()) :: [[field()]]
  def read!(module, path) do
    file = Path.expand(path, @root)
    Module.put_attribute(module, :external_resource, file)

    Regex.scan(Regex.compile!(@token), File.read!(file))
    |> Enum.concat()
    |> Enum.reject(&String.starts_with?(&1, "//"))
    |> rows(file)
  end

  @doc "`constant!` returns the value of a constant in `c_src/support/constants.def`."
  @spec constant!(module(), String.t()) :: field()
  def constant!(module, name) do
    read!(module, "support/constants.def") |> Map.new(&List.to_tuple/1) |> Map.fetch!(name)
  end

  defp rows([], _file), do: []
  defp rows([_name, "(" | tokens], file), do: fields(tokens, [], file)
  defp rows(tokens, file), do: malformed!(tokens, file)

  defp fields(["\"" <> _ = first, "\"" <> second | tokens], row, file),
    do: fields([String.replace_suffix(first, "\"", second) | tokens], row, file)

  defp fields([value, "<", "<", shift | tokens], row, file),
    do:
      fields(["#{String.to_integer(value) * 2 ** String.to_integer(shift)}" | tokens], row, file)

  defp fields([token, "," | tokens], row, file), do: fields(tokens, [field(token) | row], file)

  defp fields([token, ")" | tokens], row, file),
    do: [Enum.reverse([field(token) | row]) | rows(tokens, file)]

  defp fields(tokens, _row, file), do: malformed!(tokens, file)

  defp field(<<digit, _::binary>> = token) when digit in ?0..?9, do: String.to_integer(token)
  defp field(token), do: String.trim(token, "\"")

  @spec malformed!([String.t()], Path.t()) :: no_return()
  defp malformed!(tokens, file) do
    raise ArgumentError,
          "#{file} has a malformed row, at: #{tokens |> Enum.take(4) |> Enum.join(" ")}"
  end
end
