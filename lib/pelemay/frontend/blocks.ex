defmodule Pelemay.Frontend.Blocks do
  @moduledoc false
  # This module notes which clauses are to be compiled, and with which options. A `defpelemay`
  # block runs untouched in the module's body, so the way to know its clauses is to compare the
  # definitions before and after it.

  alias Pelemay.Frontend
  alias Pelemay.Frontend.{Definitions, Options}

  @open :__pelemay_open_blocks__
  @marked :__pelemay_marked_clauses__
  @whole :__pelemay_whole_functions__
  @all :__pelemay_whole_module__

  @spec expand(Macro.t(), Macro.t(), Macro.Env.t()) :: Macro.t()
  def expand(options, last_argument, %{file: file, line: line} = env) do
    in_module_body!(env, "defpelemay must be in a module's body, around its functions")
    if head?(options, env), do: fail(file, line, misuse(options))
    if head?(last_argument, env), do: fail(file, line, misuse(last_argument))

    if not (Keyword.keyword?(last_argument) and Keyword.has_key?(last_argument, :do)) do
      fail(file, line, "defpelemay needs a do-end block")
    end

    {block, inline_options} = Keyword.pop!(last_argument, :do)
    options = if options == [], do: inline_options, else: join(options, inline_options)

    quote do
      unquote(if imports_everything?(env), do: import_only_the_block())
      unquote(__MODULE__).open(__MODULE__, unquote(options), unquote(file), unquote(line))
      unquote(block)
      unquote(__MODULE__).close(__MODULE__)
    end
  end

  @spec expand_use(Macro.t(), Macro.Env.t()) :: Macro.t()
  def expand_use(options, %{file: file, line: line} = env) do
    in_module_body!(env, "use Pelemay must be in a module's body")

    quote do
      unquote(import_only_the_block())
      unquote(__MODULE__).mark_module(__MODULE__, unquote(options), unquote(file), unquote(line))
    end
  end

  @spec open(module(), term(), String.t(), non_neg_integer()) :: :ok
  def open(module, options, file, line) do
    options = begin(module, options, file, line)
    outer = Module.get_attribute(module, @open, [])
    Module.put_attribute(module, @open, [{options, clauses(module)} | outer])
  end

  @spec close(module()) :: :ok
  def close(module) do
    [{options, earlier} | outer] = Module.get_attribute(module, @open)
    new = Map.new(clauses(module) -- earlier, &{&1, options})
    Module.put_attribute(module, @open, outer)
    # An inner block has closed already, and keeps its own options.
    Module.put_attribute(module, @marked, Map.merge(new, Module.get_attribute(module, @marked)))
  end

  @doc """
  `Pelemay.run/2` calls `mark_function` from within a function, all of which then counts as in a
  block.
  """
  @spec mark_function(Macro.Env.t(), term()) :: :ok
  def mark_function(%{module: module} = env, options) do
    options = begin(module, options, env.file, env.line)
    whole = Module.get_attribute(module, @whole, %{})
    Module.put_attribute(module, @whole, Map.put_new(whole, env.function, options))
  end

  @spec mark_module(module(), term(), String.t(), non_neg_integer()) :: :ok
  def mark_module(module, options, file, line),
    do: Module.put_attribute(module, @all, begin(module, options, file, line))

  @doc """
  `marked_clauses` returns the options of each clause. Those are the options of its block, or else
  of its function, or else of the module.
  """
  @spec marked_clauses(module(), [Definitions.t()]) :: %{Definitions.clause() => Options.t()}
  def marked_clauses(module, functions) do
    marked = Module.get_attribute(module, @marked)
    whole = Module.get_attribute(module, @whole, %{})
    all = Module.get_attribute(module, @all)

    # The pipelines that `defstruct` and `defexception` bring are no part of the user's work.
    for {function, _kind, _meta, clauses} <- functions,
        {meta, _, _, _} = clause <- clauses,
        meta[:context] != Kernel,
        options = marked[clause] || whole[function] || all,
        into: %{},
        do: {clause, options}
  end

  defp begin(module, options, file, line) do
    if not Module.has_attribute?(module, @marked) do
      Frontend.attach(module)
      Module.put_attribute(module, @marked, %{})
    end

    case Options.parse(options) do
      {:ok, options} -> options
      {:error, message} -> fail(file, line, message)
    end
  end

  # Definitions that cannot be read must not stop the module here. The transform reports them.
  defp clauses(module) do
    Enum.flat_map(Definitions.all(module), &elem(&1, 3))
  rescue
    _ -> []
  end

  # Elixir prefers an import to the module's own `compare/2` or `stats/1`, and then rejects both.
  defp imports_everything?(env) do
    Enum.all?(
      Pelemay.__info__(:functions),
      &({:function, Pelemay} in Macro.Env.lookup_import(env, &1))
    )
  end

  defp import_only_the_block,
    do: quote(do: import(Pelemay, only: [defpelemay: 1, defpelemay: 2], warn: false))

  # Options may be computed, so a function's head is a call that could not run in a module's body.
  defp head?({:when, _, [_, _]}, _env), do: true

  defp head?({name, _, args}, env) when is_atom(name) and is_list(args) do
    arity = length(args)

    not Macro.special_form?(name, arity) and not Macro.operator?(name, arity) and
      (Macro.Env.lookup_import(env, {name, arity}) == [] or Enum.any?(args, &unbound?(&1, env)))
  end

  defp head?(other, env), do: unbound?(other, env)

  defp unbound?({name, meta, context}, env) when is_atom(name) and is_atom(context) do
    not Macro.special_form?(name, 0) and Macro.Env.lookup_import(env, {name, 0}) == [] and
      not Macro.Env.has_var?(env, {name, Keyword.get(meta, :counter, context)})
  end

  defp unbound?(_other, _env), do: false

  defp misuse(head) do
    """
    defpelemay takes a block of ordinary functions, and defines none itself. Write:

        defpelemay do
          def #{Macro.to_string(head)} do
            ...
          end
        end

    Or put `use Pelemay` at the top of the module, and define its functions with def.\
    """
  end

  defp in_module_body!(env, message),
    do: if(env.module == nil or env.function != nil, do: fail(env.file, env.line, message))

  defp join(options, []), do: options
  defp join(options, more), do: quote(do: unquote(options) ++ unquote(more))

  @spec fail(String.t(), non_neg_integer(), String.t()) :: no_return()
  defp fail(file, line, message),
    do: raise(CompileError, file: file, line: line, description: message)
end
