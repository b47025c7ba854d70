defmodule Pelemay.Frontend.DefinitionsTest do
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  defmodule Backwards do
    def map(list, fun), do: list |> Enum.reverse() |> Enum.map(fun)
    defmacro scale(list, by), do: quote(do: Enum.map(unquote(list), fn x -> x * unquote(by) end))
  end

  defmodule Saturating do
    import Kernel, except: [+: 2]
    def a + b, do: min(Kernel.+(a, b), 3)
  end

  test "aliases, imports, attributes and macros mean what they mean in Elixir" do
    module =
      module("""
      require #{inspect(Backwards)}
      @factor 2
      defpelemay backend: :cpu do
        def early(list), do: Enum.map(list, &(&1 * @factor))
        @factor 0.5
        def late(list), do: Enum.map(list, &(&1 * @factor))
        def by_macro(list, x), do: #{inspect(Backwards)}.scale(list, x)
        def renamed(list), do: (alias Enum, as: E; E.map(list, &(&1 + 1)))
        def aliased(list), do: (alias #{inspect(Backwards)}, as: Enum; Enum.map(list, &(&1 + 1)))
        def saturated(list) do
          import Kernel, except: [+: 2]
          import #{inspect(Saturating)}
          Enum.map(list, &(&1 + 2))
        end
        for {name, step} <- [plus_ten: 10], do: def(unquote(name)(l), do: Enum.map(l, &(&1 + unquote(step))))
      end
      """)

    assert module.early([1, 2]) === [2, 4]
    assert module.late([1, 2]) === [0.5, 1.0]
    assert module.by_macro([1, 2], 3) === [3, 6]
    assert module.renamed([1, 2]) === [2, 3]
    assert module.plus_ten([1, 2]) === [11, 12]
    assert module.aliased([1, 2]) === [3, 2]
    assert module.saturated([0, 2]) === [2, 3]
    assert counts(module) == %{native_calls: 5, handed_back: 0}
  end

  test "only clauses inside a block are compiled, and each block has its own options" do
    module =
      module("""
      def run(:before, list), do: Enum.map(list, &(&1 + 1))
      defpelemay backend: :cpu do
        def run(:inside, list), do: Enum.map(list, &(&1 + 2))
        defpelemay backend: :beam, do: def(run(:nested, list), do: Enum.map(list, &(&1 + 3)))
      end
      def run(:after, list), do: Enum.map(list, &(&1 + 4))
      defpelemay do
      end
      """)

    assert Enum.map([:before, :inside, :nested, :after], &module.run(&1, [0])) == [
             [1],
             [2],
             [3],
             [4]
           ]

    assert [%{line: 3, native_calls: 1}, %{line: 4, native_calls: 0}] = Pelemay.stats(module)
  end

  test "a source is evaluated once, in its place, and what it binds stays bound" do
    module =
      module("""
      defpelemay backend: :cpu do
        def run(list) do
          three = {send(self(), :first), Enum.map(kept = send(self(), list), &div(6, &1)), send(self(), :last)}
          Tuple.insert_at(three, 3, kept)
        end
      end
      """)

    assert module.run([2]) == {:first, [3], :last, [2]}
    assert_raise ArithmeticError, fn -> module.run([0]) end
    assert Process.info(self(), :messages) == {:messages, [:first, [2], :last, :first, [0]]}
    assert counts(module) == %{native_calls: 1, handed_back: 1}
  end

  test "docs, specs, defaults and rescue survive" do
    name = unique_name()

    [{^name, beam}] =
      Code.compile_string("""
      defmodule #{inspect(name)} do
        import Pelemay
        defpelemay backend: :cpu do
          @doc "Shares it out."
          @spec share([integer], integer) :: [integer] | :undefined
          def share(list, whole \\\\ 12) do
            Enum.map(list, &div(whole, &1))
          rescue
            ArithmeticError -> :undefined
          end
        end
      end
      """)

    assert {name.share([3]), name.share([3], 6), name.share([0])} == {[4], [2], :undefined}
    assert counts(name) == %{native_calls: 2, handed_back: 1}
    assert {:ok, [{{:share, 2}, [_]}]} = Code.Typespec.fetch_specs(beam)
    {:ok, {_, [{_, chunk}]}} = :beam_lib.chunks(beam, [~c"Docs"])

    shown =
      for {id, _, signature, %{"en" => doc}, _} <- elem(:erlang.binary_to_term(chunk), 6),
          do: {id, signature, doc}

    assert shown == [{{:function, :share, 2}, ["share(list, whole \\\\ 12)"], "Shares it out."}]
  end

  test "a block adds no warning, and hides none" do
    body = """
    defmacrop twice(x), do: quote(do: unquote(x) * 2)
    defguardp is_small(x) when x < 10
    def typed(%Range{} = range, k) when is_float(k), do: Enum.map(range, &(twice(&1) * k))
    def constant, do: 1..9 |> Enum.map(fn x when is_small(x) -> x end) |> Enum.sum()
    def discarded(list), do: (Enum.map(list, &(&1 + 1)); :ok)
    def careless(list), do: Enum.map(list, fn unused -> 1 end)
    defp forgotten(list), do: Enum.map(list, &(&1 + 1))
    """

    warnings = fn text ->
      output = capture_io(:stderr, fn -> module(text) end)
      Regex.scan(~r/warning: .*/, output) |> Enum.sort()
    end

    expected = warnings.("defpelemay(do: nil);" <> body)
    assert length(expected) == 2

    for options <- ["", "backend: :cpu"] do
      assert warnings.("defpelemay #{options} do #{body} end") == expected
    end
  end

  test "stack traces name the user's function and line" do
    module =
      module("""
      defpelemay do
        def run(list) do
          list
          |> Enum.map(&(&1 + 1))
          |> Enum.map(&div(1, &1))
          |> List.to_tuple()
        end
      end
      """)

    for list <- [[-1], List.duplicate(-1, 1000)] do
      frames =
        try do
          module.run(list)
        rescue
          ArithmeticError ->
            for {^module, name, _, place} <- __STACKTRACE__, do: {name, place[:line]}
        end

      assert [{_lambda, 5}, {:run, 5}] = frames
    end
  end

  test "tail calls stay tail calls" do
    module =
      module("""
      defpelemay backend: :cpu do
        def loop(_list, 0), do: Process.info(self(), :stack_size)
        def loop(list, n), do: loop(Enum.map(list, &(&1 + 1)), n - 1)
        def last(source), do: Enum.map(source, &(&1 + 1))
      end
      """)

    assert module.loop([1], 10_000) == module.loop([1], 1)
    assert counts(module).native_calls == 10_001

    module.last(
      Stream.map([1], fn x -> send(self(), Process.info(self(), :current_stacktrace)) && x end)
    )

    assert_received {:current_stacktrace, frames}
    refute List.keymember?(frames, module, 0)
  end

  test "the user's @on_load still runs, and still decides" do
    module =
      module("""
      @on_load :start
      def start, do: Process.get(:verdict) || :persistent_term.put(__MODULE__, :started)
      defpelemay backend: :cpu, do: def(run(list), do: Enum.map(list, &(&1 + 1)))
      """)

    assert :persistent_term.get(module) == :started
    assert module.run([1]) == [2]
    assert counts(module).native_calls == 1
    Process.put(:verdict, :abort)
    assert module.__pelemay_load__() == :abort
  end

  test "overridden functions and super keep their meaning" do
    module =
      module("""
      defpelemay backend: :cpu, do: def(run(list), do: Enum.map(list, &(&1 + 1)))
      defoverridable run: 1
      defpelemay backend: :cpu, do: def(run(list), do: list |> super() |> Enum.map(&(&1 * 10)))
      """)

    assert module.run([1]) == [20]
    assert counts(module).native_calls == 2
  end

  test "the stages and the inner pipelines around a refused stage are compiled" do
    twins =
      twins do
        def around(list) do
          list
          |> Enum.map(&(&1 + 1))
          |> Enum.map(&byte_size(inspect(&1)))
          |> Enum.map(&(&1 * 2))
          |> Enum.sum()
        end

        def rows(rows),
          do: Enum.map(rows, fn row -> row |> Enum.map(&(&1 * &1)) |> Enum.sum() |> inspect() end)
      end

    assert_native(twins, :around, [[9, 99]])
    assert counts(twins.native).native_calls == 2
    assert_native(twins, :rows, [[[1, 2], [3], []]])
    assert counts(twins.native).native_calls == 5
  end

  test "code that Pelemay does not compile keeps its meaning" do
    twins =
      twins do
        def run(list, map, fun) do
          [
            Enum.map(list, &{&1, [&1 | list], %{&1 => "s"}, <<&1::utf8>>}),
            Enum.map(list, fun),
            Enum.map(list, &fun.(&1)),
            Enum.map(list, &helper/1),
            then(map.module, fn module -> Enum.map(list, &module.abs/1) end),
            Enum.map(list, &for(y <- 1..&1, uniq: true, do: y)),
            Enum.map(list, &try(do: div(1, &1 - 1), rescue: (_ -> 0))),
            Enum.map(list, fn x -> fn -> x end end) |> length(),
            Enum.map(list, &(&1 + 0x1_0000_0000_0000_0000_0000_0000_0000_0000))
          ]
        end

        defp helper(0), do: 0
        defp helper(x), do: helper(x - 1) + Process.get(:step, 2)
      end

    assert_not_tried(twins, :run, [[1, 2], %{module: Kernel}, &(&1 - 1)])
  end

  test "a chain that is too large for one kernel is split" do
    sum = Enum.reduce(1..130, quote(do: x), &quote(do: unquote(&2) + unquote(&1)))

    chain =
      Enum.reduce(1..45, quote(do: list), fn _, input ->
        quote(do: Enum.map(unquote(input), fn x -> unquote(sum) end))
      end)

    twins = compile(quote(do: def(run(list), do: unquote(chain))))
    assert_native(twins, :run, [[1, 2]])
    assert counts(twins.native).native_calls == 2
  end

  @tag :tmp_dir
  test "many modules compile in parallel", %{tmp_dir: folder} do
    files =
      for step <- 1..24 do
        path = Path.join(folder, "#{step}.ex")

        File.write!(path, """
        defmodule #{inspect(unique_name())} do
          import Pelemay
          def step, do: #{step}
          defpelemay backend: :cpu, do: def(run(list), do: Enum.map(list, &(&1 + #{step})))
        end
        """)

        path
      end

    assert {:ok, modules, _no_warnings} =
             Kernel.ParallelCompiler.compile(files, return_diagnostics: true)

    assert length(modules) == 24

    for module <- modules do
      assert module.run([0]) == [module.step()]
      assert counts(module).native_calls == 1
    end
  end
end
