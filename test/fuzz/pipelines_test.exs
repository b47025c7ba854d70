defmodule Pelemay.Fuzz.PipelinesTest do
  # `make fuzz` runs this for longer, and `mix test --seed` repeats it.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.RandomPipeline

  @moduletag timeout: :infinity

  test "random pipelines give Elixir's bits, and nearly all run natively" do
    rounds = String.to_integer(System.get_env("PELEMAY_FUZZ_ROUNDS", "100"))
    native = Enum.count(1..rounds, fn _ -> runs_natively?(RandomPipeline.generate()) end)
    assert native > 0.85 * rounds
  end

  test "a failure is shrunk to the steps and the elements that cause it" do
    steps = [{:number, :number, "one"}, {:number, :number, "two"}, {:number, :answer, "end"}]
    fails? = fn steps, [list | _] -> List.keymember?(steps, "two", 2) and 7 in list end
    assert shrink(steps, [[1, 7, 3, 4], 0, [5]], fails?) == {tl(steps), [[7], 0, []]}
  end

  defp runs_natively?(steps) do
    twins = build(steps)
    inputs = for _ <- 1..16, do: RandomPipeline.input(steps)

    # The general program first, and then programs that are fitted to more and more of the inputs.
    paths =
      for some <- [Enum.take(inputs, 2), Enum.take(inputs, 8), inputs],
          args <- tap(some, fn _ -> Pelemay.await(twins.native) end) do
        with {:differs, _} <- compare(twins, args), do: report(steps, args, twins)
      end

    :native in paths
  end

  defp build(steps) do
    code = steps |> RandomPipeline.to_text() |> Code.string_to_quoted!()
    elem(with_io(:stderr, fn -> compile(code) end), 0)
  end

  defp compare(twins, args) do
    elem(with_io(:stderr, fn -> assert_same(twins, :run, args) end), 0)
  rescue
    error in ExUnit.AssertionError -> {:differs, error.message}
  end

  defp report(steps, args, twins) do
    twins_of = fn some -> if some == steps, do: twins, else: build(some) end
    {steps, args} = shrink(steps, args, &match?({:differs, _}, compare(twins_of.(&1), &2)))
    flunk("#{RandomPipeline.to_text(steps)}\n#{elem(compare(twins_of.(steps), args), 1)}")
  end

  defp shrink(steps, [list, k, other] = args, fails?) do
    smaller =
      for(shorter <- without_one(list), do: {steps, [shorter, k, other]}) ++
        for(shorter <- without_one(other), do: {steps, [list, k, shorter]}) ++
        for(fewer <- RandomPipeline.smaller(steps), do: {fewer, args})

    case Enum.find(smaller, fn {steps, args} -> fails?.(steps, args) end) do
      nil -> {steps, args}
      {steps, args} -> shrink(steps, args, fails?)
    end
  end

  defp without_one([first | rest]),
    do: [rest | for(shorter <- without_one(rest), do: [first | shorter])]

  defp without_one(_end), do: []
end
