defmodule Pelemay.Runtime.Probe do
  @moduledoc false
  # The size probe keeps small calls on the BEAM, for about two nanoseconds a list cell.

  alias Pelemay.Runtime.ShortInputs
  alias Pelemay.Table

  # The compiler keeps a site's `least_elements` within this range.
  @shortest Table.constant!(__MODULE__, "kShortestProbe")
  @longest Table.constant!(__MODULE__, "kLongestProbe")

  @spec longest() :: pos_integer()
  def longest, do: @longest

  @doc """
  `size` returns `:long` for a list, range or map of at least `least` elements, or for that many
  words of bits.
  """
  @spec size(pos_integer(), term()) :: :long | :short | :beam
  for least <- @shortest..@longest do
    cells = Enum.reduce(1..least, quote(do: _), fn _, tail -> quote(do: [_ | unquote(tail)]) end)
    def size(unquote(least), unquote(cells)), do: :long
  end

  def size(least, %Range{first: first, last: last, step: step})
      when (step === 1 and last - first + 1 >= least) or
             (step !== 1 and div(last - first, step) + 1 >= least),
      do: :long

  def size(least, bits) when byte_size(bits) >= 8 * least, do: :long

  def size(least, %{__struct__: Pelemay.Array, data: data}) when byte_size(data) >= 8 * least,
    do: :long

  def size(_least, %{__struct__: Pelemay.Array, data: {_, _, _, _}}), do: :long

  def size(least, map) when map_size(map) >= least and not is_struct(map), do: :long
  def size(_least, _source), do: ShortInputs.verdict()

  {:ok, ShortInputs, admitting} =
    :compile.forms(
      [
        {:attribute, 1, :module, ShortInputs},
        {:attribute, 1, :export, [verdict: 0]},
        {:function, 1, :verdict, 0, [{:clause, 1, [], [], [{:atom, 1, :short}]}]}
      ],
      [:deterministic]
    )

  @doc """
  After `admit_short_inputs`, small calls go as far as their site's gate. That is needed once the
  configuration has forced a back end on some site. It swaps a module, because reading a flag in
  every small call would cost half of the 30 ns that Pelemay may add to one.
  """
  @spec admit_short_inputs() :: :ok
  def admit_short_inputs do
    if :short not in [ShortInputs.verdict()] do
      {:module, _} = :code.load_binary(ShortInputs, :code.which(ShortInputs), unquote(admitting))
    end

    :ok
  end
end
