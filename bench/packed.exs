# The same kernels over binaries and arrays as `Packed.Plain`, as `Packed.Pelemay`, and in C++.

kernels =
  quote do
    import Bitwise
    alias Pelemay.Array

    def brighten(pixels, amount),
      do: for(<<level <- pixels>>, into: <<>>, do: <<min(level + amount, 255)>>)

    def fade(audio, factor) do
      for <<sample::native-signed-16 <- audio>>, into: <<>> do
        <<trunc(sample * factor)::native-signed-16>>
      end
    end

    def to_grey(rgba),
      do: for(<<r, g, b, _ <- rgba>>, into: <<>>, do: <<(77 * r + 150 * g + 29 * b) >>> 8>>)

    def to_volts(frames),
      do: for(<<count::16 <- frames>>, into: <<>>, do: <<count * 0.0008 - 1.65::native-float-32>>)

    def to_fahrenheit(celsius),
      do: celsius |> Enum.map(&(&1 * 9 / 5 + 32)) |> Enum.into(Array.new(:f64))

    def blend(a, b, share),
      do: Enum.zip_with(a, b, &(&1 * share + &2 * (1 - share))) |> Enum.into(Array.new(:f32))
  end

Module.create(Packed.Plain, kernels, __ENV__)

in_a_block =
  quote do
    require Pelemay
    Pelemay.defpelemay([strict: true, threads: 1], do: unquote(kernels))
  end

Module.create(Packed.Pelemay, in_a_block, __ENV__)

defmodule Packed.ByHand do
  def load(folder) do
    library = Path.join(folder, "by_hand")
    File.mkdir_p!(folder)

    flags = ~w(-std=c++20 -O3 -march=native -ffp-contract=off -shared -fPIC)
    include = "-I#{:code.root_dir()}/usr/include"
    {_, 0} = System.cmd("g++", flags ++ [include, "#{__DIR__}/by_hand.cpp", "-o#{library}.so"])
    :ok = :erlang.load_nif(to_charlist(library), 0)
  end

  def to_fahrenheit(celsius), do: %{celsius | data: fahrenheit_bytes(celsius.data)}
  def blend(a, b, share), do: %{a | data: blend_bytes(a.data, b.data, share)}

  for {name, arity} <- [
        brighten: 2,
        fade: 2,
        to_grey: 1,
        to_volts: 1,
        fahrenheit_bytes: 1,
        blend_bytes: 3
      ] do
    def unquote(name)(unquote_splicing(List.duplicate(quote(do: _), arity))),
      do: :erlang.nif_error(:not_loaded)
  end
end

defmodule Packed do
  @doc "Each kernel's arguments, for `n` elements."
  def arguments(n) do
    :rand.seed(:exsss, {3, 1, 4})
    floats = &Pelemay.Array.from_list(for(_ <- 1..n, do: 100 * :rand.uniform()), &1)

    [
      brighten: [:rand.bytes(n), 40],
      fade: [:rand.bytes(2 * n), 0.7],
      to_grey: [:rand.bytes(4 * n)],
      to_volts: [:rand.bytes(2 * n)],
      to_fahrenheit: [floats.(:f64)],
      blend: [floats.(:f32), floats.(:f32), 0.25]
    ]
  end
end
