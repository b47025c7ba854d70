defmodule Pelemay.Compiler.Lower.ExitsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  # Each row has a reason, the body of `run(xs, y)` and its arguments. An `@` marks the line that
  # the exit must name.
  @limits [
    {:not_a_list, "xs\n@|> Enum.filter(&(&1 > 0))\n|> Enum.count()", [[1, 2 | 3], 0]},
    {:impure_argument, "Enum.map(xs, fn x ->\n@String.replace(x, \"a\", y)\nend)",
     [["a"], &String.upcase/1]},
    {:too_many_upcalls, "Enum.map(xs, fn x ->\n@Integer.to_string(x)\nend)", [1..70_000, 0]},
    {:struct, "Enum.map(xs, fn x ->\n@Map.keys(x)\nend)", [[1..2], 0]},
    {:struct, "Enum.map(xs, fn x ->\n@x[y]\nend)", [[1..2], :first]},
    {:field_of_atom, "Enum.map(xs, fn x ->\n@x.pi\nend)", [[:math], 0]},
    {:nested_iolist, "Enum.map(xs, fn x ->\n@:binary.list_to_bin(x)\nend)", [[[[1]]], 0]},
    {:negative_count, "xs\n|> Enum.map(&{&1})\n@|> Enum.take(y)", [[1, 2], -1]},
    {:odd_sorter, "xs\n|> Enum.map(&{&1})\n@|> Enum.sort(y)", [[1, 2], &>=/2]},
    {:odd_offset, "xs\n|> Enum.map(&{&1})\n@|> Enum.with_index(y)", [[1], &Kernel.max/2]},
    {:odd_verdict, "xs\n@|> Enum.reduce_while(0, fn x, _ ->\n{y, x}\nend)", [[1], :suspend]},
    {:odd_leftover, "xs\n@|> Enum.chunk_every(2, 2, y)\n|> Enum.map(&hd/1)", [[1], 1..2]},
    {:odd_keywords, "Enum.map(xs, fn x ->\n@Keyword.get(x, :a)\nend)", [[[1, a: 2]], 0]},
    {:odd_slice, "xs\n|> Enum.map(&{&1})\n@|> Enum.slice(y)", [[1, 2, 3], 0..2//2]},
    {:odd_slice, "xs\n|> Enum.map(&{&1})\n@|> Enum.slice(y, 1)", [[1], -3]},
    {:odd_target, "xs\n|> Enum.map(&{&1})\n@|> Enum.into(y + 1)", [[1], 1]},
    {:odd_source, "Enum.map(xs, fn x ->\n@Enum.count(x + 1)\nend)", [[1], 0]},
    {:odd_bits, "Enum.map(xs, fn x ->\n@binary_part(x, 0, 1)\nend)", [[<<1, 1::1>>], 0]},
    {:falling_range, "Enum.map(xs, fn x ->\n@Enum.sum(x..y)\nend)", [[3], 1]},
    {:too_wide, "Enum.map(xs, fn x ->\n@Integer.pow(x, y) > 0\nend)", [[2], 128]},
    {:huge_shift, "Enum.map(xs, fn x ->\n@x <<<\ny\nend)", [[0], 200]},
    {:huge_rounding, "Enum.map(xs, fn x ->\n@Float.round(x, 9)\nend)", [[1.0e12], 0]},
    {:masked_negative, "Enum.map(xs, fn x ->\nrem(\n@x * y, 2 ** 64) end)", [[-3], 5]},
    {:masked_non_integer, "Enum.map(xs, fn x ->\nband(\n@x * y, 255) end)", [[1.5], 5]},
    {:inexact_comparison, "Enum.map(xs, fn x ->\n@x <\ny end)", [[2 ** 53 + 1], 2.0 ** 53]},
    {:atom_order, "Enum.map(xs, fn x ->\n@if(x > 0, do: :a, else: :b) < :c\nend)", [[1], 0]},
    {:wide_segment, "Enum.map(xs, fn x ->\n@<<x::size(y)>>\nend)", [[1], 72]},
    {:wide_segment, "Enum.map(xs, fn x ->\n@<<n::size(y)>> = x\nn end)", [[<<1::72>>], 72]},
    {:odd_float_segment, "Enum.map(xs, fn x ->\n@<<x::float-32>>\nend)", [[1.0e300], 0]},
    {:non_finite_float, "for y <- [1],\n@<<x::float <- xs>>,\ndo: {x, y}", [<<-1::64>>, 0]},
    {:non_finite_float, "for <<x::float <- xs>>,\n@do: x * 2.0", [<<-1::64>>, 0]},
    {:generator_mismatch, "for y <- [1],\n@<<0, n, x::size(n) <- xs>>,\ndo: x + y",
     [<<1, 8, 1>>, 0]},
    {:unaligned_bytes, "for <<_::1, x::binary-2, _::7 <- xs>> do\n@:binary.bin_to_list(x)\nend",
     [<<1, 2, 3>>, 0]},
    {:long_range,
     "xs\n|> Enum.map(&{&1, y})\n|> Enum.map(fn {r, _} ->\n@Enum.max_by(r, &(-&1)) end)",
     [[1..70_000], 0]},
    {:ran_ahead,
     "Enum.zip(xs, Stream.map(y, fn x ->\n@div(1, x)\nend)) |> Enum.map(&elem(&1, 0))",
     [[1], [1, 0]]},
    {:ran_ahead, "xs |> Stream.map(fn x ->\n@1 / x\nend) |> Stream.concat(y) |> Enum.take(1)",
     [[1, 0], []]},
    {:ran_ahead, "Enum.sort(xs, fn a, b ->\n@a.key <= b.key\nend)", [[%{}], 0]}
  ]

  # Plain Elixir raises in each of these, which `assert_same` checks.
  @errors [
    {"Enum.map(xs, fn x ->\n@div(\nx,\ny\n) end)", [[1], 0]},
    {"Enum.map(xs, fn x ->\n@{_, _} =\nmax(x,\ny)\nx end)", [[1], 0]},
    {"Enum.map(xs, fn x ->\n@case x do\n0 -> y\n2 ->\ny + 1\nend end)", [[1], 0]},
    {"Enum.map(xs, fn x ->\n@case x do\n{a} -> a\n[b] ->\nb\nend end)", [[1], 0]},
    {"Enum.map(xs, fn x ->\n@cond do\nx > 1 -> y\nx > 2 ->\ny\nend end)", [[1], 0]},
    {"xs\n|> Enum.map(&(&1 + y))\n|> Enum.map(\n@fn 0 ->\n1 end)", [[1], 0]},
    {"Enum.map(xs, &f/1) end\n@def f(0), do: 1\ndef f(1) do\n2", [[2], 0]},
    {"Enum.map(xs, &f/1) end\n@def f([]), do: 0\ndef f([_ | t]) do\nf(t)", [[2], 0]},
    {"xs\n|> Enum.filter(fn x ->\nx > y\nend)\n@|> Enum.sum()", [[:a], 0]},
    {"xs\n|> Enum.map(fn x ->\nx + y\nend)\n@|> Enum.max()", [[], 0]},
    {"xs\n@|> Enum.map_reduce(0, fn x, _ ->\nx + y\nend)", [[1], 0]},
    {"Enum.zip(xs, Stream.map(y, & &1)) |> Enum.map(fn {a, b} ->\n@div(a, b)\nend)", [[1], [0]]},
    {"Enum.map(xs, fn x ->\n@Integer.gcd(x,\ny)\nend)", [[:a], 1]},
    {"Enum.map(xs, fn x ->\nif x > y,\ndo:\n@throw(x)\nend)", [[1], 0]}
  ]

  for {reason, body, args} <- @limits ++ Enum.map(@errors, &Tuple.insert_at(&1, 0, :raises)) do
    test "#{reason}: #{inspect(body)}" do
      lines = String.split(unquote(body), "\n")
      line = 1 + Enum.find_index(lines, &String.starts_with?(&1, "@"))
      code = "def run(xs, y) do _ = y; #{String.replace(unquote(body), "@", "")} end"
      twins = compile(Code.string_to_quoted!(code), backend: :cpu, threads: 1)

      assert_handed_back(twins, :run, unquote(Macro.escape(args)))
      why = Pelemay.Tools.Report.bailout(unquote(reason))

      assert Pelemay.explain(twins.native) =~
               "sample.ex:#{line}: the last was handed back because #{why}"
    end
  end

  test "an error in a guard only fails the guard, and a limit there still hands the call back" do
    twins =
      twins do
        def run(list), do: Enum.map(list, &kind/1)
        defp kind(x) when x.size > 1 when hd(x) > 1 when binary_part(x, 0, 1) == "a", do: :large
        defp kind(_), do: :small
      end

    assert_native(twins, :run, [[:math, %{}, %{size: 2}, [], [2], "", "ab", 1]])
    assert_handed_back(twins, :run, [[<<97, 1::1>>]])
    refute Pelemay.explain(twins.native) =~ "raises"
  end
end
