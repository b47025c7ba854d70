defmodule Pelemay.Array.OnDevice do
  @moduledoc false
  # This module handles the data of an array that may be on a device. The device's memory is freed
  # with its last reference.

  require Logger

  alias Pelemay.Jit.Settings
  alias Pelemay.Nif

  @type t ::
          {:cuda | :opencl, reference(), offset :: non_neg_integer(), bytes :: non_neg_integer()}

  @doc "With `:auto` and no GPU, `upload` returns the binary itself."
  @spec upload(binary(), :auto | :cuda | :opencl) :: t() | binary()
  def upload(binary, backend) do
    attempt = fn -> Nif.upload(%{Settings.read() | backend: backend}, binary) end

    # The caller's garbage may be what fills the device.
    case with({:ok, :no_memory} <- attempt.(), true <- :erlang.garbage_collect(), do: attempt.()) do
      {:ok, {:collect, data}} ->
        :erlang.garbage_collect()
        data

      # Whatever takes the array then runs on the CPU.
      {:ok, :no_memory} ->
        Logger.warning(
          "an array of #{byte_size(binary)} bytes stays on the host, because the device ran out of memory"
        )

        binary

      {:ok, data} ->
        data

      {:error, _} when backend == :auto ->
        binary

      {:error, why} ->
        raise "cannot put an array on #{inspect(backend)}, because #{why}"
    end
  end

  @spec download(t() | binary()) :: binary()
  def download(binary) when is_binary(binary), do: binary

  def download({backend, _, _, _} = data) do
    case Nif.download(data) do
      {:ok, binary} when is_binary(binary) ->
        binary

      {_, why} ->
        raise "cannot fetch an array from #{inspect(backend)}, because #{if why == :no_memory, do: "there is no memory for it", else: why}"
    end
  end

  @spec bytes(t() | binary()) :: non_neg_integer()
  def bytes({_backend, _memory, _offset, bytes}), do: bytes
  def bytes(binary), do: byte_size(binary)

  @spec part(t() | binary(), non_neg_integer(), non_neg_integer()) :: t() | binary()
  def part({backend, memory, offset, _}, start, bytes),
    do: {backend, memory, offset + start, bytes}

  def part(binary, start, bytes), do: binary_part(binary, start, bytes)

  @doc "`beside` puts `binary` wherever `other` is."
  @spec beside(binary(), t() | binary()) :: t() | binary()
  def beside(binary, {backend, _, _, _}), do: upload(binary, backend)
  def beside(binary, _other), do: binary
end
