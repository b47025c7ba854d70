defmodule Pelemay.Jit.VmFacts do
  @moduledoc false
  # This module asks the running VM what it does where releases differ.
  # `c_src/compiler/specialise/vm_facts.def` lists the facts.
  #
  # Some releases compute differently where the Erlang compiler knows that a value is a float, so
  # operations are tried both ways. The functions are public to hide their arguments from it.

  alias Pelemay.Table

  @type t :: %{atom() => boolean()}

  @scopes for [name, scope] <- Table.read!(__MODULE__, "compiler/specialise/vm_facts.def"),
              into: %{},
              do: {String.to_atom(name), scope}

  @just_over_a_tie 1 + 1 / 2 ** 11 + 1 / 2 ** 30

  @doc """
  `for_any_machine` returns the facts that also hold on another machine with this Elixir and this
  OTP.
  """
  @spec for_any_machine() :: t()
  def for_any_machine,
    do: Map.new(probe(), fn {name, holds} -> {name, holds and @scopes[name] == "release"} end)

  @spec probe() :: t()
  def probe do
    [zero, minus_zero] = for sign <- [0, 1], do: from_bits(<<sign::1, 0::63>>)
    sizes = [absolute(minus_zero) | absolutes(minus_zero)]

    rounded = [
      Float.round(-0.4),
      Float.round(minus_zero),
      Float.round(-0.001, 1),
      Float.ceil(-0.001, 1)
    ]

    rounded_zeros = for name <- [:round, :floor, :ceil], do: apply(Float, name, [minus_zero, 1])

    %{
      negation_is_ieee: negative?([negate(zero) | negations(zero)]),
      subtraction_is_ieee: negative?([subtract(minus_zero, 0) | subtractions(minus_zero, 0)]),
      abs_clears_sign: positive?(sizes),
      abs_keeps_sign: negative?(sizes),
      zeros_are_distinct: not same?(zero, minus_zero),
      rounding_keeps_sign: negative?(rounded),
      rounding_clears_sign: positive?(rounded),
      rounding_keeps_zero: negative?(rounded_zeros) and Enum.all?(rounded_zeros, &(&1 == 0)),
      halves_round_once: apply(__MODULE__, :half, [@just_over_a_tie]) == <<0x3C01::16>>,
      halves_round_twice: apply(__MODULE__, :half, [@just_over_a_tie]) == <<0x3C00::16>>,
      pow_is_tight: pow_is_tight?(),
      products_add_as_ieee: positive?(apply(__MODULE__, :products, [minus_zero, 2, 0]))
    }
  end

  @spec from_bits(<<_::64>>) :: float()
  def from_bits(<<float::float>>), do: float

  @spec half(float()) :: <<_::16>>
  def half(x), do: <<x::float-16>>

  @spec negate(number()) :: number()
  def negate(x), do: -x

  @spec negations(float()) :: [float()]
  def negations(x) when is_float(x), do: [-x, -(x * 2.0), -x * 2.0]

  @spec subtract(number(), number()) :: number()
  def subtract(x, y), do: x - y

  @spec subtractions(float(), integer()) :: [float()]
  def subtractions(x, y) when is_float(x), do: [x - y, x - 0, x * 2.0 - 0, minus_zero(x)]

  @spec minus_zero(number()) :: number()
  def minus_zero(x), do: x - 0

  @spec products(number(), number(), number()) :: [number()]
  def products(x, y, z), do: [x * y + z, z + y * x * y]

  @spec absolute(number()) :: number()
  def absolute(x), do: abs(x)

  @spec absolutes(float()) :: [float()]
  def absolutes(x) when is_float(x), do: [abs(x), abs(x * 2.0)]

  @spec same?(term(), term()) :: boolean()
  def same?(a, b), do: a === b

  # These squares have seven bits more than a float. One that is not near a tie has one right answer.
  defp pow_is_tight? do
    :os.type() == {:unix, :linux} and
      Enum.all?(1_000_000_000..1_000_002_000, fn x ->
        rem(x * x, 128) in 61..67 or :math.pow(x, 2) == x / 1 * x
      end)
  end

  defp negative?(floats), do: Enum.all?(floats, &(sign(&1) == 1))
  defp positive?(floats), do: Enum.all?(floats, &(sign(&1) == 0))

  defp sign(float) do
    <<sign::1, _::63>> = <<float::float>>
    sign
  end
end
