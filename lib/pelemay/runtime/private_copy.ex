defmodule Pelemay.Runtime.PrivateCopy do
  @moduledoc false
  # This module names the private copies that `Pelemay.Frontend.Codegen.Entries` makes, and keeps
  # those names out of errors.

  @typedoc """
  The `:plain` and `:outer` copies have the function's clauses, and the others call those.
  """
  @type role :: :plain | :outer | :guarded | :timed

  @typedoc """
  Each pair has the stem that the names of a function's copies start with, and the function's
  name.
  """
  @type names :: [{String.t(), String.t()}]

  @with_clauses [" (plain)", " (outer)"]
  @wrappers [" (guarded)", " (timed)"]

  # An atom in a module has at most 255 bytes, which a closure's name must fit in too.
  @longest_stem 200

  @spec name(atom(), role()) :: atom()
  def name(function, role), do: :"#{stem(Atom.to_string(function))} (#{role})"

  @spec names([{atom(), arity()}]) :: names()
  def names(functions),
    do:
      for({name, _} <- functions, text = Atom.to_string(name), uniq: true, do: {stem(text), text})

  @doc """
  `closure_prefix` returns how the names of a private copy's closures start, or `nil` for any
  other function.
  """
  @spec closure_prefix(atom(), arity()) :: String.t() | nil
  def closure_prefix(function, arity) do
    text = Atom.to_string(function)

    if String.ends_with?(text, @with_clauses),
      do: "-#{binary_part(text, 0, byte_size(text) - byte_size(hd(@with_clauses)))}/#{arity}-fun-"
  end

  @spec raise_again(:error | :exit | :throw, term(), Exception.stacktrace(), module(), names()) ::
          no_return()
  def raise_again(kind, reason, frames, module, names),
    do: :erlang.raise(kind, reason, Enum.flat_map(frames, &restore(&1, module, names)))

  defp restore({module, function, arity, place}, module, names) do
    text = Atom.to_string(function)

    if String.ends_with?(text, @wrappers),
      do: [],
      else: [{module, String.to_atom(Enum.reduce(names, text, &rename/2)), arity, place}]
  end

  defp restore(frame, _module, _names), do: [frame]

  # The Erlang compiler also puts a function's name into those of its closures and comprehensions.
  defp rename({stem, name}, text) do
    renamed = String.replace(text, [stem | Enum.map(@with_clauses, &(stem <> &1))], name)
    if length(String.to_charlist(renamed)) <= 255, do: renamed, else: text
  end

  defp stem(name) when byte_size(name) <= @longest_stem, do: name

  defp stem(name) do
    start = name |> String.to_charlist() |> Enum.take(32)
    "#{start}...#{Base.encode16(:erlang.md5(name), case: :lower)}"
  end
end
