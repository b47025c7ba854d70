defmodule Pelemay.Tools.Shell do
  @moduledoc false
  # This module runs an expression outside any module. The expression becomes the function `run/1`
  # of a new module, and takes a tuple of its variables. The same expression finds that module
  # again.

  alias Pelemay.Frontend.Blocks
  alias Pelemay.Tools.Profiler.Text

  @type expression :: %{code: Macro.t(), variables: [Macro.t()], env: Macro.Env.t()}
  @typedoc "The times are in nanoseconds."
  @type comparison :: %{
          same: boolean(),
          native: boolean(),
          plain: non_neg_integer(),
          pelemay: non_neg_integer()
        }

  @spec expand_run(Macro.t(), Macro.t(), Macro.Env.t()) :: Macro.t()
  def expand_run(code, options, %{function: nil} = env), do: expand(:run, code, options, env)

  def expand_run(code, options, env) do
    Blocks.mark_function(env, Macro.prewalk(options, &Macro.expand(&1, env)))

    # The expression's variables stay inside it, as they do in the shell.
    quote generated: true do
      case :ok, do: (_ -> unquote(code))
    end
  end

  @doc "`expand` returns the code for a call of `run/3` or `compare/3`."
  @spec expand(:run | :compare, Macro.t(), Macro.t(), Macro.Env.t()) :: Macro.t()
  def expand(function, code, options, env) do
    variables = Enum.filter(variables(code), &Macro.Env.has_var?(env, identity(&1)))

    quote do
      unquote(__MODULE__).unquote(function)(
        %{
          code: unquote(Macro.escape(code)),
          variables: unquote(Macro.escape(variables)),
          env: __ENV__
        },
        {unquote_splicing(variables)},
        unquote(options)
      )
    end
  end

  @spec run(expression(), tuple(), keyword()) :: term()
  def run(expression, values, options), do: module(expression, options).run(values)

  @doc "`module_of_quoted` returns the module for quoted code, all of whose variables are inputs."
  @spec module_of_quoted(Macro.t()) :: module()
  def module_of_quoted(code),
    do:
      module(
        %{code: code, variables: variables(code), env: Code.env_for_eval(file: "expression")},
        []
      )

  @spec compare(expression(), tuple(), keyword()) :: comparison()
  def compare(expression, values, options) do
    [plain, native] = for own <- [[backend: :beam], options], do: module(expression, own)
    expected = plain.run(values)
    calls = fn -> Enum.sum(for site <- Pelemay.stats(native), do: site.native_calls) end
    before = calls.()

    # The first calls find out which kernels the data needs.
    answers = for _ <- 1..3, do: tap(native.run(values), fn _ -> Pelemay.await(native) end)
    bits = &:erlang.term_to_binary(&1, [:deterministic])
    same = Enum.all?(answers, &(bits.(&1) == bits.(expected)))
    times = %{plain: time(plain, values), pelemay: time(native, values)}

    IO.puts("""
    plain Elixir  #{Text.time(times.plain)}
    Pelemay       #{Text.time(times.pelemay)}, #{Float.round(times.plain / max(times.pelemay, 1), 1)} times as fast
    #{if same, do: "The two answers are the same, bit for bit.", else: "The two answers DIFFER."}\
    """)

    if calls.() == before, do: IO.write("No native code ran.\n" <> Pelemay.explain(native))
    Map.merge(times, %{same: same, native: calls.() > before})
  end

  # `time` returns the median of the calls in a fifth of a second, in a process whose heap holds
  # nothing else.
  defp time(module, values) do
    laps = fn ->
      stop = System.monotonic_time(:millisecond) + 200

      Stream.repeatedly(fn ->
        start = System.monotonic_time(:nanosecond)
        module.run(values)
        System.monotonic_time(:nanosecond) - start
      end)
      |> Enum.reduce_while(
        [],
        &{if(System.monotonic_time(:millisecond) < stop, do: :cont, else: :halt), [&1 | &2]}
      )
    end

    times = laps |> Task.async() |> Task.await(:infinity) |> Enum.sort()
    Enum.at(times, div(length(times), 2))
  end

  defp module(%{code: code, variables: variables, env: env}, options) do
    meaning = {code, variables, options, Map.take(env, [:aliases, :functions, :macros, :file])}

    unlined =
      Macro.prewalk(
        code,
        &Macro.update_meta(&1, fn meta -> Keyword.drop(meta, [:line, :column]) end)
      )

    digest =
      put_elem(meaning, 0, unlined) |> :erlang.term_to_binary([:deterministic]) |> :erlang.md5()

    name = Module.concat(Pelemay.Expression, "E" <> Base.encode16(binary_part(digest, 0, 10)))

    define = fn ->
      if not :erlang.module_loaded(name), do: create(name, code, variables, options, env)
    end

    if not :erlang.module_loaded(name), do: :global.trans({name, self()}, define, [node()])
    name
  end

  defp create(name, code, variables, options, env) do
    {:ok, _} = Application.ensure_all_started(:pelemay)

    body =
      quote do
        require Pelemay

        Pelemay.defpelemay unquote(Macro.escape(options)) do
          def run({unquote_splicing(variables)}), do: unquote(code)
        end
      end

    Module.create(name, body, %{
      env
      | module: nil,
        function: nil,
        lexical_tracker: nil,
        tracers: []
    })

    Pelemay.await(name)
  end

  defp variables(code) do
    for {name, meta, context} when is_atom(name) and is_atom(context) <- Macro.prewalker(code),
        name not in [:_, :__MODULE__, :__ENV__, :__DIR__, :__STACKTRACE__, :__CALLER__],
        uniq: true,
        do: {name, [generated: true] ++ Keyword.take(meta, [:counter]), context}
  end

  defp identity({name, meta, context}), do: {name, Keyword.get(meta, :counter, context)}
end
