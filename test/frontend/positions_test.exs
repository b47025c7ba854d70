defmodule Pelemay.Frontend.PositionsTest do
  # These tests put sites in odd places, among odd names, and between effects.
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  defp from_text(text, options \\ [backend: :cpu]),
    do: compile(Code.string_to_quoted!(text), options)

  test "a site may stand wherever an expression may" do
    places = [
      "%{SITE => 1}",
      "%{%{6 => 0} | SITE => 1}",
      "%{{SITE, 1} => SITE}",
      "%URI{port: SITE}",
      "<<SITE::16, 1>>",
      ~S|{<<0::size(byte_size("#{hd(list)}"))>>, Enum.sum(tl(list))}|,
      ~S|"#{SITE}"|,
      "cond do list == [] -> 0; (n = SITE) > 1 -> n end",
      "with 6 <- SITE, n = SITE, do: n + SITE",
      "with 0 <- length(list), do: 0, else: (_ -> SITE)",
      "try do throw(1) catch _ -> SITE end",
      "try do hd(list) rescue _ in ArgumentError -> 0 else _ -> SITE after SITE end",
      "receive do :never -> 0 after SITE - 6 -> SITE end",
      "for x <- [self()], SITE > 1, into: %{a: SITE}, do: {is_pid(x), SITE}",
      "elem({Kernel, 0}, SITE - 6).abs(-1)",
      "(fn -> SITE end).()",
      "list != [] and SITE"
    ]

    functions =
      for {place, n} <- Enum.with_index(places),
          do: "def at#{n}(list), do: (#{String.replace(place, "SITE", "Enum.sum(list)")})\n"

    twins = from_text(Enum.join(functions))
    for n <- 0..(length(places) - 1), do: assert_native(twins, :"at#{n}", [[1, 2, 3]])

    # The probe of a site's size is code that a forced back end does not have.
    twins = from_text(Enum.join(functions), [])
    for n <- 0..(length(places) - 1), do: assert_not_tried(twins, :"at#{n}", [[1, 2, 3]])
  end

  test "patterns, guards, segment types and default arguments keep their meaning" do
    twins =
      from_text("""
      def sized(list, tree), do: {<<1::size(Enum.sum(list)), size(tree)::8-unit(2)>>, Enum.max(list)}
      def guarded(list) when length(list) > 1 and hd(list) > 0, do: Enum.sum(list)
      def defaulted(list, n \\\\ Enum.sum(1..4)), do: Enum.map(list, &(&1 + n))

      def between(list, data, n) do
        doubled = Enum.map(list, &(&1 * 2))
        <<head::binary-size(#{if Version.match?(System.version(), ">= 1.19.0"), do: "^"}n), _::binary>> = data
        total = Enum.sum(doubled)
        {total, String.upcase(head), n}
      end

      defp size(nil), do: 0
      defp size({inner}), do: unit(inner) + 1
      defp unit(inner), do: size(inner)
      """)

    assert_native(twins, :sized, [[3, 5], {{nil}}])
    assert_native(twins, :guarded, [[1, 2]])
    assert_native(twins, :defaulted, [[1, 2]])
    assert_native(twins, :between, [[1, 2], "abc", 2])
  end

  test "a generator's guard raises, as a filter does" do
    twins =
      twins do
        def firsts(list), do: for(t when elem(t, 0) == 1 when t == {2} <- list, do: t)
        def flags(list), do: for(flag when flag <- list, do: 1)
      end

    assert_native(twins, :firsts, [[{1}, {2}, {3}]])
    assert_handed_back(twins, :firsts, [[{1}, :odd]])
    assert_native(twins, :flags, [[true, false]])
    assert_handed_back(twins, :flags, [[nil]])
  end

  test "a variable may have the name of a special form, or of a segment's type" do
    names = ~w(for with case cond try receive super quote unquote alias import binary size)

    functions =
      for name <- names do
        """
        def #{name}_outside(list, #{name}), do: Enum.map(list, &(&1 * #{name}))
        def #{name}_inside(list, _), do: Enum.map(list, fn #{name} -> #{name} end)
        """
      end

    twins = from_text(Enum.join(functions))

    for name <- names,
        place <- ["outside", "inside"],
        do: assert_native(twins, :"#{name}_#{place}", [[1, 2], 3])
  end

  test "a cond beside a site does not take the site's variables" do
    twins =
      twins do
        def run(flag) do
          Enum.reduce(
            Process.get(:none, [1, 2]),
            cond(
              do:
                (
                  flag -> 1
                  true -> 2
                )
            ),
            fn x, acc ->
              cond(
                do:
                  (
                    flag -> div(acc, x - 1)
                    true -> x
                  )
              )
            end
          )
        end
      end

    assert_native(twins, :run, [nil])
    assert_handed_back(twins, :run, [:yes])
  end

  test "a recursive function may have any name" do
    long = String.duplicate("a", 254)
    names = [long <> "x", long <> "y", String.duplicate("é", 127), "Enum.sum", "a/1", "+"]

    functions =
      for name <- Enum.map(names, &String.to_atom/1) do
        quote do
          def unquote(name)([x | rest], sum, n), do: unquote(name)(rest, sum + x, n) + n
          def unquote(name)(_, sum, _), do: Enum.sum([sum])
        end
      end

    namesake = quote(do: def(unquote(:"Enum.sum")(_), do: :own))
    user = quote(do: def(both(l), do: Enum.map(l, &{unquote(:"Enum.sum")(&1), Enum.sum(&1)})))
    twins = compile({:__block__, [], [namesake, user | functions]})
    assert_native(twins, :both, [[[1, 2]]])

    for name <- Enum.map(names, &String.to_atom/1) do
      assert_native(twins, name, [[1, 2], 0, 1])

      frames =
        try do
          apply(twins.native, name, [[1, :a], 0, 1])
        rescue
          ArithmeticError ->
            for {module, own, 3, _} <- __STACKTRACE__, module == twins.native, do: own
        end

      assert frames == [name, name]
    end
  end

  test "what comes before a stage's source is evaluated before it" do
    twins =
      twins do
        def fold(list, n), do: :lists.foldl(&+/2, div(6, n), Enum.map(noted(list), &(&1 * 2)))
        def member(list, n), do: div(6, n) in Enum.map(noted(list), &(&1 * 2))

        def into(list, n),
          do: for(x <- Enum.map(noted(list), &(&1 * 2)), into: <<div(6, n)>>, do: <<x>>)

        def reduce(list, n) do
          for x <- Enum.map(noted(list), &(&1 * 2)), reduce: div(6, n), do: (sum -> sum + x)
        end

        defp noted(list), do: send(self(), list)
      end

    for function <- [:fold, :member, :into, :reduce] do
      assert_native(twins, function, [[1, 3], 1])
      assert flush() == [[1, 3], [1, 3]]

      [plain, native] =
        for module <- [twins.plain, twins.native],
            do: {catch_error(apply(module, function, [[1], 0])), flush()}

      assert native == plain, "#{function}"
    end
  end

  defp flush, do: receive(do: (message -> [message | flush()]), after: (0 -> []))
end
