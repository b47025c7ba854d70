defmodule Pelemay.Compiler.Blocks do
  @moduledoc false
  # Notes which clauses a `defpelemay` block defines. The block itself runs untouched in the
  # module's body, so the way to know is to compare the definitions before and after it.

  alias Pelemay.Compiler.{Definitions, Options}

  @open :__pelemay_open_blocks__
  @marked :__pelemay_marked_clauses__
  @whole :__pelemay_whole_functions__

  @spec expand(Macro.t(), Macro.t(), Macro.Env.t()) :: Macro.t()
  def expand(options, last_argument, %{file: file, line: line} = env) do
    if env.module == nil or env.function != nil do
      fail(file, line, "defpelemay must be in a module's body, around its functions")
    end

    if not (Keyword.keyword?(last_argument) and Keyword.has_key?(last_argument, :do)) do
      fail(file, line, "defpelemay needs a do-end block")
    end

    {block, inline_options} = Keyword.pop!(last_argument, :do)
    options = if options == [], do: inline_options, else: join(options, inline_options)

    quote do
      unquote(__MODULE__).open(__MODULE__, unquote(options), unquote(file), unquote(line))
      unquote(block)
      unquote(__MODULE__).close(__MODULE__)
    end
  end

  @spec open(module(), term(), String.t(), non_neg_integer()) :: :ok
  def open(module, options, file, line) do
    options = begin(module, options, file, line)
    outer = Module.get_attribute(module, @open, [])
    Module.put_attribute(module, @open, [{options, clauses(module)} | outer])
  end

  @doc "For `Pelemay.run/2` in a function, all of which then counts as in a block."
  @spec mark_function(Macro.Env.t(), term()) :: :ok
  def mark_function(%{module: module} = env, options) do
    options = begin(module, options, env.file, env.line)

    Module.put_attribute(module, @whole, [
      {env.function, options} | Module.get_attribute(module, @whole, [])
    ])
  end

  @spec close(module()) :: :ok
  def close(module) do
    [{options, earlier} | outer] = Module.get_attribute(module, @open)
    new = Map.new(clauses(module) -- earlier, &{&1, options})
    Module.put_attribute(module, @open, outer)
    # An inner block has closed already, and keeps its own options.
    Module.put_attribute(module, @marked, Map.merge(new, Module.get_attribute(module, @marked)))
  end

  @spec take_marked_clauses(module()) :: %{Definitions.clause() => Options.t()}
  def take_marked_clauses(module) do
    Module.delete_attribute(module, @open)

    whole =
      for {function, options} <- Module.delete_attribute(module, @whole) || [],
          Module.defines?(module, function, :def) or Module.defines?(module, function, :defp),
          clause <- Definitions.clauses(module, function),
          into: %{},
          do: {clause, options}

    Map.merge(whole, Module.delete_attribute(module, @marked))
  end

  defp begin(module, options, file, line) do
    if not Module.has_attribute?(module, @marked) do
      Module.put_attribute(module, :before_compile, Pelemay.Compiler)
      Module.put_attribute(module, @marked, %{})
    end

    case Options.parse(options) do
      {:ok, options} -> options
      {:error, message} -> fail(file, line, message)
    end
  end

  defp join(options, []), do: options
  defp join(options, more), do: quote(do: unquote(options) ++ unquote(more))

  defp clauses(module), do: module |> Definitions.all() |> Enum.flat_map(&elem(&1, 1))

  @spec fail(String.t(), non_neg_integer(), String.t()) :: no_return()
  defp fail(file, line, message),
    do: raise(CompileError, file: file, line: line, description: message)
end
