defmodule Pelemay.Compiler.Names do
  @moduledoc false
  # What a serialised site calls a function, and the note that lets its definition be found.

  alias Pelemay.Compiler.{Definitions, Wire}

  @standard_modules [Enum, Stream, Map, List, Keyword, Integer, Float, :math, :lists, :maps]

  @spec of(Definitions.function_id() | mfa(), Wire.t()) :: {String.t(), Wire.t()}
  def of({name, arity} = local, %Wire{module: nil} = wire),
    do: {"#{name}/#{arity}", %{wire | called: [local | wire.called]}}

  def of({name, arity}, %Wire{module: module} = wire),
    do:
      note("#{inspect(module)}.#{name}/#{arity} (private)", {module, name, arity}, :private, wire)

  # The standard library grows between releases, and a call to what this one lacks must raise.
  def of({module, name, arity} = function, wire) do
    text = "#{inspect(module)}.#{name}/#{arity}"

    if module in @standard_modules and {name, arity} not in module.module_info(:exports),
      do: {"the undefined #{text}", wire},
      else: note(text, function, :public, wire)
  end

  defp note(text, function, access, wire),
    do: {text, %{wire | remote: Map.put(wire.remote, text, {function, access})}}
end
