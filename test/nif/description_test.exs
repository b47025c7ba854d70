defmodule Pelemay.Nif.DescriptionTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  alias Pelemay.Jit.Registry
  alias Pelemay.Nif

  defp description(module) do
    [%{status: {:native, handle, _}}] = Registry.sites(module)
    {:ok, description} = Nif.describe(handle)
    description
  end

  for {kernel, pattern, input} <- [{"block kernel", "x", [1, 0]}, {"program", "{x}", [{1}, {0}]}] do
    test "the last bailout of a #{kernel} has the line of the operation" do
      code =
        "def run(list) do\n Enum.map(list, fn #{unquote(pattern)} ->\n 1 +\n div(7, x)\n end)\nend"

      twins = compile(Code.string_to_quoted!(code), backend: :cpu)
      assert description(twins.native).last_bailout_line == 0
      assert_raise ArithmeticError, fn -> twins.native.run(unquote(Macro.escape(input))) end
      assert %{last_bailout: :raises, last_bailout_line: 4} = description(twins.native)
    end
  end

  test "only a call that runs a vector loop counts as a vector call" do
    twins =
      twins([backend: :cpu],
        do: def(run(bytes), do: for(<<x <- bytes>>, into: <<>>, do: <<x + 3>>))
      )

    long = :binary.copy(<<1, 2, 3>>, 10_000)

    # These calls outlast the profiling kernel, also if the cache has a profile for this code.
    for _ <- 1..5, bytes <- [<<>>, long] do
      assert_native(twins, :run, [bytes])
      Pelemay.await(twins.native)
    end

    before = description(twins.native).vector_calls
    assert_native(twins, :run, [<<>>])
    assert description(twins.native).vector_calls == before
    assert_native(twins, :run, [long])
    assert description(twins.native).vector_calls == before + 1
  end
end
