defmodule Pelemay.Jit.Tuning.ProfitTest do
  use ExUnit.Case
  import Pelemay.Test.{Twins, Vm}

  defp measured(module), do: Regex.run(~r/measured: (.*) fastest/, Pelemay.explain(module))

  # An upcall for each element takes many times as long as the call on the BEAM.
  defp loser(threads) do
    twins threads: threads do
      def census(rounds), do: Enum.count(1..(1024 * rounds), &(Atom.to_string(&1 && :a) == "a"))
    end
  end

  test "a losing site is found out among many busy callers too" do
    # What a site has learned is saved for each number of threads.
    %{native: module} = loser(2)
    for _ <- 1..2, do: {Pelemay.await(module), module.census(1)}
    calls = fn -> for _ <- 1..40, do: module.census(20) end
    answers = Task.await_many(for(_ <- 1..30, do: Task.async(calls)), :infinity)
    assert Enum.uniq(List.flatten(answers)) == [20 * 1024]
    assert counts(module).native_calls < 30 * 40 / 2
  end

  test "a call that native code is far slower at bails out, and the next stay on the BEAM" do
    twins = loser(1)
    for _ <- 1..4, do: {Pelemay.await(twins.native), assert_same(twins, :census, [60])}
    assert Pelemay.explain(twins.native) =~ "ran for longer than the BEAM"
    assert [_, "the BEAM is"] = measured(twins.native)
    for _ <- 1..5, do: assert_not_tried(twins, :census, [60])
  end

  test "a site that links another module is timed against the BEAM" do
    twins = twins([threads: 1], do: def(run(list), do: Enum.map(list, &Integer.gcd(&1, 5040))))
    assert [%{links: true}] = twins.native.__pelemay_sites__()
    list = Enum.to_list(1..500)

    assert eventually(fn ->
             for _ <- 1..50, do: assert(twins.native.run(list) == twins.plain.run(list))
             measured(twins.native)
           end)
  end

  test "short calls, and calls that differ in their work, are timed against the BEAM" do
    twins = twins([], do: def(run(list, x), do: Enum.find_index(list, &(&1 * &1 > x))))
    list = Enum.to_list(1..40)

    assert eventually(fn ->
             for x <- 1..1600//3,
                 do: assert(twins.native.run(list, x) == twins.plain.run(list, x))

             measured(twins.native)
           end)
  end

  test "short loops are no sites by themselves, but heavier, longer or whole walks are" do
    source = ~S"""
    def report(text, []), do: {:done, text}

    def report(text, [list | rest]) do
      send(self(), {blanks(text, 0), skip(list), total(list, 0), digits(text, 0)})
      report(text, rest)
    end

    def once(text), do: blanks(text, 0)
    def numbers(n), do: send(self(), {places(n, []), ones(n, 0), hail(n, 0)})

    defp places(0, found), do: found
    defp places(n, found), do: places(div(n, 10), [rem(n, 10) | found])
    defp ones(n, count) when n < 1, do: count
    defp ones(n, count), do: ones(Bitwise.bsr(n, 1), count + Bitwise.band(n, 1))
    defp hail(1, steps), do: steps
    defp hail(n, steps) when rem(n, 2) == 0, do: hail(div(n, 2), steps + 1)
    defp hail(n, steps), do: hail(3 * n + 1, steps + 1)

    defp blanks(<<c, rest::binary>>, n) when c in ~c" \t", do: blanks(rest, n + 1)
    defp blanks(_, n), do: n
    defp skip([0 | rest]), do: skip(rest)
    defp skip(rest), do: rest
    defp total([x | rest], sum), do: total(rest, sum + x)
    defp total([], sum), do: sum
    defp digits(<<c, rest::binary>>, n) when c in ?0..?9, do: digits(rest, n * 10 + c - ?0)
    defp digits(_, n), do: n
    """

    sites = fn options ->
      for %{refusal: nil} = site <-
            module("use Pelemay, #{options}\n#{source}").__pelemay_sites__(),
          do: "#{elem(site.function, 0)} #{site.stages}"
    end

    by_default = ["numbers hail/2", "once blanks/2", "report digits/2", "report total/2"]
    assert Enum.sort(sites.("[]")) == by_default

    assert Enum.sort(sites.("backend: :cpu") -- by_default) == [
             "numbers ones/2",
             "numbers places/2",
             "report blanks/2",
             "report skip/1"
           ]
  end

  test "a caller that others wait behind takes short turns, and one that is alone long ones" do
    script = """
    defmodule Turns do
      import Pelemay

      defpelemay backend: :cpu, threads: 1 do
        def program(n), do: Enum.count(1..n, &(rem(&1 * 31, 1009) > 500))
        def blocks(n), do: 1..n |> Enum.map(&rem(&1 * 31, 1009)) |> Enum.sum()
      end

      # A process that is scheduled out after each turn spends the same reductions in each.
      def turns_a_call(function, others) do
        busy = for _ <- 1..others//1, do: spawn(fn -> Stream.run(Stream.cycle([1])) end)
        {:reductions, before} = Process.info(self(), :reductions)
        apply(__MODULE__, function, [30_000_000])
        {:reductions, now} = Process.info(self(), :reductions)
        Enum.each(busy, &Process.exit(&1, :kill))
        now - before
      end
    end

    :erlang.system_flag(:schedulers_online, 1)

    for function <- [:program, :blocks] do
      for _ <- 1..2, do: {Turns.turns_a_call(function, 0), Pelemay.await(Turns)}
      alone = Enum.min(for _ <- 1..5, do: Turns.turns_a_call(function, 0))
      IO.puts(div(Turns.turns_a_call(function, 3), alone))
    end
    """

    for ratio <- String.split(run!(script)), do: assert(String.to_integer(ratio) >= 4)
  end
end
