defmodule Pelemay.Fuzz.ModulesTest do
  # `make fuzz` runs this for longer, and `mix test --seed` repeats it.
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins
  alias Pelemay.Test.{RandomModule, Twins}

  @moduletag timeout: :infinity

  test "random modules compile, give Elixir's bits and effects, and most run natively" do
    rounds = div(rounds(), 3)
    assert Enum.count(1..rounds, fn _ -> runs_natively?(:cpu) end) > 0.6 * rounds

    # By default a site has other code around it, which measures its input.
    for _ <- 1..div(rounds, 4), do: runs_natively?(:auto)
  end

  test "random guards choose Elixir's clause, over terms and over values that native code built" do
    values = [0, 1, 2.5, :k, "ab", [], [1], [[2], 1], [1 | 1], {}, {[1], 0}, %{}, %{k: {1}}]

    paths =
      for _ <- 1..rounds(), guard = RandomModule.guard(), subject = random_subject() do
        text = """
        def run(rows) do
          Enum.map(rows, fn {p, q} -> case(#{subject}, do: ({p, q} when #{guard} -> 1; _ -> 2)) end)
        end
        """

        quietly(text, fn ->
          twins = compile(Code.string_to_quoted!(text), backend: :cpu, threads: 1)
          paths = for p <- values, q <- values, do: assert_same(twins, :run, [[{p, q}]])
          tap(paths, fn _ -> unload(twins) end)
        end)
      end

    paths = Enum.concat(paths)
    assert Enum.count(paths, &(&1 == :native)) > 0.3 * length(paths)
  end

  defp rounds, do: String.to_integer(System.get_env("PELEMAY_FUZZ_ROUNDS", "60"))

  defp random_subject do
    built = ["NAME", "NAME", "[NAME]", "{NAME}", "%{k: NAME}", "%{NAME => 1}", "[NAME, NAME]"]
    "{#{Enum.map_join(~w(p q), ", ", &String.replace(Enum.random(built), "NAME", &1))}}"
  end

  defp runs_natively?(backend) do
    text = RandomModule.generate()

    quietly(text, fn -> native_calls(text, backend) end) > 0
  end

  # Random code draws warnings, and a failure must show that code.
  defp quietly(text, work) do
    elem(with_io(:stderr, work), 0)
  rescue
    error -> flunk("#{text}\n#{Exception.message(error)}")
  end

  defp native_calls(text, backend) do
    twins = %Twins{
      plain: module("import Pelemay, only: []\n" <> text),
      native: module("defpelemay backend: #{inspect(backend)}, threads: 1 do\n#{text}end"),
      rescues: text =~ "rescue:"
    }

    for _ <- 1..8 do
      assert_same(twins, :main, RandomModule.input())
      assert effects(twins.native) === effects(twins.plain)
    end

    tap(counts(twins.native).native_calls, fn _ -> unload(twins) end)
  end

  defp effects(module),
    do: receive(do: ({^module, value} -> [value | effects(module)]), after: (0 -> []))
end
