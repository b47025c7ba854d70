defmodule Pelemay.Frontend.TailCallsTest do
  # A recursive function's private copies keep its tail calls and its stack traces.
  use ExUnit.Case
  import Pelemay.Test.Twins

  # This module has no .beam file, so a site that calls it is accepted, and then refused at load.
  defmodule Other do
    def next, do: receive(do: (message -> message))
    def back(_module, _name, 0), do: depth()
    def back(module, name, n), do: apply(module, name, [n])
    def call(fun), do: fun.()
    def each(list, fun), do: Enum.map(list, fun)
    def depth, do: elem(Process.info(self(), :stack_size), 1)
  end

  defp both(text, options) do
    text = String.replace(text, "Other", inspect(Other))
    compile(Code.string_to_quoted!(text), options)
  end

  defp entered(twins),
    do: for(%{refusal: nil} = site <- twins.native.__pelemay_sites__(), do: site.function)

  test "a tail call that leaves a recursion leaves no frame" do
    ways = [
      remote: "Other.back(__MODULE__, :remote, n - 1)",
      helper: "pass(n - 1)",
      closure:
        "Other.call(fn -> if n == 1, do: Other.depth(), else: __MODULE__.closure(n - 1) end)",
      value: "(go = &Other.back/3; go.(__MODULE__, :value, n - 1))",
      piped: "then(n - 1, fn m -> Other.back(__MODULE__, :piped, m) end)",
      branch: "cond do n < 0 -> 0; n > 0 -> n > 0 and Other.back(__MODULE__, :branch, n - 1) end",
      otherwise: "with 0 <- n, do: 0, else: (_ -> Other.back(__MODULE__, :otherwise, n - 1))",
      mutual: "partner(n)"
    ]

    functions =
      for {name, last} <- ways do
        "def #{name}(n) when n < 0, do: #{name}(-n)\ndef #{name}(n), do: (#{last})\n"
      end

    helpers = """
    defp pass(n), do: pass_on(n)
    defp pass_on(n), do: Other.back(__MODULE__, :helper, n)
    defp partner(n), do: if(n < 0, do: mutual(n), else: Other.back(__MODULE__, :mutual, n - 1))
    """

    for options <- [[], [backend: :cpu], [backend: :beam]] do
      twins = both(Enum.join(functions) <> helpers, options)
      assert for({name, _} <- ways, do: {name, 1}) -- entered(twins) == []

      for {name, _} <- ways do
        depth = &Task.await(Task.async(&1, name, [-100]))
        assert depth.(twins.native) == depth.(twins.plain), "#{name} with #{inspect(options)}"
      end
    end
  end

  test "a tail call from a call that was handed back leaves no frame" do
    twins =
      twins do
        def drain(0, source), do: Enum.sum(source)
        def drain(n, source), do: drain(n - 1, source)
      end

    assert_native(twins, :drain, [3, [1, 2]])
    assert_handed_back(twins, :drain, [3, Stream.map([1], fn _ -> Other.depth() end)])
  end

  test "a server's loop moves to new code, and outlives the old" do
    name = unique_name()
    Code.put_compiler_option(:ignore_module_conflict, true)
    on_exit(fn -> Code.put_compiler_option(:ignore_module_conflict, false) end)

    load = fn version ->
      Code.compile_string("""
      defmodule #{inspect(name)} do
        use Pelemay

        def serve(seen) do
          case #{inspect(Other)}.next() do
            :upgrade -> __MODULE__.serve(seen)
            report -> serve([#{inspect(Other)}.each([{#{version}, seen}], report) | seen])
          end
        end
      end
      """)
    end

    test = self()
    load.(1)
    assert [%{refusal: nil}] = name.__pelemay_sites__()
    server = spawn(name, :serve, [[]])
    on_exit(fn -> Process.exit(server, :kill) end)
    send(server, &send(test, &1))
    assert_receive {1, []}, 5000
    load.(2)
    send(server, :upgrade)
    send(server, &send(test, &1))
    assert_receive {2, [_]}, 5000
    assert :code.soft_purge(name)
  end

  defp trace(module, name, args) do
    apply(module, name, args)
  catch
    kind, reason ->
      frames =
        for {owner, function, arity, place} <- __STACKTRACE__, owner in [module, Other] do
          {owner == module, String.replace("#{function}", ~r/-fun-\d+-/, ""), arity, place[:line]}
        end

      {kind, reason, frames}
  end

  test "errors have the frames of plain Elixir" do
    text = """
    def walk([]), do: throw(:empty)
    def walk(list) when is_list(list), do: Other.each(list, &walk/1)
    def walk({inner}), do: Other.call(fn -> 1 + walk(inner) end)
    def walk({left, right}),
      do: join(walk(left),
        right)
    def walk(%{inner: inner}), do: Enum.map([inner], &walk/1)
    def walk(n) when is_integer(n), do: :math.sqrt(n)
    def even(0), do: Enum.sum([:a, 1])
    def even(n) when n > 0, do: odd(n - 1)
    defp odd(0), do: :math.log(Enum.sum([0]))
    defp odd(n) when n > 0, do: [even(n - 1)]
    def last([], fun), do: fun |> Other.each(&last(&1, 0))
    def last([_ | rest], fun), do: last(rest, fun)
    def stages(list) do
      list
      |> Enum.map(&(&1 + 1))
      |> Enum.filter(&(&1 > 1))
      |> Enum.sum()
    end
    defp join(left, right), do: left + right
    """

    calls =
      for(tree <- [[], :a, [:a], {:a}, {:a, 1}, {1, :a}, %{inner: :a}, -1], do: {:walk, [tree]}) ++
        for(n <- [0, 1, 2, 3, 0.5, 1.5], do: {:even, [n]}) ++
        [last: [[1], [:a]], stages: [:a], stages: [[:a]]]

    for options <- [[], [backend: :cpu]] do
      twins = both(text, options)
      assert [walk: 1, even: 1, last: 2, stages: 1] -- entered(twins) == []

      for {name, args} <- calls do
        assert {_, _, _} = expected = trace(twins.plain, name, args)
        assert trace(twins.native, name, args) == expected
      end
    end
  end
end
