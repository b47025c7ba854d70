defmodule Pelemay.Runtime.Parallel.ParallelForTest do
  # One of these looks at the whole node's memory.
  use ExUnit.Case
  import Pelemay.Test.{Twins, Vm}
  alias Pelemay.Array

  setup_all do
    twins =
      twins backend: :cpu, threads: 3 do
        def swap(data, k), do: for(<<a, b <- data>>, into: <<7>>, do: <<a * k + b::24>>)
        def ramp(<<x, rest::binary>>, i, done), do: ramp(rest, i + 3, <<done::binary, x * i::32>>)
        def ramp(<<>>, i, done), do: {i, done}

        def blend(a, b),
          do: a |> Enum.zip_with(b, &(&1 / &2)) |> Enum.into(Pelemay.Array.new(:f32))

        def whole(data), do: for(<<x::float <- data>>, into: <<>>, do: <<trunc(x)::64>>)
      end

    %{twins: twins}
  end

  # A site shares its loop once its specialised kernel has run a long one.
  defp assert_shared(twins, function, args) do
    assert_native_twice(twins, function, args)
    assert_parallel(twins, function, args)
  end

  test "every length gives the same bits", %{twins: twins} do
    for n <- [17_001, 24_577, 49_152, 100_001, 3_000_003] do
      assert_shared(twins, :swap, [:rand.bytes(2 * n), 3])
    end

    assert_shared(twins, :ramp, [:rand.bytes(17_000_000), -5, ""])
  end

  test "a part of a binary, aligned or not, and two arrays", %{twins: twins} do
    for offset <- [24, 3] do
      part = Pelemay.Bits.part(:rand.bytes(100_009), offset, 800_000)
      assert_shared(twins, :swap, [part, 2])
    end

    floats = Array.from_list(Enum.to_list(1..90_000), :f64)
    assert_shared(twins, :blend, [floats, Array.slice(floats, 5..-1//1)])
  end

  test "an element that fails in any task runs alone, or raises", %{twins: twins} do
    data = fn odd, places ->
      for i <- 1..150_000, into: "", do: if(i in places, do: odd, else: <<i / 4::float>>)
    end

    for places <- [[30], [50_200], [150_000], [70_000, 70_001, 149_000], 9000..150_000//9000] do
      assert_shared(twins, :whole, [data.(<<3.0e15::float>>, places)])
    end

    ones = Array.from_list(List.duplicate(1, 90_000), :f64)
    assert_shared(twins, :blend, [ones, ones])
    with_zero = Array.from_list(List.replace_at(Array.to_list(ones), 80_000, 0), :f64)
    assert_handed_back(twins, :blend, [ones, with_zero])
  end

  test "workers outlive a killed caller, and then free its binaries", %{twins: twins} do
    assert_shared(twins, :swap, [:rand.bytes(100_000), 3])
    :erlang.garbage_collect()
    before = :erlang.memory(:binary)
    test = self()

    for delay <- 0..19 do
      {caller, monitor} =
        spawn_monitor(fn ->
          data = :binary.copy(:rand.bytes(1000), 40_000)
          send(test, :calling)
          Stream.run(Stream.repeatedly(fn -> twins.native.swap(data, 3) end))
        end)

      assert_receive :calling, 60_000
      Process.sleep(rem(delay, 5))
      Process.exit(caller, :kill)
      assert_receive {:DOWN, ^monitor, _, _, :killed}, 60_000
    end

    assert eventually(fn -> :erlang.memory(:binary) < before + 20_000_000 end)
    assert_parallel(twins, :swap, [:rand.bytes(100_000), 3])
  end

  test "a site that chooses for itself tries it, even with a body that it could partition" do
    %{native: module} =
      twins threads: 2 do
        def run(data), do: for(<<x <- data>>, into: <<>>, do: <<mix(mix(mix(mix(x))))>>)

        defp mix(x),
          do: bxor(x * 5 + 1, x >>> 3) + (x &&& 9) * 7 - (x ||| 3) + bxor(x, 77) &&& 255
      end

    data = :rand.bytes(400_000)

    assert eventually(fn ->
             module.run(data) && Pelemay.await(module) && parallel_calls(module) > 20
           end)

    refute Pelemay.explain(module) =~
             "on many threads, specialised kernel, for the data that it has seen"
  end
end
