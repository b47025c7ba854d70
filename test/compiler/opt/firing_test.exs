defmodule Pelemay.Compiler.Opt.FiringTest do
  # The golden files show what a pass does to its IR. These tests show that real code reaches it.
  # They change the environment.
  use ExUnit.Case
  import Pelemay.Test.Twins

  @moduletag :tmp_dir

  @numbers Enum.to_list(1..300)
  @floats Enum.map(1..300, &(&1 / 7))
  @bytes :binary.copy(<<1, 200, 37, 90>>, 100)

  # Each case has a pass, a mark in the IR, whether the pass adds or removes it, and code to run.
  @cases [
    {"demanded_bits", "Check[too_wide]", :removes, @numbers,
     quote(do: Enum.map(input, &(&1 * 0x9E3779B97F4A7C15 &&& 0xFFFF)))},
    {"defer_finite_checks", "IsFinite", :removes, @floats,
     quote(do: Enum.map(input, &(&1 * &1 * 3.0 + 1.0)))},
    {"infer_loop_ranges", "Check[too_wide]", :removes, @bytes,
     quote(do: for(<<x <- input>>, reduce: 1, do: (hash -> rem(hash * 31 + x, 65_521))))},
    {"vectorise_loops", "= Vector", :adds, @bytes,
     quote(do: for(<<x <- input>>, into: <<>>, do: <<255 - x>>))},
    {"hoist_float_checks", "Check[nil]", :removes, @bytes,
     quote(do: for(<<x::signed-16 <- input>>, into: <<>>, do: <<x * 0.25::float>>))},
    {"fold_shift_registers", "Shl", :adds, @bytes,
     quote do
       for <<x <- input>>, reduce: 0 do
         crc ->
           Enum.reduce(1..8, bxor(crc, x), fn _, c ->
             if (c &&& 1) == 1, do: bxor(c >>> 1, 0x8408), else: c >>> 1
           end)
       end
     end},
    {"run_in_lanes", "LaneLoop", :adds, @numbers,
     quote(do: Enum.count(input, &(gcd(&1, 360) == 1)))},
    {"if_convert", "Select.unpredictable", :adds, @numbers,
     quote(do: Enum.reduce(input, 0, &if((&1 &&& 4) == 0, do: &2 + &1, else: &2 - 3 * &1)))},
    {"speculate_filters", "= Masked", :adds, Enum.map(@numbers, &{rem(&1, 3), &1}),
     quote(do: input |> Enum.filter(&(elem(&1, 0) == 1)) |> Enum.reduce(0, &(&2 + elem(&1, 1))))},
    {"prefetch_lists", "Prefetch", :adds, Enum.chunk_every(@floats, 20),
     quote(do: Enum.map(input, &Enum.sum/1))},
    {"simplify_pow", "= Masked", :adds, @floats, quote(do: Enum.map(input, &:math.pow(&1, 2)))}
  ]

  setup do
    on_exit(fn -> Enum.each(~w(PELEMAY_DUMP_DIR PELEMAY_DISABLE_PASSES), &System.delete_env/1) end)
  end

  for {pass, mark, effect, input, code} <- @cases do
    test "#{pass} #{effect} #{mark}", %{tmp_dir: folder} do
      count = fn off ->
        ir = final_ir(unquote(Macro.escape(code)), unquote(Macro.escape(input)), off, folder)
        length(String.split(ir, unquote(mark)))
      end

      assert changed?(unquote(effect), count.(unquote(pass)), count.(""))
    end
  end

  defp changed?(:adds, without, with), do: with > without
  defp changed?(:removes, without, with), do: with < without

  # This checks the answer too. Where a pass makes two versions of a Vector, the first is the fast one.
  defp final_ir(code, input, off, folder) do
    dumps = Path.join(folder, "without-#{off}")
    System.put_env(%{"PELEMAY_DISABLE_PASSES" => off, "PELEMAY_DUMP_DIR" => dumps})

    body =
      quote do
        def run(input), do: unquote(code)
        def gcd(a, 0), do: a
        def gcd(a, b), do: gcd(b, rem(a, b))
      end

    assert_native_twice(compile(body, backend: :cpu, threads: 1), :run, [input])

    for file <- Path.wildcard("#{dumps}/*.run_1.*"), into: "" do
      [ir | _] = String.split(File.read!(file), "; LLVM IR")
      ir |> String.split("; after ") |> List.last() |> first_vector_only()
    end
  end

  defp first_vector_only(ir),
    do: ir |> String.split("= Vector") |> Enum.take(2) |> Enum.join("= Vector")
end
