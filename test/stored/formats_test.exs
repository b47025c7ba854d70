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

  test "each line of a saved profile still has its kernel built ahead" do
    profile = sample("pelemay.profile")
    {:ok, target} = Target.find()
    target = %{target | levels: Map.take(target.levels, ["baseline"])}

    lists =
      for site <- Twins.module(sample("source.txt")).__pelemay_sites__(),
          {:ok, job} = Ahead.job(site, target, profile),
          {_level, built} <- Ahead.build(job, target),
          into: "",
          do: built.list

    assert [_ | _] = lines = String.split(profile, "\n", trim: true)
    for line <- lines, do: assert(lists =~ line <> " ")
  end
end
