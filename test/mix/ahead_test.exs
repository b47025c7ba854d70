defmodule Pelemay.Mix.AheadTest do
  # These tests cover `mix compile.pelemay`, and the release that it makes.
  use ExUnit.Case

  import Pelemay.Test.Project

  @moduletag timeout: 300_000

  @more ~S"""
  defmodule More do
    import Pelemay
    @type flag :: boolean()

    defpelemay do
      @spec signed([float()], flag()) :: [float()]
      def signed(xs, up), do: Enum.map(xs, &if(up, do: &1, else: &1 * -2))

      def taxed(prices), do: Enum.map(prices, &Tax.add/1)
      def louder(bytes), do: for(<<x <- bytes>>, into: <<>>, do: <<min(2 * x, 255)>>)
      def halves(array), do: array |> Enum.map(&(&1 / 2)) |> Enum.into(Pelemay.Array.new(:f32))
    end

    def report do
      floats = Enum.map(1..500, &(&1 / 1))
      array = Pelemay.Array.from_list(floats, :f64)

      for _ <- 1..2 do
        {-2.0, 107, 4, 0.5} =
          {hd(signed(floats, false)), hd(taxed(Enum.to_list(1..500))), :binary.first(louder(:binary.copy(<<2>>, 5000))), Enum.at(halves(array), 0)}
      end

      IO.inspect(Enum.map(Pelemay.stats(More), & &1.native_calls))
      IO.puts(Pelemay.explain(More))
    end
  end
  """

  setup_all do
    project =
      write(new_folder(), [
        {"mix.exs", mix_exs([path: File.cwd!()], "compilers: Mix.compilers() ++ [:pelemay]")},
        {"lib/shop.ex", sample()},
        {"lib/more.ex", @more},
        {"lib/tax.ex", "defmodule Tax do def add(price), do: price * 107 end"}
      ])

    mix!(project, ["pelemay.profile", "--save", "-e", "More.report()"])
    %{project: project, first: mix!(project, ["compile", "--warnings-as-errors"])}
  end

  defp built(project), do: Path.wildcard("#{project}/_build/dev/lib/shop/priv/pelemay/*/*")

  test "a stripped release runs natively from its first call with no LLVM, and writes nothing", %{
    project: project
  } do
    mix!(project, ["release", "--overwrite", "--quiet"])
    release = Path.join(project, "_build/dev/rel/shop")

    files = fn ->
      for file <- Path.wildcard("#{release}/**"), do: {file, File.stat!(file).size}
    end

    before = files.()
    env = [{"PELEMAY_CACHE_DIR", "/proc/nowhere"} | without_llvm(project)]

    output = boot!(release, "Shop.report(); More.report()", env)
    assert output =~ native_report() and output =~ "[2, 2, 2, 2]"
    assert output =~ "with only the kernels that were built ahead"
    assert output =~ ~r/list of float, up: boolean: gives float, \d+ lanes, built ahead/

    assert [_, _] =
             Regex.scan(~r/the data that it has seen: with vector loops, built ahead/, output)

    assert files.() == before
    assert Enum.sum(for {file, size} <- before, file =~ "/lib/pelemay-", do: size) < 5_000_000

    assert boot!(release, "Shop.report(); More.report()", [{"PELEMAY_CPU", "x86-64"} | env]) =~
             "cpu (baseline)"

    assert boot!(release, "Shop.report()") =~ native_report()

    for file <- Path.wildcard("#{release}/lib/shop-*/priv/pelemay/*/*.so"),
        do: File.write!(file, "damage")

    assert boot!(release, "Shop.report()", env) =~ plain_report()

    for file <- Path.wildcard("#{release}/lib/pelemay-*/priv/native/*/*.so"),
        do: File.write!(file, "damage")

    assert boot!(release, "Shop.report()") =~ plain_report()
  end

  test "the compiler builds only what has changed, or everything with --force", %{
    project: project,
    first: first
  } do
    assert first =~ "Compiling 6 Pelemay sites"
    mix!(project, ["compile"])
    assert mix!(project, ["compile"]) == ""

    on_exit(fn ->
      write(project, [{"lib/tax.ex", "defmodule Tax do def add(price), do: price * 107 end"}])
    end)

    write(project, [
      {"lib/tax.ex", "defmodule Tax do def add(price), do: price * 100 + 7 * price end"}
    ])

    assert mix!(project, ["compile"]) =~ "Compiling 1 Pelemay site ("
    assert mix!(project, ["compile", "--force"]) =~ "Compiling 6 Pelemay sites"
  end

  test "mix clean removes the kernels", %{project: project} do
    copy = new_folder()
    File.cp_r!(project, copy)
    write(copy, [{"priv/pelemay/notes.txt", "mine"}])
    File.rm_rf!(Path.join(copy, "_build/dev/lib/shop/priv"))
    mix!(copy, ["compile"])
    assert [_ | _] = built(copy)
    mix!(copy, ["clean"])
    assert File.ls!(Path.join(copy, "priv/pelemay")) == ["notes.txt"]
  end

  test "a strict site that linking refuses is an error with its place", %{project: project} do
    on_exit(fn -> File.rm!(Path.join(project, "lib/loud.ex")) end)

    write(project, [
      {"lib/loud.ex",
       """
       defmodule Loud.Helper do def show(x), do: IO.inspect(x) end
       defmodule Loud do
         import Pelemay
         defpelemay strict: true, do: def(run(xs), do: Enum.map(xs, &Loud.Helper.show/1))
       end
       """}
    ])

    assert {output, 1} = mix(project, ["compile"])
    assert output =~ ~r"error: Loud.run/1 is strict.*side effect.*lib/loud.ex:4"s
  end
end
