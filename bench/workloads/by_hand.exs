defmodule Workloads.ByHand do
  @moduledoc "This module loads the NIF of by_hand.cpp."

  def load(folder) do
    library = Path.join(folder, "by_hand")
    flags = ~w(-std=c++20 -O3 -march=native -ffp-contract=off -fno-plt -shared -fPIC)
    include = "-I#{:code.root_dir()}/usr/include"
    {_, 0} = System.cmd("g++", flags ++ [include, "#{__DIR__}/by_hand.cpp", "-o#{library}.so"])
    :ok = :erlang.load_nif(to_charlist(library), 0)
  end

  def basel(first..last//1), do: basel(first, last)
  def digit_sums(first..last//1), do: digit_sums(first, last)
  def to_fahrenheit(celsius), do: %{celsius | data: fahrenheit_bytes(celsius.data)}
  def blend(a, b, share), do: %{a | data: blend_bytes(a.data, b.data, share)}

  for {arity, names} <- [
        {1,
         ~w(add_tax to_kelvin advance_seeds decibels revenue to_grey to_volts fahrenheit_bytes)a},
        {2, ~w(postage energy basel discount digit_sums balances fnv brighten fade)a},
        {3, [:blend_bytes]}
      ],
      name <- names do
    def unquote(name)(unquote_splicing(List.duplicate(quote(do: _), arity))),
      do: :erlang.nif_error(:not_loaded)
  end
end
