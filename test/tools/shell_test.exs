defmodule Pelemay.Tools.ShellTest do
  use ExUnit.Case

  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  alias Pelemay.Jit.{Cpu, Registry}

  doctest Pelemay

  defp shell(code, bindings \\ []),
    do: elem(Code.eval_string("require Pelemay\n" <> code, bindings), 0)

  defp expression_calls do
    Enum.sum(
      for module <- Registry.modules(),
          inspect(module) =~ "Pelemay.Expression.",
          do: counts(module).native_calls
    )
  end

  test "run takes the shell's bindings, aliases and imports, and compiles once" do
    code = "import Bitwise; alias Enum, as: E; Pelemay.run(xs |> E.map(&(&1 <<< k)) |> E.sum())"
    before = expression_calls()
    assert shell(code, xs: Enum.to_list(1..1000), k: 1) == 1_001_000
    modules = Registry.modules()
    assert shell(code, xs: Enum.to_list(1..100), k: 2, other: 0) == 20_200
    assert {expression_calls(), Registry.modules()} == {before + 2, modules}
  end

  test "run raises what the expression does, and keeps its variables to itself" do
    assert_raise ArithmeticError, fn -> shell("Pelemay.run(Enum.map(0..500, &div(1, &1)))") end
    assert shell("x = 1; Pelemay.run((x = x + 1; x), backend: :cpu) + x") == 3
    assert shell("f = &(&1 + 1); Pelemay.run(Enum.map(1..2, f))") == [2, 3]
  end

  test "run in a module's function sees its private functions and attributes" do
    module =
      module("""
      @rate 3
      def total(xs), do: Pelemay.run(xs |> Enum.map(&scale/1) |> Enum.sum(), backend: :cpu)
      defp scale(x), do: x * @rate
      """)

    assert {module.total([1, 2]), counts(module).native_calls} == {9, 1}
  end

  test "compare prints both times, and says when nothing ran natively or the answers differ" do
    {result, output} =
      with_io(fn ->
        shell("Pelemay.compare(Enum.map(xs, &(&1 * 2)))", xs: Enum.to_list(1..9999))
      end)

    assert %{same: true, native: true} = result

    assert output =~
             ~r/plain Elixir +\d.*\nPelemay +\d.* times as fast\nThe two answers are the same/

    output =
      capture_io(fn -> shell("Pelemay.compare(Enum.map(1..3, fn _ -> :rand.uniform() end))") end)

    assert output =~ ~r/DIFFER.*No native code ran.*side effect/s
  end

  test "explain takes a quoted expression, and says so if it is given a value" do
    assert Pelemay.explain(quote do: list |> Enum.map(&(&1 * k)) |> Enum.sum()) =~
             "the expression runs natively"

    assert_raise ArgumentError, ~r/inside quote/, fn -> Pelemay.explain([1, 2]) end
  end

  test "the helpers work in iex itself" do
    lines = """
    require Pelemay
    xs = Enum.to_list(1..5000)
    defmodule M do import Pelemay; defpelemay do def f(l), do: Enum.map(l, &(&1 + 1)) end end
    defmodule M do import Pelemay; defpelemay do def f(l), do: Enum.map(l, &(&1 + 2)) end end
    Pelemay.await(M)
    {Pelemay.run(Enum.sum(Enum.map(xs, &(&1 * 2)))), hd(M.f(xs)), hd(Pelemay.stats(M)).native_calls}
    System.halt()
    """

    {output, 0} =
      System.cmd(
        "sh",
        ["-c", ~S(printf %s "$0" | iex -pa "$1"), lines, Application.app_dir(:pelemay, "ebin")],
        stderr_to_stdout: true
      )

    assert output =~ "{25005000, 3, 1}"
  end

  test "the kernels of a module that is defined again are freed" do
    in_memory = fn -> elem(Cpu.start(), 1).kernels_in_memory end
    before = in_memory.()

    capture_io(:stderr, fn ->
      for step <- 1..200 do
        Code.compile_string(
          "defmodule Redefined do import Pelemay; defpelemay do def f(l), do: Enum.map(l, &(&1 * #{step})) end end"
        )

        Pelemay.await(Redefined)
        :erlang.garbage_collect()
        :erlang.garbage_collect(Process.whereis(Registry))
      end
    end)

    # The loop made 400 kernels, and up to 256 are kept for reuse.
    assert in_memory.() - before < 330
  end

  test "a program for the pelemay 0.0.x package needs no change" do
    module =
      module("""
      require Pelemay
      import Pelemay

      defpelemay do
        def map_square(list) do
          list
          |> Enum.map(& &1 * &1)
        end

        def string_replace(list) do
          list
          |> Enum.map(& String.replace(&1, "Fizz", "Buzz"))
        end

        def replace(subject), do: String.replace(subject, "Fizz", "Buzz", global: false)
      end
      """)

    Pelemay.await(module)
    assert module.map_square(Enum.to_list(1..100)) == for(x <- 1..100, do: x * x)
    assert module.string_replace(["FizzFizz", "x"]) == ["BuzzBuzz", "x"]
    assert module.replace("FizzFizz") == "BuzzFizz"
    assert counts(module).native_calls == 1
  end
end
