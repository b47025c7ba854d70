defmodule Pelemay.Mix.ProjectTest do
  # These tests use Pelemay as a dependency of a real Mix project.
  use ExUnit.Case

  import Pelemay.Test.Project

  setup_all do
    project = write(new_folder(), [{"mix.exs", mix_exs()}])
    File.mkdir!(Path.join(project, "lib"))

    File.write!(Path.join(project, "lib/shop.ex"), """
    defmodule Shop do
      import Pelemay

      defpelemay do
        def gross(prices), do: Enum.map(prices, &(&1 * 120))
        def labels(prices), do: Enum.map(prices, &inspect/1)
        def taxed(prices), do: Enum.map(prices, &Shop.Tax.add/1)
      end
    end
    """)

    File.write!(Path.join(project, "lib/tax.ex"), """
    defmodule Shop.Tax do
      def add(price), do: price * 107
    end
    """)

    File.write!(Path.join(project, "lib/stock.ex"), """
    defmodule Shop.Stock do
      def worth(items), do: items |> Enum.map(&(&1.price * &1.count)) |> Enum.sum()
      def taxed(prices), do: Enum.map(prices, &Shop.Tax.add/1)
      def print(items), do: Enum.map(items, &IO.inspect/1)
      def depth(box \\\\ nil)
      def depth(nil), do: 0
      def depth(%{inner: inner}), do: 1 + depth(inner)
      defstruct [:price, :count]
    end
    """)

    mix!(project, ["compile", "--warnings-as-errors"])
    %{project: project}
  end

  @call "Pelemay.await(Shop); IO.inspect({hd(Shop.gross(Enum.to_list(1..500))), hd(Pelemay.stats(Shop)).native_calls})"

  test "mix pelemay.explain reports on the project's modules", %{project: project} do
    for args <- [[], ["Shop"]] do
      output = mix!(project, ["pelemay.explain" | args])
      assert output =~ ~r"lib/shop.ex:5: Shop.gross/1 runs natively from \d+ elements"
      assert output =~ "lib/shop.ex:6: Shop.labels/1 runs Enum.map/2 as plain Elixir"
    end

    assert {output, 1} = mix(project, ["pelemay.explain", "Shopp"])
    assert output =~ "There is no module Shopp"
  end

  test "recompile, as in iex, takes the new code", %{project: project} do
    source = Path.join(project, "lib/shop.ex")
    original = File.read!(source)
    on_exit(fn -> File.write!(source, original) end)

    edit =
      ~S|File.write!("lib/shop.ex", String.replace(File.read!("lib/shop.ex"), "120", "1250"))|

    output = mix!(project, ["run", "-e", "#{@call}; #{edit}; IEx.Helpers.recompile(); #{@call}"])
    assert output =~ ~r/\{120, 1\}.*\{1250, 1\}/s
  end

  test "mix pelemay.suggest lists the functions that would compile", %{project: project} do
    mix!(project, ["compile"])

    assert mix!(project, ["pelemay.suggest"]) == """
           lib/stock.ex:2: Shop.Stock.worth/1: Enum.map/2, Enum.sum/1
           lib/stock.ex:3: Shop.Stock.taxed/1: Enum.map/2 (vector code)
           lib/stock.ex:6: Shop.Stock.depth/1: depth/1
           """

    assert mix!(project, ["pelemay.suggest", "Shop.Tax"]) =~ "No function was found"
  end

  test "a helper is linked if it is compiled in the same pass, and again when it changes", %{
    project: project
  } do
    source = Path.join(project, "lib/tax.ex")
    original = File.read!(source)
    on_exit(fn -> File.write!(source, original) end)

    taxed = "hd(Shop.taxed(Enum.to_list(1..500)))"

    call =
      "first = #{taxed}; Pelemay.await(Shop); IO.inspect({first, #{taxed}, List.last(Pelemay.stats(Shop)).native_calls > 0})"

    edit = ~S|File.write!("lib/tax.ex", String.replace(File.read!("lib/tax.ex"), "107", "1190"))|
    output = mix!(project, ["run", "-e", "#{call}; #{edit}; IEx.Helpers.recompile(); #{call}"])
    assert output =~ ~r/\{107, 107, true\}.*\{1190, 1190, true\}/s
  end

  test "a release runs natively, although it loads every module before any application starts", %{
    project: project
  } do
    mix!(project, ["release", "--overwrite", "--quiet"])
    assert boot!(Path.join(project, "_build/dev/rel/shop"), @call) =~ "{120, 1}"
  end
end
