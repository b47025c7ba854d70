defmodule Pelemay.Frontend.OptionsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defp error(body), do: Exception.message(assert_raise(CompileError, fn -> module(body) end))

  test "an unknown option is an error that lists the known ones" do
    assert error("\ndefpelemay bakend: :cpu do\nend") =~
             "sample.ex:2: unknown option :bakend for defpelemay; the known options are :backend, :math, :strict, :threads"
  end

  test "a wrong value is an error that lists the right ones" do
    assert error("defpelemay backend: :gpu, do: nil") =~
             "must be one of :auto, :beam, :cpu, :cuda, :opencl, got: :gpu"

    assert error("defpelemay strict: 1, do: nil") =~ "must be one of true, false, got: 1"
    assert error("defpelemay :cpu do\nend") =~ "must be a keyword list, got: :cpu"
  end

  test "a block in the wrong place, or none, is an error" do
    assert error("def run, do: defpelemay(do: 1)") =~ "must be in a module's body"
    assert error("defpelemay backend: :cpu") =~ "needs a do-end block"
  end

  test "options may be computed" do
    module =
      module(
        "@options [backend: :cpu]\ndefpelemay @options do def run(l), do: Enum.map(l, &abs/1) end"
      )

    assert module.run([-1]) == [1]
    assert counts(module).native_calls == 1
  end

  test "strict names the place, the cause and the way out" do
    message =
      error("""
      defpelemay strict: true do
        def run(list) do
          Enum.map(list, fn x ->
            IO.inspect(x) + 1
          end)
        end
      end
      """)

    assert message =~ ~r"sample.ex:4: Sample.M\d+.run/1 is strict"

    assert message =~
             "because IO.inspect/1 has a side effect.\nMove that call outside the pipeline"
  end

  test "strict refuses a pipeline that compiles only in part" do
    assert error(
             "defpelemay strict: true, do: def(run(l), do: l |> Enum.reject(&Process.alive?/1) |> Enum.map(&abs/1))"
           ) =~
             "it calls :erlang.is_process_alive/1"
  end

  test "strict accepts what compiles, and code that is no pipeline" do
    module =
      module(~S|defpelemay strict: true, do: def(run(l), do: "#{Enum.sum(Enum.map(l, &abs/1))}")|)

    assert module.run([-1, 2]) == "3"
  end
end
