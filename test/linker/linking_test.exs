defmodule Pelemay.Linker.LinkingTest do
  # These tests change the code path.
  use ExUnit.Case
  import ExUnit.CaptureLog
  import Pelemay.Test.Twins

  @moduletag :tmp_dir

  setup %{tmp_dir: folder} do
    Code.prepend_path(folder)
    on_exit(fn -> Code.delete_path(folder) end)
    Code.put_compiler_option(:ignore_module_conflict, true)
    on_exit(fn -> Code.put_compiler_option(:ignore_module_conflict, false) end)
    %{other: unique_name()}
  end

  defp define(name, body), do: Code.compile_string("defmodule #{inspect(name)} do #{body} end")

  defp install(%{other: name, tmp_dir: folder}, body) do
    [{^name, beam}] = define(name, body)
    File.write!(Path.join(folder, "#{name}.beam"), beam)
  end

  defp caller(other, options \\ [backend: :cpu]) do
    compile(
      quote(
        line: 1,
        do: def(run(list), do: list |> Enum.map(&(&1 + 1)) |> Enum.map(&unquote(other).f/1))
      ),
      options
    )
  end

  test "a module's private functions, constants, defaults and own sites are linked",
       %{other: other} = context do
    install(context, """
    import Pelemay
    defstruct name: "none", size: 0
    def f(x, table \\\\ {10, 20.5, "thirty"}), do: %__MODULE__{size: {pick(x, table), total(x)}}
    defp pick(x, table), do: elem(table, rem(x, 3))

    defpelemay do
      def total(0), do: Enum.sum(Enum.map([1, 2], &(&1 * 2)))
      def total(n), do: n + total(n - 1)
    end
    """)

    assert_native_twice(caller(other), :run, [[1, 2, 3]])
  end

  test "a hand-back in linked code has the line of the user's call", %{other: other} = context do
    install(
      context,
      String.duplicate("\n", 40) <> "def f(x), do: g(x) + 1\ndefp g(x), do: div(9, x)"
    )

    module =
      module("""
      defpelemay backend: :cpu do
        def run(pairs) do
          Enum.map(pairs, fn {a, b} ->
            first = #{inspect(other)}.f(a)
            first * #{inspect(other)}.f(b)
          end)
        end
      end
      """)

    for {pair, line} <- [{{0, 1}, 4}, {{1, 0}, 5}] do
      assert_raise ArithmeticError, fn -> module.run([pair]) end
      assert Pelemay.explain(module) =~ "sample.ex:#{line}: the last was handed back because"
    end
  end

  test "new code takes effect on the next call", %{other: other} = context do
    install(context, "def f(x), do: x * 2")
    list = Enum.to_list(1..100)
    [forced, auto] = for backend <- [:cpu, :auto], do: caller(other, backend: backend)
    assert_native(forced, :run, [list])

    install(context, "def f(x), do: x * 3")
    assert {hd(forced.native.run(list)), hd(auto.native.run(list))} == {6, 6}
    Pelemay.await(auto.native)
    for twins <- [forced, auto], do: assert_native(twins, :run, [list])

    define(other, "def f(x), do: x * 5")
    assert {hd(forced.native.run(list)), hd(auto.native.run(list))} == {10, 10}
    assert Pelemay.explain(auto.native) =~ "the loaded module is not the one in its .beam file"
  end

  test "a module is read once for all who link it, until it changes", %{other: other} = context do
    install(context, "def f(x), do: x * 2")
    assert_native(caller(other), :run, [[1]])

    File.rm!(Path.join(context.tmp_dir, "#{other}.beam"))
    assert_native(caller(other), :run, [[1]])

    install(context, "def f(x), do: x * 3")
    assert_native(caller(other), :run, [[1]])
  end

  test "a module that is loaded again keeps its sites, unless the settings have changed" do
    code = "use Pelemay, backend: :cpu\ndef run(l), do: Enum.map(l, &Integer.gcd(&1, 6))"
    [{module, beam}] = define(unique_name(), code)
    assert module.run([4, 9]) == [2, 3]

    calls_after_reload = fn ->
      :code.purge(module)
      {:module, _} = :code.load_binary(module, ~c"nofile", beam)
      assert module.run([8]) == [2]
      counts(module).native_calls
    end

    assert calls_after_reload.() == 2
    Application.put_env(:pelemay, :memory_limit, 2 ** 30)
    on_exit(fn -> Application.delete_env(:pelemay, :memory_limit) end)
    assert calls_after_reload.() == 1
  end

  test "a site that cannot be linked leaves its other stages native", %{other: other} = context do
    install(context, "def f(x), do: g(x)\ndefp g(x), do: send(self(), x)")
    twins = caller(other)
    assert_native(twins, :run, [[1]])
    assert Process.info(self(), :messages) == {:messages, [2, 2]}

    assert Pelemay.explain(twins.native) =~
             "because it calls #{inspect(other)}.f/1, where :erlang.send/2 has a side effect"

    assert capture_log(fn -> :code.delete(caller(other, strict: true).native) end) =~ "is strict"
  end

  test "explain says where code cannot be read, until it can", %{other: other} = context do
    define(other, "def f(x), do: x")
    twins = caller(other)
    assert Pelemay.explain(twins.native) =~ "cannot be read: its module has no .beam file"

    install(context, "@compile {:debug_info, false}\ndef f(x), do: x + 0")
    assert Pelemay.explain(twins.native) =~ "cannot be read: its module has no debug information"

    install(context, "def g(x), do: f(x)\ndefp f(x), do: x")
    assert Pelemay.explain(twins.native) =~ "f/1, which is not defined"

    install(context, "def f(x), do: -x")
    refute Pelemay.explain(twins.native) =~ "plain Elixir"
  end

  test "Elixir's and Erlang's own modules are linked" do
    twins =
      twins do
        def run(list) do
          Enum.map(list, fn n ->
            digits = Integer.digits(n)

            {Integer.gcd(n, 84), Integer.undigits(digits, 16), List.duplicate(n, 2),
             :lists.nth(1, digits), :lists.sublist(digits, 2), :ordsets.is_element(4, [1, 4, 9]),
             :calendar.is_leap_year(n)}
          end)
        end
      end

    assert_native_twice(twins, :run, [[7, 2024, 1900]])
    assert_handed_back(twins, :run, [[7, 0.5]])
  end
end
