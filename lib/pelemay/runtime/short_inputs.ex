defmodule Pelemay.Runtime.ShortInputs do
  @moduledoc false
  # `Pelemay.Runtime.Probe.admit_short_inputs/0` replaces this module with one that says `:short`.

  @spec verdict() :: :beam | :short
  def verdict, do: :beam
end
