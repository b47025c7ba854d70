defmodule Workloads.InTasks do
  @moduledoc """
  This module runs the plain workloads under `Task.async_stream`, with a part for each scheduler.
  """

  alias Pelemay.Array

  @doc """
  `function` returns `nil` for the workloads that must go in order, as a float sum must to give
  the same bits.
  """
  def function(name, _n) when name in [:energy, :basel, :balances, :fnv], do: nil

  def function(name, n) do
    each = div(n - 1, System.schedulers_online()) + 1

    fn args ->
      args
      |> Enum.map(&parts(&1, each, n))
      |> Stream.zip_with(& &1)
      |> Task.async_stream(&apply(Workloads.Plain, name, &1), timeout: :infinity)
      |> Enum.map(fn {:ok, part} -> part end)
      |> Enum.reduce(&join(&2, &1))
    end
  end

  defp parts(number, _each, _n) when is_number(number), do: Stream.cycle([number])
  defp parts(list, each, _n) when is_list(list), do: Enum.chunk_every(list, each)
  defp parts(1..n//1, each, n), do: for(first <- 1..n//each, do: first..min(first + each - 1, n))

  defp parts(%Array{} = array, each, n),
    do: for(data <- parts(array.data, each, n), do: %{array | data: data})

  defp parts(bytes, each, n) do
    width = div(byte_size(bytes), n)
    for at <- 0..(n - 1)//each, do: binary_part(bytes, at * width, min(each, n - at) * width)
  end

  defp join(a, b) when is_integer(a), do: a + b
  defp join(a, b) when is_list(a), do: a ++ b
  defp join(a, b) when is_binary(a), do: a <> b
  defp join(%Array{} = a, b), do: %{a | data: a.data <> b.data}
end
