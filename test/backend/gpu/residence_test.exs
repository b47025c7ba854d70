defmodule Pelemay.Backend.Gpu.ResidenceTest do
  use ExUnit.Case

  import Pelemay.Test.Twins

  alias Pelemay.Array
  alias Pelemay.Test.Vm

  @moduletag :device
  @moduletag skip: no_device()

  defp there(list, type), do: list |> Array.from_list(type) |> Array.to_device(device())
  defp used, do: Enum.find(Pelemay.devices(), &(&1.backend == device())).memory_used

  # Each test has its own sites, since a site that has failed backs off.
  setup do
    code =
      quote do
        def double(array, target), do: array |> Enum.map(&(&1 * 2)) |> Enum.into(target)
        def large(array, target), do: for(x <- array, x > 5, into: target, do: x)
        def total(array), do: array |> Enum.map(&(&1 + 1)) |> Enum.sum()
        def waves(array), do: Enum.map(array, &:math.sin/1)
      end

    %{twins: tap(compile(code, []), &Pelemay.await(&1.native))}
  end

  test "an array on a device is still an array" do
    array = there([1, 2, 3, 4], :s16)
    assert {Array.size(array), Enum.at(array, 2), Enum.sum(array)} == {4, 3, 10}
    assert inspect(Array.slice(array, 1..2)) == "#Pelemay.Array<s16[2] on #{device()} [2, 3]>"
    assert Array.to_list(Array.slice(array, 0..3//2)) == [1, 3]
    assert Array.to_host(Enum.into([5], array)) == Array.from_list([1, 2, 3, 4, 5], :s16)
    assert Array.to_device(array, device()) == array
  end

  test "one that is gone says so" do
    %{data: {backend, _, offset, bytes}} = array = there([1], :u8)
    gone = %{array | data: {backend, make_ref(), offset, bytes}}
    assert_raise RuntimeError, ~r/made by another node/, fn -> Array.to_list(gone) end
  end

  test "a call goes to its data, and its result stays there", %{
    twins: %{native: native, plain: plain}
  } do
    array = Array.slice(there(Enum.to_list(1..300_000), :s32), 3..-1//1)
    before = device_calls(native)

    for function <- [:double, :large] do
      [own, expected] =
        for module <- [native, plain], do: apply(module, function, [array, there([], :s64)])

      assert elem(own.data, 0) == device() and elem(expected.data, 0) == device()
      assert Array.to_host(own) == Array.to_host(expected)
      assert native.total(own) == plain.total(own)
    end

    assert device_calls(native) == before + 4
  end

  test "the CPU fetches it for code that a device cannot run", %{twins: twins} do
    array = there(Enum.to_list(1..1000), :s32)
    assert Vm.eventually(fn -> assert_same(twins, :waves, [array]) == :native end)
  end

  test "results that are dropped do not pile up, and an idle device holds nothing", %{
    twins: twins
  } do
    task =
      Task.async(fn ->
        array = Array.to_device(Array.from_binary(:binary.copy(<<1>>, 2_000_000), :s64), device())
        target = there([], :f64)
        Enum.max(for _ <- 1..60, do: twins.native.double(array, target) && used())
      end)

    assert Task.await(task, 60_000) < 100_000_000
    assert Vm.eventually(fn -> used() == 0 end)
  end
end
