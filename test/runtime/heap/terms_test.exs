defmodule Pelemay.Runtime.Heap.TermsTest do
  use ExUnit.Case
  import Pelemay.Test.Twins
  alias Pelemay.Test.{Allocating, Vm}

  test "terms of every kind are whole after the collections of a long call" do
    twins = Allocating.twins()

    for count <- [3, 20_000], {function, args} <- Allocating.calls(count) do
      assert_native(twins, function, args)
      Pelemay.await(twins.native)
      assert_native(twins, function, args)
    end
  end

  test "they are whole when a call collects at every chance" do
    script = """
    alias Pelemay.Test.{Allocating, Twins}
    twins = Allocating.twins()
    collections = fn -> elem(:erlang.statistics(:garbage_collection), 0) end

    for _ <- 1..2, {function, args} <- Allocating.calls(600) do
      Twins.assert_native(twins, function, args)
      Pelemay.await(twins.native)
    end

    before = collections.()
    twins.native.tree(Enum.to_list(1..100))
    IO.write(collections.() - before)
    """

    assert String.to_integer(Vm.run!(script, env: [{"PELEMAY_STRESS", "1"}])) > 50
  end

  test "a tuple that the caller holds is never updated in place" do
    twins = Allocating.twins()
    tuple = List.to_tuple(Enum.to_list(1..64))
    assert_native_twice(twins, :slots, [Enum.to_list(1..1000), tuple])
    assert Tuple.to_list(tuple) == Enum.to_list(1..64)
  end
end
