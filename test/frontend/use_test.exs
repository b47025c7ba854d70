defmodule Pelemay.Frontend.UseTest do
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  defmodule Library do
    defmacro __using__(_) do
      quote do
        @before_compile unquote(__MODULE__)
        def early(list), do: Enum.map(list, &(&1 + 1))
      end
    end

    defmacro __before_compile__(_),
      do: quote(do: def(late(list), do: Enum.map(list, &(&1 + 2))))
  end

  defp define(body) do
    name = unique_name()
    source = "defmodule #{inspect(name)} do\n#{body}\nend"
    assert capture_io(:stderr, fn -> Code.compile_string(source) end) == ""
    name
  end

  test "use Pelemay covers the module, with what macros and hooks define before and after it" do
    lines = ["use Pelemay, backend: :cpu", "use #{inspect(Library)}"]

    for order <- [lines, Enum.reverse(lines)] do
      module =
        define("""
        def first(list), do: Enum.map(list, &(&1 + 3))
        #{Enum.join(order, "\n")}
        defexception [:message]
        defpelemay backend: :beam, do: def(off(list), do: Enum.map(list, &(&1 + 4)))
        """)

      assert Enum.map([:early, :late, :first, :off], &apply(module, &1, [[0]])) ==
               [[1], [2], [3], [4]]

      assert Map.new(Pelemay.stats(module), &{elem(&1.function, 0), &1.native_calls}) ==
               %{early: 1, late: 1, first: 1, off: 0}
    end
  end

  test "use Pelemay checks its options, and is strict if it is told to be" do
    assert_raise CompileError, ~r/:2: unknown option :fast/, fn ->
      module("\nuse Pelemay, fast: true")
    end

    assert_raise CompileError, ~r/is strict/, fn ->
      module("use Pelemay, strict: true\ndef run(l), do: Enum.map(l, &IO.inspect/1)")
    end
  end

  test "a module may have functions with the names of Pelemay's own" do
    for start <- ["use Pelemay", "import Pelemay"] do
      module =
        define("""
        #{start}

        defpelemay backend: :cpu do
          def ties(list, y), do: Enum.count(list, &(compare(&1, y) == 0))
          defp compare(a, b), do: a - b
          def run(list), do: stats(list)
        end

        def stats(list), do: {ties(list, 1), devices()}
        def devices, do: await(:none)
        def await(what), do: what
        def both(list), do: {run(list), Pelemay.run(Enum.sum(list), backend: :cpu)}
        """)

      assert module.both([1, 2, 1]) == {{2, :none}, 4}
      assert counts(module).native_calls == 2
    end
  end

  test "an import that chooses its names keeps them" do
    module =
      define("""
      import Pelemay, only: [defpelemay: 1, stats: 1]
      defpelemay backend: :cpu, do: def(sum(list), do: Enum.sum(list))
      def own, do: stats(__MODULE__)
      """)

    assert module.sum([1]) == 1
    assert [%{native_calls: 1}] = module.own()
  end

  test "a function's head after defpelemay is an error that shows the right form" do
    for {head, rest} <- [
          {"f(x)", " do x end"},
          {"f(x)", ", do: x"},
          {"f(x) when x > 0", " do x end"},
          {"max(a, b)", " do a end"},
          {"f", " do 1 end"},
          {"f(x)", ""}
        ] do
      error = assert_raise CompileError, fn -> module("defpelemay #{head}#{rest}") end
      assert Exception.message(error) =~ "    defpelemay do\n      def #{head} do\n"
    end
  end

  test "options that are computed are not taken for a head" do
    for options <- ["own", "own ++ []", "Keyword.new(own)", "hd([own])", "if(own, do: own)"] do
      module =
        module("own = [backend: :cpu]\ndefpelemay #{options} do def sum(l), do: Enum.sum(l) end")

      assert {module.sum([1]), counts(module).native_calls} == {1, 1}
    end
  end
end
