defmodule Pelemay.Runtime.Call.UpcallsTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  defmodule Loud do
    defstruct []
  end

  setup_all do
    twins =
      twins do
        def label(xs),
          do: Enum.map(xs, &if(rem(&1, 50) == 0, do: {&1, "n#{&1}"}, else: {&1, &1 / 2}))

        def parse(words), do: Enum.reduce(words, [], &[String.to_integer(String.trim(&1)) | &2])
        def show(xs), do: Enum.map(xs, &String.Chars.to_string/1)
        def tell(xs, to), do: Enum.map(xs, &send(to, String.upcase(&1)))
        def atoms(words), do: Enum.map(words, &String.to_atom/1)
      end

    %{twins: twins}
  end

  test "native code goes on after an upcall, with all that it has built", %{twins: twins} do
    assert_native_twice(twins, :label, [Enum.to_list(1..50_000)])
    assert_native_twice(twins, :parse, [Enum.map(1..3000, &" #{&1 * 31} ")])
  end

  test "an upcall that raises gives Elixir's error", %{twins: twins} do
    assert_handed_back(twins, :parse, [["1", "two", "3"]])
  end

  test "a struct could run the user's code, so it is not passed", %{twins: twins} do
    assert_native(twins, :show, [[1, 2.5, :three, "four"]])
    assert_handed_back(twins, :show, [[1, ~D[2020-01-02]]])
    assert Pelemay.explain(twins.native) =~ "a function or a struct"
    assert_same(twins, :show, [[1, %Loud{}]])
  end

  test "an effect is no upcall, and happens once and in order", %{twins: twins} do
    assert_not_tried(twins, :atoms, [["ok", "error"]])
    assert catch_error(twins.native.tell(["a", "b", 3], self())) == :function_clause
    assert Process.info(self(), :messages) == {:messages, ["A", "B"]}
  end
end
