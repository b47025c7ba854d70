defmodule Pelemay.Runtime.Twin do
  @moduledoc false
  # The names of the twins that `Pelemay.Compiler.Entries` makes, which errors do not show.

  @suffix " (plain)"

  @spec name(atom()) :: atom()
  def name(function), do: :"#{function}#{@suffix}"

  @spec raise_again(module(), :error | :exit | :throw, term(), Exception.stacktrace()) ::
          no_return()
  def raise_again(module, kind, reason, frames),
    do: :erlang.raise(kind, reason, restore(frames, module))

  defp restore([{module, name, arity, place} = frame | rest], module) do
    text = Atom.to_string(name)

    if String.contains?(text, @suffix) do
      own = {module, String.to_atom(String.replace(text, @suffix, "")), arity, place}
      [own | rest |> without_entry(own) |> restore(module)]
    else
      [frame | restore(rest, module)]
    end
  end

  defp restore([frame | rest], module), do: [frame | restore(rest, module)]
  defp restore([], _module), do: []

  defp without_entry([{module, name, _, _} | rest], {module, name, _, _}), do: rest
  defp without_entry(frames, _twin), do: frames
end
