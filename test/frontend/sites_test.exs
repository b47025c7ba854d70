defmodule Pelemay.Frontend.SitesTest do
  # These tests cover what Elixir's compiler sees of a block, on this release and on those that do
  # not fit.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.Vm

  # The two modules have the same name, and the same code at the same places.
  defp compile_both(body, observe) do
    name = unique_name()

    for first_line <- ["if true do", "require Pelemay; Pelemay.defpelemay do"] do
      source = "defmodule #{inspect(name)} do\n#{first_line}\n#{body}end\nend"
      {[{^name, beam}], warnings} = with_io(:stderr, fn -> Code.compile_string(source) end)
      observed = observe.(%{beam: beam, warnings: warnings})
      compiled = Enum.count(Pelemay.stats(name))
      :code.delete(name)
      :code.purge(name)
      {observed, compiled}
    end
  end

  # Elixir 1.20's checker crashes on a `_`, `case` or `try` that its expander has not numbered.
  test "the definitions that Elixir checks and stores hold no generated node" do
    body = """
    @compile :debug_info
    def total(list), do: list |> Enum.map(&(&1 * 2)) |> Enum.sum()
    def pairs(list), do: for(x <- list, y <- list, do: {x, y})
    def count([], n), do: Integer.digits(n)
    def count([_ | rest], n), do: count(rest, n + 1)
    """

    definitions = fn %{beam: beam} ->
      {:ok, {_, debug_info: {_, _, {_, %{definitions: all}, _}}}} =
        :beam_lib.chunks(beam, [:debug_info])

      for {function, kind, _meta, clauses} <- Enum.sort(all),
          {_meta, args, guards, body} <- clauses do
        code = [args, guards, body]
        {function, kind, Macro.prewalk(code, &Macro.update_meta(&1, fn m -> m[:version] end))}
      end
    end

    assert [{[_, _, _, _] = plain, 0}, {in_block, 3}] = compile_both(body, definitions)
    assert in_block == plain
  end

  test "type warnings are those of plain Elixir, each once" do
    body = """
    def count([], n) when is_integer(n), do: n
    def count([_ | rest], n), do: count(rest, n + 1)
    def wrong_argument, do: count(:none, 0)
    def result_of_for(list), do: for(x <- list, do: x * 2) + 1
    def result_of_bits(data), do: tuple_size(for(<<x <- data>>, into: <<>>, do: <<x + 1>>))
    def result_of_recursion(list), do: elem(label(list), 0)
    defp label([]), do: :done
    defp label([_ | rest]), do: label(rest)
    def in_a_stage(list), do: Enum.map(list, fn x when is_atom(x) -> x + 1 end)
    def wrong_source(n) when is_integer(n), do: for(x <- n, do: x + 1)
    def dead_clause(list), do: Enum.map(list, fn _ -> 1; 2 -> 3 end)
    def shadowed(0), do: 0
    def shadowed(0), do: 1
    def shadowed(n), do: Integer.pow(shadowed(n - 1), 2)
    def joined(list) do
      doubled = for x <- list, do: x * 2
      total = Enum.sum(doubled)
      {total, doubled.size}
    end
    """

    assert [{plain, 0}, {in_block, sites}] = compile_both(body, & &1.warnings)
    assert in_block == plain
    assert sites >= 8
    least = if Version.match?(System.version(), ">= 1.19.0"), do: 6, else: 2
    assert length(Regex.scan(~r/warning: /, plain)) >= least
  end

  test "calls that releases expand differently are compiled on each" do
    twins =
      twins backend: :cpu, strict: true do
        def tuples(list, i), do: Enum.map(list, &put_elem(&1, i, elem(&1, 0) + elem(&1, i)))
        def captured(list), do: Enum.zip_with(list, [0, 1], &elem/2)

        def maps(list) do
          Enum.map(list, fn map ->
            {Map.put(map, :b, Map.fetch!(map, :a)), Map.fetch(map, :b), Map.has_key?(map, :a),
             is_map_key(map, :c)}
          end)
        end

        def guarded(list, map),
          do: for(t when elem(t, 0) in [1, 5] and is_map_key(map, elem(t, 1)) <- list, do: t)

        def members(list, others, n),
          do: Enum.map(list, &{&1 in others, &1 in [1, :a, "b"], &1 in [], &1 in 2..n//1})

        def fed(list, x), do: x in Enum.map(list, &(&1 * 2))
        def numbers(list, others), do: Enum.map(list, &if(&1 in others, do: 1, else: 0))
        def written(list), do: Enum.map(list, &if(&1 in [1, 2] or &1 in 7..9, do: 1, else: 0))
        def linked(list), do: Enum.map(list, &Map.get_lazy(&1, :a, fn -> 0 end))
      end

    assert_native(twins, :tuples, [[{1, 2}, {3, 4}], 1])
    assert_handed_back(twins, :tuples, [[{1, 2}], 2])
    assert_native(twins, :captured, [[{1, 2}, {3, 4}]])
    assert_native(twins, :maps, [[%{a: 1}, %{a: 2, b: 3}]])
    assert_handed_back(twins, :maps, [[%{}]])
    assert_native(twins, :guarded, [[{1, :a}, {2, :a}, {5, :b}], %{a: 0}])
    assert_native(twins, :members, [[1, 2, :a, "b", 2.0], [2, :a], 5])
    assert_native(twins, :fed, [[1, 2], 4])
    assert_native(twins, :numbers, [[1, 2, 3], [2]])
    assert_native(twins, :written, [[1, 3, 8]])
    assert_native(twins, :linked, [[%{a: 1}, %{}]])

    sites = Map.new(twins.native.__pelemay_sites__(), &{elem(&1.function, 0), &1})
    assert {sites.numbers.growth.class, sites.written.growth.class} == {:blocks, :blocks}
    assert sites.written.stages == ["Enum.map/2"]
    assert sites.fed.stages == ["Enum.map/2", "Enum.member?/2"]
    refute Enum.any?(Map.drop(sites, [:captured, :linked]), &elem(&1, 1).links)
  end

  describe "on a release that does not fit, a module is plain Elixir with one warning" do
    @blocks """
    import Pelemay
    defpelemay backend: :cpu, strict: true, do: def(run(list), do: Enum.map(list, &(&1 + 1)))
    defpelemay backend: :cpu, do: def(sum(list), do: Enum.sum(list))
    """

    test "if the transform is never run" do
      {module, output} = with_io(:stderr, fn -> module("@compile :no_copt\n" <> @blocks) end)
      assert [_] = Regex.scan(~r/warning: /, output)
      assert output =~ "is compiled as plain Elixir, because Pelemay could not transform it"
      assert {module.run([1]), Pelemay.stats(module)} == {[2], []}
      assert Pelemay.explain(module) =~ "runs as plain Elixir, because it is loaded without"
    end

    test "if the generated code is rejected, the rewrite crashes, or definitions look different" do
      faults = [
        "defmodule Pelemay.Frontend.Codegen.LoadHook do def define(_, _), do: " <>
          "{[{{:hook, 0}, :def, [], [{[], [], [], {:missing, [], []}}]}], {:hook, 0}} end",
        "defmodule Pelemay.Frontend.Sites.Rewriter do def context(_, _, _), do: exit(:crashed) end",
        "defmodule Pelemay.Frontend.Definitions do def all(m), do: {:v2, _} = Module.definitions_in(m) |> Function.identity() end"
      ]

      output =
        Vm.run!("""
        Code.put_compiler_option(:ignore_module_conflict, true)

        for fault <- #{inspect(faults)} do
          Code.compile_string(fault)
          [{module, _}] = Code.compile_string(#{inspect("defmodule Unfit do #{@blocks} end")})
          IO.inspect({module.run([1]), Pelemay.stats(module)})
        end
        """)

      assert length(Regex.scan(~r/warning: /, output)) == 3
      assert length(Regex.scan(~r/Unfit is compiled as plain Elixir/, output)) == 3
      assert length(Regex.scan(~r/\{\[2\], \[\]\}/, output)) == 3
      assert output =~ "could not translate" and output =~ ":crashed" and output =~ "MatchError"
    end
  end
end
