defmodule Pelemay.Fuzz.PipelinesTest do
  # `make fuzz` runs this for longer, and `mix test --seed` repeats it.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.{RandomDevice, RandomFunctions, RandomPacked, RandomPipeline}

  @moduletag timeout: :infinity

  for {maker, what} <- [
        {RandomPipeline, "over terms"},
        {RandomPacked, "over segments and arrays"},
        {RandomFunctions, "with recursive helpers"}
      ] do
    test "random pipelines #{what} give Elixir's bits, and nearly all run natively" do
      rounds = rounds()
      native = Enum.count(1..rounds, fn _ -> runs_natively?(unquote(maker)) end)
      assert native > 0.85 * rounds
    end
  end

  test "on many threads random pipelines give the same, and many are partitioned" do
    rounds = div(rounds(), 3)
    makers = [RandomPipeline, RandomPacked, RandomFunctions]
    divided = Enum.count(for(_ <- 1..rounds, maker <- makers, do: maker), &runs_on_threads?/1)
    assert divided > 0.15 * 3 * rounds
  end

  test "long segments and arrays give the same on many threads" do
    rounds = 2 * rounds()
    assert Enum.count(1..rounds, fn _ -> shares_long_input?() end) > 0.1 * rounds
  end

  @tag :device
  @tag skip: no_device()
  test "on a device random pipelines give the same, and most run there" do
    rounds = div(rounds(), 4)
    assert Enum.count(1..rounds, fn _ -> runs_on_device?(RandomDevice) end) > 0.5 * rounds

    for _ <- 1..div(rounds, 3),
        maker <- [RandomPipeline, RandomPacked, RandomFunctions],
        do: runs_on_device?(maker)
  end

  test "a failure is shrunk to the steps and the elements that cause it" do
    steps = [{:number, :number, "one"}, {:number, :number, "two"}, {:number, :answer, "end"}]
    fails? = fn steps, [list | _] -> List.keymember?(steps, "two", 2) and 7 in list end
    assert shrink(steps, [[1, 7, 3, 4], 0, [5]], fails?) == {tl(steps), [[7], 0, []]}
  end

  defp rounds, do: String.to_integer(System.get_env("PELEMAY_FUZZ_ROUNDS", "60"))

  defp runs_natively?(maker) do
    steps = maker.generate()
    twins = build(steps)
    inputs = for _ <- 1..16, do: maker.input(steps)

    # The profiling kernel runs first, and then kernels that are specialised to more and more of
    # the inputs.
    paths =
      for some <- [Enum.take(inputs, 2), Enum.take(inputs, 8), inputs],
          args <- tap(some, fn _ -> Pelemay.await(twins.native) end) do
        with {:differs, _} <- compare(twins, args), do: report(steps, args, twins)
      end

    natives = for {args, :native} <- Enum.zip(inputs, Enum.take(paths, -length(inputs))), do: args

    # Each input runs twice, since a site that began on the profile of an equal site drops that
    # when it first learns.
    for args <- natives ++ natives, do: {compare(twins, args), Pelemay.await(twins.native)}

    for args <- natives,
        do:
          assert_specialised(
            twins,
            fn -> compare(twins, args) end,
            "#{RandomPipeline.to_text(steps)}#{inspect(args)}"
          )

    :native in paths
  end

  defp runs_on_threads?(maker) do
    steps = maker.generate()
    twins = build(steps, backend: :cpu, threads: 3)

    for _ <- 1..2, _ <- [Pelemay.await(twins.native)], _ <- 1..8, args = maker.input(steps) do
      with {:differs, _} <- compare(twins, args), do: report(steps, args, twins)
    end

    parallel_calls(twins.native) > 0
  end

  defp shares_long_input? do
    steps = RandomPacked.generate()
    twins = build(steps, backend: :cpu, threads: 3)
    args = RandomPacked.long_input(steps)

    for _ <- 1..3, _ <- [Pelemay.await(twins.native)] do
      with {:differs, message} <- compare(twins, args),
           do: flunk("#{RandomPipeline.to_text(steps)}\n#{message}")
    end

    parallel_calls(twins.native) > 0
  end

  defp runs_on_device?(maker) do
    steps = maker.generate()
    twins = build(steps, backend: device())

    for _ <- 1..3, args = maker.input(steps) do
      with {:differs, _} <- compare(twins, args), do: report(steps, args, twins)
    end

    device_calls(twins.native) > 0
  end

  defp build(steps, options \\ [backend: :cpu, threads: 1]) do
    code = steps |> RandomPipeline.to_text() |> Code.string_to_quoted!()
    elem(with_io(:stderr, fn -> compile(code, options) end), 0)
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

  defp without_one(<<_, _::binary>> = bytes) do
    for size <- [div(byte_size(bytes), 2), byte_size(bytes) - 1], do: binary_part(bytes, 0, size)
  end

  defp without_one(%Pelemay.Array{data: <<_, _::binary>>} = array),
    do: [Pelemay.Array.slice(array, 1..-1//1), Pelemay.Array.slice(array, 0..-2//1)]

  defp without_one(_end), do: []
end
