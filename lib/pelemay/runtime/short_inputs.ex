defmodule Pelemay.Runtime.ShortInputs do
  @moduledoc false
  # This module says that a short input stays on the BEAM.
  # `Pelemay.Runtime.Probe.admit_short_inputs/0` replaces it with one that says `:short`.

  @spec verdict() :: :beam | :short
  def verdict, do: :beam
end
