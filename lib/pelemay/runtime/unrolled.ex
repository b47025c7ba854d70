defmodule Pelemay.Runtime.Unrolled do
  @moduledoc false
  # This module has an unrolled `Enum.map/2`, for the first stage of a call that stays on the
  # BEAM. Taking four elements a frame wins back the time that `Pelemay.Runtime.Probe` spent on
  # finding the list too short.

  @spec map(Enumerable.t(), (term() -> term())) :: list()
  def map([a, b, c, d | rest], fun) when is_list(rest) do
    [fun.(a), fun.(b), fun.(c), fun.(d) | map(rest, fun)]
  end

  def map([a, b, c], fun), do: [fun.(a), fun.(b), fun.(c)]
  def map([a, b], fun), do: [fun.(a), fun.(b)]
  def map([a], fun), do: [fun.(a)]
  def map([], _fun), do: []
  # This clause also takes the end of an improper list, which must raise as it does in `Enum`.
  def map(other, fun), do: Enum.map(other, fun)
end
