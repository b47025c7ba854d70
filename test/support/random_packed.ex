defmodule Pelemay.Test.RandomPacked do
  @moduledoc """
  This module makes random pipelines from a binary or an array, as steps in the manner of
  `Pelemay.Test.RandomPipeline`.
  """

  alias Pelemay.Array
  alias Pelemay.Test.RandomCode

  @types ~w(s8 s16 s32 s64 u8 u16 u32 u64 f32 f64)a

  def generate do
    case :rand.uniform(10) do
      1 -> [{:binary, :answer, trial_sum()}]
      n when n <= 3 -> [{:binary, :answer, recursion()}]
      _ -> pipeline()
    end
  end

  # An iteration works out a sum that is near the largest float, and may drop it.
  defp trial_sum do
    dropped = Enum.random(["s", "s + x * 0.5", "s + x / 4", "s + x * 0.5", "t + 1"])

    """
    then(&for(<<x <- &1>>, reduce: #{Enum.random(["0.0", "1.0e307"])}, do: (s ->
      t = s + x * #{Enum.random(["k", "1.4e306", "1.44e306", "1.45e306"])}
      if(#{Enum.random(["x < 2", "x < 5", "x > 9"])}, do: t, else: #{dropped})
    )))
    """
  end

  defp recursion do
    {start, next} =
      Enum.random([
        {"k", fold()},
        {"<<>>",
         "<<s::bits, trunc(#{Enum.random(["x", "x * k", "(#{formula()})"])})::#{segment()}>>"}
      ])

    """
    walk(k, #{start})
    defp walk(<<x::#{segment()}, rest::#{Enum.random(~w(binary bits))}>>, k, s), do: walk(rest, k, #{next})
    defp walk(rest, _k, s), do: {rest, s}
    """
  end

  defp pipeline do
    {shape, first} = source()

    middle =
      Enum.random([
        [],
        [],
        ["Enum.map(fn x -> #{formula()} end)"],
        ["Enum.zip_with(other, fn x, k -> #{formula()} end)"]
      ])

    [{shape, :number, first}] ++
      for(code <- middle, do: {:number, :number, code}) ++ [{:number, :answer, ending()}]
  end

  def input([{shape, _, _} | _]) do
    n = Enum.random([0, 1, 7, 70, 70, 600])
    [data(shape, n), Enum.random([1, 2, 3, -2, 0, 1.5, 70_000]), data(:s16, Enum.random([n, 50]))]
  end

  @doc "`long_input` returns a case that is long enough for threads to share."
  def long_input([{shape, _, _} | _]) do
    times = 300 + :rand.uniform(600)

    long = fn
      %Array{data: data} = array -> %{array | data: :binary.copy(data, times)}
      bytes -> :binary.copy(bytes, times)
    end

    [long.(data(shape, 144)), Enum.random([1, 3, -2, 1.5]), long.(data(:s16, 144))]
  end

  defp formula, do: "_ = {x, k}; #{RandomCode.to_text(RandomCode.expression(:rand.uniform(2)))}"

  defp source do
    case :rand.uniform(4) do
      1 ->
        {Enum.random(@types), "Enum.map(& &1)"}

      2 ->
        range =
          Enum.random([
            "1..n",
            "0..(n - 1)//1",
            "-n..n//3",
            "n..9",
            "(2 ** 29 - 99)..(2 ** 29 + n)"
          ])

        {:binary, "byte_size() |> then(fn n -> for(x <- #{range}, do: (#{formula()})) end)"}

      _ ->
        {:binary,
         "then(&for(<<x::#{segment()}#{Enum.random(["", "", ", _::4", ", k::#{segment()}", ", k::signed, _"])} <- &1>>, do: (#{formula()})))"}
    end
  end

  defp segment do
    order = Enum.random(~w(big little))

    case :rand.uniform(4) do
      1 ->
        "#{order}-float-#{Enum.random([16, 32, 64])}"

      _ ->
        "#{order}-#{Enum.random(~w(signed unsigned))}-#{Enum.random([8, 8, 16, 16, 32, 64, 24, :rand.uniform(70)])}"
    end
  end

  defp ending do
    whole = "trunc(x)"

    Enum.random([
      "then(&for(x <- &1, into: <<>>, do: <<#{whole}::#{segment()}>>))",
      "then(&for(x <- &1, into: <<>>, do: <<x::#{segment()}, #{whole}::#{segment()}>>))",
      "then(&for(x <- &1, x > k, into: <<5::3>>, do: if(x > 9, do: <<x::#{segment()}>>, else: \"no\")))",
      "Enum.into(Pelemay.Array.new(#{inspect(Enum.random(@types))}))",
      "Enum.into(Pelemay.Array.new(#{inspect(Enum.random([:f32, :f64, :s64]))}))",
      "Enum.reduce(<<>>, &<<&2::bits, &1::#{segment()}>>)",
      "Enum.reduce(k, fn x, s -> #{fold()} end)",
      "Enum.reduce(k, fn x, s -> if(x > 9, do: #{fold()}, else: #{fold()}) end)",
      "then(&for(x <- &1, x > 9, reduce: k, do: (s -> #{fold()})))",
      "Enum.count(&(&1 > k))",
      "Enum.max()",
      "Enum.sum()"
    ])
  end

  defp fold do
    Enum.random([
      "s",
      "s + x",
      "x / 3 + s",
      "s + x + 1",
      "bxor(s, trunc(x))",
      "s ||| trunc(x)",
      "max(s, x)",
      "min(x, s)",
      "if(x >= s, do: x, else: s)",
      "max(s, x) + 1"
    ])
  end

  # Bytes below 0x7C make no float that is not finite.
  defp data(:binary, n) do
    highest = Enum.random([0x7B, 0x7B, 0x42, 0xFF])
    offset = Enum.random([0, 0, 8, 3])
    bytes = for _ <- 1..n//1, into: <<0::size(offset)>>, do: <<:rand.uniform(highest + 1) - 1>>
    Pelemay.Bits.part(bytes, offset, 8 * n)
  end

  defp data(type, n) when type in [:f32, :f64] do
    floats =
      for _ <- 1..n//1,
          x = Enum.random([RandomCode.any_float(), :rand.normal()]),
          abs(x) < 1.0e38,
          do: x

    Array.from_list(floats, type)
  end

  defp data(type, n) do
    {_, bits} = Array.type(Array.new(type))
    small = Array.from_list(for(_ <- 1..n//1, do: :rand.uniform(100)), type)
    Enum.random([small, Array.from_binary(:rand.bytes(n * div(bits, 8)), type)])
  end
end
