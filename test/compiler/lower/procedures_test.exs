defmodule Pelemay.Compiler.Lower.ProceduresTest do
  use ExUnit.Case
  import Pelemay.Test.Twins
  alias Pelemay.Test.Vm

  defp build(source), do: compile(Code.string_to_quoted!(source))

  test "helpers that call each other twice over would be 2^14 copies if they were inlined" do
    levels =
      Enum.map_join(1..14, "\n", fn n ->
        """
        defp step#{n}(x) when rem(x, 3) == 0, do: step#{n - 1}(div(x, 3) + #{n})
        defp step#{n}(x), do: {#{n}, step#{n - 1}(x + 1)}
        """
      end)

    twins =
      build("def run(xs), do: Enum.map(xs, &step14/1)\ndefp step0(x), do: [x / 2]\n#{levels}")

    assert_native_twice(twins, :run, [Enum.to_list(1..20_000)])
    assert_handed_back(twins, :run, [[1, 2, :three]])
  end

  test "a tree of calls with no loop in it yields, and its caller can be killed" do
    levels = for i <- 1..40, do: "defp f#{i}(x), do: f#{i + 1}(x + 1) + f#{i + 1}(x - 2)\n"
    twins = build("def run(xs), do: Enum.map(xs, &f1/1)\n#{levels}defp f41(x), do: x")
    assert_native(twins, :run, [[]])
    Vm.kill_at_work(spawn(fn -> twins.native.run([1]) end))
    assert Vm.falls_idle?()
  end

  test "a procedure takes and returns floats, tuples and lists, and may pause inside" do
    twins =
      build("""
      def run(xs), do: Enum.map(xs, fn x -> {mix({x, x / 3}, [x]), mix({-x, 0.5}, []), mix({1, 2.0}, xs)} end)

      defp mix({n, f}, list) do
        #{Enum.map_join(1..25, "\n", &"f = if rem(n, #{&1 + 1}) == 0, do: f + #{&1}, else: f * 0.5")}
        {f, for(y <- Enum.take(list, 40), do: {y, f})}
      end
      """)

    assert_native_twice(twins, :run, [Enum.to_list(1..5000)])
  end

  test "a procedure's constants are right where many threads are allowed" do
    steps = Enum.map_join(1..150, "\n", &"x = :math.sin(x + #{&1})")

    source = """
    def run(xs), do: Enum.map(xs, &judge/1)
    defp judge(x) when rem(x, 7) == 0, do: {:error, :sevenfold}
    defp judge(x), do: (#{steps}; {:ok, x})
    """

    twins = compile(Code.string_to_quoted!(source), backend: :cpu, threads: 3)
    for _ <- 1..2, do: {Pelemay.await(twins.native), assert_native(twins, :run, [1..2000])}
  end

  test "hundreds of clauses and of literals compile" do
    clauses = Enum.map_join(1..400, "\n", &~s|defp name(#{3 * &1}), do: {"name #{&1}", [#{&1}]}|)
    twins = build("def run(xs), do: Enum.map(xs, &name/1)\n#{clauses}\ndefp name(_), do: nil")
    assert_native_twice(twins, :run, [Enum.to_list(0..1300)])
  end

  test "a balanced tree from the standard library" do
    twins =
      twins do
        def run(xs), do: xs |> Enum.reduce(:gb_sets.new(), &:gb_sets.add/2) |> :gb_sets.to_list()
      end

    assert_native_twice(twins, :run, [Enum.map(1..5000, &rem(&1 * 7919, 3001))])
  end
end
