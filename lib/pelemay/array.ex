defmodule Pelemay.Array do
  @moduledoc """
  Numbers of one type, packed in a binary in the machine's byte order.

  An array is `Enumerable` and `Collectable`, so code that uses one means the same with and without
  `Pelemay.defpelemay/1`. In a block it is read in place, and a pipeline into an array makes no list.

      iex> array = Pelemay.Array.from_list([1, 2, 3], :u8)
      iex> array |> Enum.map(&(&1 / 2)) |> Enum.into(Pelemay.Array.new(:f32))
      #Pelemay.Array<f32[3] [0.5, 1.0, 1.5]>

  An integer type takes the integers that fit it. A float type takes any number that stays finite
  when it is rounded to a 64-bit float, and from that to the type. Anything else raises an
  `ArgumentError` that names the value and its index.
  """

  alias Pelemay.Array.{Elements, OnDevice}
  alias Pelemay.Site

  @typedoc "As in Nx: `:f64` is short for `{:f, 64}`."
  @type type ::
          {:s | :u, 8 | 16 | 32 | 64}
          | {:f, 32 | 64}
          | :s8
          | :s16
          | :s32
          | :s64
          | :u8
          | :u16
          | :u32
          | :u64
          | :f32
          | :f64

  @type t :: %__MODULE__{type: Elements.type(), data: binary() | OnDevice.t()}

  @backends [:auto | Site.device_backends()]

  @enforce_keys [:type, :data]
  defstruct @enforce_keys

  @doc """
  An empty array, to collect into.

      iex> for x <- 1..3, into: Pelemay.Array.new({:s, 16}), do: -x
      #Pelemay.Array<s16[3] [-1, -2, -3]>
  """
  @spec new(type()) :: t()
  def new(type) do
    new_or_nil(type) ||
      raise ArgumentError,
            "unknown array type #{inspect(type)}; the types are " <>
              Enum.map_join(Elements.types(), ", ", &":#{Elements.name(&1)}")
  end

  @doc false
  @spec new_or_nil(term()) :: t() | nil
  for type <- Elements.types(), name <- [type, String.to_atom(Elements.name(type))] do
    def new_or_nil(unquote(name)), do: %__MODULE__{type: unquote(type), data: <<>>}
  end

  def new_or_nil(_other), do: nil

  @doc "An array of the numbers in a list."
  @spec from_list([number()], type()) :: t()
  def from_list(list, type) when is_list(list) do
    %{type: type} = array = new(type)
    %{array | data: Elements.append_all(list, <<>>, type)}
  end

  @doc """
  An array over `binary`, with no copy. The floats in it are checked to be finite.

      iex> Pelemay.Array.from_binary(<<1, 255>>, :s8)
      #Pelemay.Array<s8[2] [1, -1]>
  """
  @spec from_binary(binary(), type()) :: t()
  def from_binary(binary, type) when is_binary(binary) do
    %{type: type} = array = new(type)
    Elements.check!(binary, type)
    %{array | data: binary}
  end

  @doc "The array's own binary, with no copy unless it is on a device."
  @spec to_binary(t()) :: binary()
  def to_binary(%__MODULE__{data: data}), do: OnDevice.download(data)

  @doc "The elements as a list."
  @spec to_list(t()) :: [number()]
  def to_list(%__MODULE__{type: type} = array), do: Elements.to_list(to_binary(array), type)

  @doc """
  Copies the array to a GPU, where pipelines in a block then read it with no transfer.

  It is still `Enumerable` and `Collectable`, and what is collected into it is on the device too. So
  an empty one is the target that keeps a pipeline's result there:

      there = Pelemay.Array.to_device(Pelemay.Array.new(:f32), :cuda)

  `:cuda` and `:opencl` raise if that back end is absent. With `:auto` and no GPU, or if the device
  is full, the array stays on the host. Use `to_host/1` before you compare, store or send it.

      iex> [1, 2] |> Pelemay.Array.from_list(:u8) |> Pelemay.Array.to_device() |> Enum.sum()
      3
  """
  @spec to_device(t(), :auto | :cuda | :opencl) :: t()
  def to_device(array, backend \\ :auto)

  def to_device(%__MODULE__{data: {own, _, _, _}} = array, backend) when backend in [own, :auto],
    do: array

  def to_device(%__MODULE__{} = array, backend) when backend in @backends,
    do: %{array | data: OnDevice.upload(to_binary(array), backend)}

  def to_device(%__MODULE__{}, other),
    do:
      raise(
        ArgumentError,
        "the back end of an array must be one of #{inspect(@backends)}, got: #{inspect(other)}"
      )

  @doc "Fetches an array from its device. One that is on the host stays as it is."
  @spec to_host(t()) :: t()
  def to_host(%__MODULE__{} = array), do: %{array | data: to_binary(array)}

  @doc "The type in its long form, as `Nx.type/1` gives it."
  @spec type(t()) :: Elements.type()
  def type(%__MODULE__{type: type}), do: type

  @doc "The number of elements."
  @spec size(t()) :: non_neg_integer()
  def size(%__MODULE__{type: {_, bits}, data: data}), do: div(8 * OnDevice.bytes(data), bits)

  @doc """
  Up to `count` elements from index `start`, with no copy. A negative index counts from the end.

      iex> [1, 2, 3, 4] |> Pelemay.Array.from_list(:u8) |> Pelemay.Array.slice(-3, 2)
      #Pelemay.Array<u8[2] [2, 3]>
  """
  @spec slice(t(), integer(), non_neg_integer()) :: t()
  def slice(%__MODULE__{type: {_, bits}, data: data} = array, start, count)
      when is_integer(start) and is_integer(count) and count >= 0 do
    first = min(index(array, start), size(array))
    bytes = div(bits, 8)
    %{array | data: OnDevice.part(data, first * bytes, min(count, size(array) - first) * bytes)}
  end

  @doc """
  The elements at the indexes in `range`, whose step must be positive. Only a step of more than 1
  makes a copy.

      iex> [1, 2, 3, 4] |> Pelemay.Array.from_list(:u8) |> Pelemay.Array.slice(1..-1//2)
      #Pelemay.Array<u8[2] [2, 4]>
  """
  @spec slice(t(), Range.t()) :: t()
  def slice(%__MODULE__{} = array, %Range{first: first, last: last, step: step}) when step > 0 do
    first = index(array, first)
    last = if last < 0, do: last + size(array), else: last
    array |> slice(first, max(last - first + 1, 0)) |> every(step)
  end

  def slice(%__MODULE__{}, %Range{} = range),
    do: raise(ArgumentError, "a slice needs a range with a positive step, got: #{inspect(range)}")

  defp index(array, index) when index < 0, do: max(index + size(array), 0)
  defp index(_array, index), do: index

  defp every(array, 1), do: array

  defp every(%{type: {_, bits}} = array, step) do
    data = to_binary(array)
    bytes = div(bits, 8)
    places = 0..(size(array) - 1)//step
    taken = for at <- places, into: <<>>, do: binary_part(data, at * bytes, bytes)
    %{array | data: OnDevice.beside(taken, array.data)}
  end

  defimpl Enumerable do
    @spec count(Pelemay.Array.t()) :: {:ok, non_neg_integer()}
    def count(array), do: {:ok, @for.size(array)}

    @spec member?(Pelemay.Array.t(), term()) :: {:error, module()}
    def member?(_array, _element), do: {:error, __MODULE__}

    @spec slice(Pelemay.Array.t()) :: {:ok, non_neg_integer(), Enumerable.slicing_fun()}
    def slice(array) do
      {:ok, @for.size(array),
       fn start, count, step ->
         array |> @for.slice(start..(start + (count - 1) * step)//step) |> @for.to_list()
       end}
    end

    @spec reduce(Pelemay.Array.t(), Enumerable.acc(), Enumerable.reducer()) :: Enumerable.result()
    def reduce(%{type: type, data: data}, acc, fun),
      do: Elements.reduce(OnDevice.download(data), type, acc, fun)
  end

  defimpl Collectable do
    @spec into(Pelemay.Array.t()) :: {binary(), (binary(), Collectable.command() -> term())}
    def into(%{type: type, data: data} = array) do
      {OnDevice.download(data),
       fn
         data, {:cont, element} -> Elements.append(data, element, type)
         data, :done -> %{array | data: OnDevice.beside(data, array.data)}
         _data, :halt -> :ok
       end}
    end
  end

  defimpl Inspect do
    @spec inspect(Pelemay.Array.t(), Inspect.Opts.t()) :: Inspect.Algebra.t()
    def inspect(array, options) do
      shown =
        if options.limit == :infinity, do: array, else: @for.slice(array, 0, options.limit + 1)

      elements = Inspect.Algebra.to_doc(@for.to_list(shown), %{options | charlists: :as_lists})
      place = if is_tuple(array.data), do: "on #{elem(array.data, 0)} "
      head = "#Pelemay.Array<#{Elements.name(array.type)}[#{@for.size(array)}] #{place}"
      Inspect.Algebra.concat([head, elements, ">"])
    end
  end
end
