defmodule Pelemay.Stored.FormatsTest do
  # The files in `v1` were written by the first release. They must never be written again.
  use ExUnit.Case, async: true

  alias Mix.Pelemay.{Ahead, Target}
  alias Pelemay.Test.Twins

  defp sample(name), do: File.read!(Path.join([__DIR__, "v1", name]))

  test "arrays in the external term format open whole, and run natively" do
    arrays = :erlang.binary_to_term(sample("arrays.etf"))
    types = ~w(s8 s16 s32 s64 u8 u16 u32 u64 f32 f64)a
    assert arrays == for(type <- types, do: Pelemay.Array.from_list([0, 1, 100], type))

    twins = Twins.compile(quote do: def(run(array), do: Enum.count(array, &(&1 > 0))))
    for array <- arrays, do: Twins.assert_native(twins, :run, [array])
  end

  test "each site gets kernels for the data in its saved profile, whatever its hash is now" do
    profile = sample("pelemay.profile")
    [pick, bill, dim, thirds] = Twins.module(sample("source.txt")).__pelemay_sites__()
    saved = for line <- String.split(profile, "\n", trim: true), do: kernel(line)

    # These prefixes start the hashes that the first release gave to the four sites.
    for {site, hash} <- [{pick, "aa65"}, {bill, "327a"}, {dim, "531e"}, {thirds, "e827"}],
        text <- [profile, String.replace(profile, ~r/^\w/m, "x")] do
      built = built(site, text)
      assert [_ | _] = own = Enum.filter(saved, &String.starts_with?(&1.plan, hash))
      for wanted <- own, do: assert(Enum.any?(built, &covers?(&1, wanted)), inspect(wanted))
    end

    assert length(built(thirds, "")) < length(built(thirds, profile))
  end

  test "the lines that this build saved are for their own sites alone" do
    [site | _] = Twins.module(sample("source.txt")).__pelemay_sites__()
    line = "0123 l4nb 0"
    assert built(site, "#{line} #{Pelemay.Jit.Prebuilt.build()}\r\n") == built(site, "")
    assert length(built(site, line)) == length(built(site, "")) + 1
  end

  test "every kernel that this build lists for a site is built from that list" do
    module =
      Twins.module("defpelemay backend: :cpu do def run(l), do: Enum.count(l, & &1.paid) end")

    module.run([%{paid: true}])
    Pelemay.await(module)
    [%{site: site, status: {:native, handle, _}}] = Pelemay.Jit.Registry.sites(module)
    {:ok, lines} = Pelemay.Nif.list_kernels(handle)
    assert Enum.any?(lines, &(kernel(&1).paths != []))

    built = built(site, Enum.map_join(lines, &"#{&1} #{Pelemay.Jit.Prebuilt.build()}\n"))
    for line <- lines, do: assert(kernel(line) in built)
  end

  defp built(site, profile) do
    {:ok, target} = Target.find()
    target = %{target | levels: Map.take(target.levels, ["baseline"])}
    {:ok, job} = Ahead.job(site, target, profile)
    %{"baseline" => %{list: list}} = Ahead.build(job, target)
    for line <- String.split(list, "\n", trim: true), do: kernel(line)
  end

  defp kernel(line) do
    [plan, signature, count | rest] = String.split(line)
    paths = rest |> Enum.take(String.to_integer(count)) |> Enum.map(&String.to_integer/1)
    %{plan: plan, signature: signature, paths: paths}
  end

  defp covers?(%{paths: paths} = built, wanted) do
    all = Enum.reduce(wanted.paths, 0, &Bitwise.bor/2)

    built.signature == wanted.signature and
      (paths == wanted.paths or
         (paths != [] and Enum.all?(paths, &(Bitwise.band(&1, all) == all))))
  end
end
