defmodule Pelemay.Frontend.Serialise.Names do
  @moduledoc false
  # This module gives a function its name in a serialised site, and notes how to find its
  # definition.

  alias Pelemay.Frontend.Definitions
  alias Pelemay.Frontend.Serialise.Wire

  @standard_modules [Enum, Stream, Map, List, Keyword, Integer, Float, :math, :lists, :maps]

  @spec of(Definitions.function_id() | mfa(), Wire.t()) :: {String.t(), Wire.t()}
  def of({_name, _arity} = local, %Wire{module: nil} = wire),
    do: {local(local), %{wire | called: [local | wire.called]}}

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

  @doc """
  `local` quotes an odd name, so that it cannot pass for a function of another module.
  """
  @spec local(Definitions.function_id()) :: String.t()
  def local({name, arity}), do: "#{Macro.inspect_atom(:remote_call, name)}/#{arity}"

  defp note(text, function, access, wire),
    do: {text, %{wire | remote: Map.put(wire.remote, text, {function, access})}}
end
