defmodule Pelemay.Linker.Beam do
  @moduledoc false
  # This module reads a module's functions from its `.beam` file. It does not load the module,
  # whose `@on_load` may be waiting for the caller.

  alias Pelemay.Frontend.{Definitions, Locals}
  alias Pelemay.Linker.{Cache, Erlang}

  @typedoc "The functions are encoded, so that a process can keep a large module off its heap."
  @type t :: %{
          module: module(),
          md5: binary(),
          source: String.t(),
          exports: [Definitions.function_id()],
          functions: %{Definitions.function_id() => binary()}
        }
  @typedoc "`:native` stands for a function that is not written in Elixir or Erlang."
  @type failure :: :native | {:unreadable, why :: String.t(), way_out :: String.t()}

  @protocols [Enumerable, Collectable]

  @doc """
  `standard?` returns whether the module comes with Elixir or Erlang, as a protocol does even once
  it is consolidated.
  """
  @spec standard?(module()) :: boolean()
  def standard?(module) do
    module in :erlang.pre_loaded() or
      Enum.any?(
        [:elixir, :stdlib, :kernel],
        &File.exists?("#{:code.lib_dir(&1)}/ebin/#{module}.beam")
      )
  end

  @spec read(module()) :: {:ok, t()} | failure()
  def read(module) do
    with nil <- Cache.get({:beam, module}),
         {:ok, beam} <- read_file(module) do
      Cache.put({:beam, module}, {:ok, beam}, %{module => beam.md5})
      {:ok, beam}
    end
  end

  defp read_file(module) do
    with true <- :code.which(module) != :preloaded || :native,
         {:ok, bytes} <- bytes(module),
         {:ok, {_, md5}} = :beam_lib.md5(bytes),
         true <-
           loaded_md5(module) in [nil, md5] ||
             unreadable(
               "the loaded module is not the one in its .beam file",
               "Load the module again."
             ),
         {:ok, {_, imports: imports, exports: exports, compile_info: info}} =
           :beam_lib.chunks(bytes, [:imports, :exports, :compile_info], [:allow_missing_chunks]),
         true <- {:erlang, :load_nif, 2} not in imports || :native,
         {:ok, functions} <- functions(bytes) do
      functions = Map.new(functions, fn {id, code} -> {id, :erlang.term_to_binary(code)} end)
      source = to_string(if(is_list(info), do: info[:source]))
      {:ok, %{module: module, md5: md5, source: source, exports: exports, functions: functions}}
    end
  end

  @spec loaded_md5(module()) :: binary() | nil
  def loaded_md5(module), do: if(:erlang.module_loaded(module), do: module.module_info(:md5))

  @doc """
  A module's `fingerprint` changes whenever reading the module again may give something else.
  """
  @spec fingerprint(module()) :: term()
  def fingerprint(module) do
    file = not standard?(module) && :code.where_is_file(~c"#{module}.beam")

    {loaded_md5(module),
     is_list(file) && with({:ok, stat} <- File.stat(file), do: {stat.size, stat.mtime})}
  end

  @spec clauses(t(), Definitions.function_id(), :public | :private) ::
          {:ok, [Definitions.clause()]} | failure()
  def clauses(%{module: module} = beam, {name, arity} = function, access) do
    cond do
      :erlang.is_builtin(module, name, arity) ->
        :native

      not is_map_key(beam.functions, function) or
          (access == :public and function not in beam.exports) ->
        {:unreadable, "which is not defined", "Define it, or call another function."}

      true ->
        with {:ok, clauses} <- translate(definition(beam, function)),
             do: {:ok, Enum.with_index(clauses, &prepare(&1, &2, beam))}
    end
  end

  @doc """
  `elixir_functions` returns the clauses of each function that is written in Elixir, as they were
  expanded.
  """
  @spec elixir_functions(t()) :: %{Definitions.function_id() => [Definitions.clause()]}
  def elixir_functions(beam) do
    for {function, _} <- beam.functions,
        {:elixir, clauses} <- [definition(beam, function)],
        into: %{},
        do: {function, clauses}
  end

  defp definition(beam, function), do: :erlang.binary_to_term(beam.functions[function])

  defp bytes(module) do
    case :code.get_object_code(module) do
      {_, bytes, _} ->
        {:ok, bytes}

      :error ->
        unreadable(
          "its module has no .beam file",
          "Put the function in this module, or in a compiled one."
        )
    end
  end

  defp functions(bytes) do
    case :beam_lib.chunks(bytes, [:debug_info]) do
      {:ok, {_, debug_info: {_, :elixir_erl, {:elixir_v1, %{definitions: all}, _}}}} ->
        {:ok,
         for(
           {function, kind, _, clauses} when kind in [:def, :defp] <- all,
           into: %{},
           do: {function, {:elixir, clauses}}
         )}

      {:ok, {_, debug_info: {_, :erl_abstract_code, {forms, _}}}} when is_list(forms) ->
        {:ok,
         for(
           {:function, _, name, arity, clauses} <- :erl_expand_records.module(forms, []),
           into: %{},
           do: {{name, arity}, {:erlang, clauses}}
         )}

      _ ->
        unreadable(
          "its module has no debug information",
          "Compile that module with it, and keep it in a release with strip_beams: [keep: [\"Dbgi\"]]."
        )
    end
  end

  defp unreadable(why, way_out), do: {:unreadable, "whose code cannot be read: #{why}", way_out}

  defp translate({:elixir, clauses}), do: {:ok, clauses}

  defp translate({:erlang, clauses}) do
    with :error <- Erlang.clauses(clauses),
         do:
           {:unreadable, "whose Erlang code has a form that Pelemay does not compile",
            "Write that function in Elixir."}
  end

  # A local call of a public function takes its public name, which the C++ library may know.
  defp prepare({meta, args, guards, body}, index, %{module: module} = beam) do
    body =
      Locals.rename(body, fn {name, _} = function ->
        if function in beam.exports, do: {module, name}, else: name
      end)

    {meta, args, guards,
     if(index > 0, do: Macro.prewalk(body, &bail_out_at_protocol/1), else: body)}
  end

  # A function of Enum has clauses for lists first. Whatever else reaches it is handed back.
  defp bail_out_at_protocol({{:., dot, [protocol, _]}, meta, _}) when protocol in @protocols,
    do: {{:., dot, [:erlang, :error]}, meta, [:protocol]}

  defp bail_out_at_protocol(other), do: other
end
