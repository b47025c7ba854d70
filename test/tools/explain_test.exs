defmodule Pelemay.Tools.ExplainTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins
  alias Pelemay.Tools.Report

  test "a compiled site shows what was fused, its types, its width and its back end" do
    module =
      module("""
      defpelemay backend: :cpu do
        def run(list, gain) do
          list
          |> Enum.map(&(&1 * gain))
          |> Enum.map(&round/1)
          |> Enum.sum()
        end
      end
      """)

    module.run([1], 0.5)
    assert_raise ArithmeticError, fn -> module.run(["1"], 0.5) end
    text = Pelemay.explain(module)
    assert text =~ "sample.ex:4: #{inspect(module)}.run/2 runs natively at every size."
    assert text =~ "fused: Enum.map/2, Enum.map/2, Enum.sum/1"
    assert text =~ ~r/back end: cpu \(\S+\), \d+-bit vectors/
    assert text =~ ~r/kernel for list of integer, gain: float: gives integer, \d+ lanes/

    assert text =~ "calls: 1 native, 1 handed back\n  1 of the native calls ran vector loops\n"
    assert text =~ "  sample.ex:4: the last was handed back because the code raises"
  end

  test "only the calls that ran a vector loop count as such" do
    twins = twins(do: def(run(data), do: for(<<x <- data>>, into: <<>>, do: <<x + 1>>)))
    assert_vectorised(twins, :run, [:rand.bytes(999)])
    vector_calls = vector_calls(twins.native)
    assert_native(twins, :run, [""])

    assert Pelemay.explain(twins.native) =~
             "calls: 4 native, 0 handed back\n  #{vector_calls} of the native calls ran vector loops"

    assert vector_calls in 1..3
  end

  test "a bailout's message quotes its limit" do
    assert Report.bailout(:too_deep) =~ "more than 1,000 deep"
    assert Report.bailout(:too_long) =~ "more than 2^26"
    assert Report.bailout(:long_unaligned) =~ "over 128 KiB"
  end

  test "a refused site shows the line, the reason and the way out" do
    module =
      module("""
      defpelemay do
        def run(list) do
          Enum.map(list, fn x ->
            inspect(x)
          end)
        end
      end
      """)

    assert Pelemay.explain(module) == """
           sample.ex:4: #{inspect(module)}.run/1 runs Enum.map/2 as plain Elixir, because it calls Kernel.inspect/1, which Pelemay does not compile.
             Make that call before the pipeline, or in a stage of its own, to compile the rest.
           """

    assert [%{function: {:run, 1}, line: 3, native_calls: 0, handed_back: 0}] =
             Pelemay.stats(module)
  end

  test "a site past a limit says which" do
    module =
      module(
        "defpelemay do def run(l), do: Enum.map(l, &(#{String.duplicate("&1 + ", 6000)}1)) end"
      )

    assert Pelemay.explain(module) =~ "more than 3000 levels of nested code"
  end

  test "a module with no sites says so, and a missing module raises" do
    assert Pelemay.explain(Enum) == "Enum has no pipeline in a defpelemay block.\n"
    assert {Pelemay.stats(Enum), Pelemay.await(Enum)} == {[], :ok}
    assert_raise ArgumentError, ~r/NoSuchModule/, fn -> Pelemay.stats(NoSuchModule) end
  end
end
