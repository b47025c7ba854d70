defmodule Pelemay.Frontend.Sites.Pipeline do
  @moduledoc false
  # This module recognises chains of stages in expanded code, where pipes have become nested
  # calls.

  alias Pelemay.Frontend.Serialise.Calls
  alias Pelemay.Frontend.Syntax

  @typedoc """
  A candidate is code that could be a site. It runs after `before`, whose expressions are
  evaluated on the BEAM, in order, and bound to variables that the code reads. `source` is one of
  those, or `nil`.
  """
  @type candidate :: %{code: Macro.t(), before: [{Macro.t(), Macro.t()}], source: Macro.t()}

  # Even with no function to call, these functions do enough for each element to be worth native
  # code.
  @busy ~w(sum product min max min_max sort frequencies dedup)a
  # The BEAM runs these functions as fast, so a site does not begin with one.
  @quick ~w(to_list reverse take drop slice hd tl keys values)a
  @of_many [zip: 1, zip_with: 2, zip_reduce: 3, concat: 1]

  @doc """
  `candidates` returns every candidate for `code` and the stages that feed it, the longest first.
  `variable` makes a new variable from a number, and `known` is as in
  `Pelemay.Frontend.Serialise.Expression`.
  """
  @spec candidates(Macro.t(), (non_neg_integer() -> Macro.t()), map()) :: [candidate()]
  def candidates(code, variable, known) do
    code
    |> chains(%{wrap: & &1, worthwhile?: false, preceded?: false}, known)
    |> Enum.reverse()
    |> Enum.flat_map(fn {first, later} ->
      {first, later.wrap}
      |> with_inputs(variable, known)
      |> Enum.reject(&(later.preceded? and evaluates_anything?(&1)))
    end)
  end

  @doc """
  `evaluated_first` replaces each argument that does anything with a variable, and also returns
  the bindings of those variables.
  """
  @spec evaluated_first([Macro.t()], (non_neg_integer() -> Macro.t())) ::
          {[Macro.t()], [{Macro.t(), Macro.t()}]}
  def evaluated_first(args, variable) do
    args
    |> Enum.with_index(1)
    |> Enum.map_reduce([], fn {arg, index}, before ->
      if Syntax.simple?(arg),
        do: {arg, before},
        else: {variable.(index), before ++ [{variable.(index), arg}]}
    end)
  end

  @doc """
  `worthwhile?` returns whether `code` itself does the kind of work that a site is made for.
  """
  @spec worthwhile?(Macro.t(), map()) :: boolean()
  def worthwhile?({:for, _, [_ | _]}, _known), do: true

  def worthwhile?({{:., _, [_module, name]}, _, args} = call, known) do
    stage?(call) and
      (name in @busy or
         Enum.any?(args, &(Syntax.function?(&1) or is_map_key(known, Syntax.version(&1)))))
  end

  def worthwhile?(_other, _known), do: false

  @spec lazy?(Macro.t()) :: boolean()
  def lazy?(code), do: match?({{:., _, [Stream, _]}, _, [_ | _]}, code)

  @doc """
  `plain_stream?` returns whether `code` is a stream that can be described again, wherever it is
  used, at no cost.
  """
  @spec plain_stream?(Macro.t()) :: boolean()
  def plain_stream?(code),
    do: lazy?(code) and Enum.all?(elem(code, 2), &(Syntax.simple?(&1) or plain_stream?(&1)))

  @doc "`source` returns what a stage iterates over, or `nil`."
  @spec source(Macro.t()) :: Macro.t()
  def source({:for, _, [{:<-, _, [_, source]} | _]}), do: source
  def source({:for, _, [{:<<>>, _, [{:<-, _, [_, source]}]} | _]}), do: source
  def source(code), do: if(index = source_index(code), do: Enum.at(elem(code, 2), index))

  @doc "`stages` returns the stages in `code`, in the order that they run, with their lines."
  @spec stages(Macro.t()) :: [{String.t(), non_neg_integer() | nil}]
  def stages(code) do
    for part <- Macro.postwalker(code), stage?(part) do
      {callee, meta, args} = Calls.canonical(part)

      case callee do
        :for -> {"for", meta[:line]}
        {:., _, [:erlang, name]} -> {"#{name}/#{length(args)}", meta[:line]}
        {:., _, [module, name]} -> {Exception.format_mfa(module, name, length(args)), meta[:line]}
      end
    end
  end

  defp stage?({:for, _, [_ | _]}), do: true
  defp stage?({{:., _, [module, _]}, _, [_ | _]}) when module in [Enum, Stream], do: true
  defp stage?(code), do: source_index(code) != nil

  defp source_index({{:., _, [module, name]}, _, [_ | _] = args}) do
    case {module, name} do
      {Stream, generator} when generator in [:iterate, :repeatedly, :unfold, :resource] -> nil
      {Enum, :__in__} -> 1
      {enumerating, _} when enumerating in [Enum, Stream] -> 0
      {:lists, :seq} -> nil
      # Elixir 1.20 makes this of `x in [1, 2]`.
      {:lists, :member} when is_list(hd(tl(args))) -> nil
      {:lists, _} -> length(args) - 1
      {List, fold} when fold in [:foldl, :foldr] -> 0
      {:erlang, reader} when reader in [:length, :hd, :tl, :binary_to_list, :list_to_binary] -> 0
      {:binary, converter} when converter in [:bin_to_list, :list_to_bin] -> 0
      {:maps, reader} when reader in [:keys, :values, :to_list] -> 0
      {Map, :new} -> 0
      _ -> nil
    end
  end

  defp source_index(_other), do: nil

  defp put_source({:for, meta, [{:<-, at, [pattern, _]} | rest]}, source),
    do: {:for, meta, [{:<-, at, [pattern, source]} | rest]}

  defp put_source({:for, meta, [{:<<>>, around, [{:<-, at, [pattern, _]}]} | rest]}, source),
    do: {:for, meta, [{:<<>>, around, [{:<-, at, [pattern, source]}]} | rest]}

  defp put_source({callee, meta, args} = call, source),
    do: {callee, meta, List.replace_at(args, source_index(call), source)}

  # `chains` returns each possible first stage, the one of the shortest chain first. With each
  # comes what is known of the later stages: how to put it back under them, whether any is
  # worthwhile, and whether any evaluates something before it.
  defp chains(code, later, known) do
    if stage?(code) do
      worthwhile? = later.worthwhile? or worthwhile?(code, known)
      own = if worthwhile? and not quick?(code), do: [{code, later}], else: []

      with_this = %{
        wrap: &later.wrap.(put_source(code, &1)),
        worthwhile?: worthwhile?,
        preceded?: later.preceded? or acts_before_source?(code)
      }

      own ++ chains(source(code), with_this, known)
    else
      []
    end
  end

  # Evaluating the source beforehand would put it ahead of these arguments, which may raise.
  defp acts_before_source?(stage),
    do: not Enum.all?(before_source(stage), &(Syntax.simple?(&1) or empty?(&1)))

  defp before_source({:for, _, args}),
    do: args |> List.last() |> Keyword.delete(:do) |> Keyword.values()

  defp before_source({_, _, args} = call), do: Enum.take(args, source_index(call) || 0)

  defp evaluates_anything?(candidate),
    do: not Enum.all?(candidate.before, &Syntax.simple?(elem(&1, 1)))

  defp quick?({{:., _, [module, name]}, _, _}), do: module != Stream and name in @quick
  defp quick?(_comprehension), do: false

  # Only the first stage's arguments can be evaluated beforehand: the others come after its errors.
  defp with_inputs({first, wrap}, variable, known) do
    in_place = %{code: wrap.(first), before: [], source: nil}
    source = variable.(0)

    cond do
      not takes_source?(first, known) ->
        [in_place]

      match?({:for, _, _}, first) ->
        apart = %{
          code: wrap.(put_source(first, source)),
          before: [{source, source(first)}],
          source: source
        }

        if acts_before_source?(first), do: [in_place], else: [apart]

      true ->
        at = source_index(first)

        for(
          last <- [at, length(elem(first, 2))],
          uniq: true,
          do: arguments_first(first, wrap, last, variable)
        )
    end
  end

  defp empty?({{:., _, [Pelemay.Array, :new]}, _, [type]}),
    do: Syntax.constant?(type) and Pelemay.Array.new_or_nil(type) != nil

  defp empty?(code), do: match?({:<<>>, _, []}, code)

  defp takes_source?(first, known) do
    source = source(first)

    written_out? =
      is_list(source) and match?({{:., _, _}, _, _}, first) and name_and_arity(first) in @of_many

    source != nil and not written_out? and not is_map_key(known, Syntax.version(source))
  end

  defp name_and_arity({{:., _, [_, name]}, _, args}), do: {name, length(args)}

  defp arguments_first({callee, meta, args} = call, wrap, last, variable) do
    at = source_index(call)

    {args, before} =
      args
      |> Enum.with_index()
      |> Enum.map_reduce([], fn {arg, index}, before ->
        own = variable.(if index == at, do: 0, else: index + 1)

        if index == at or (index <= last and not Syntax.simple?(arg)),
          do: {own, before ++ [{own, arg}]},
          else: {arg, before}
      end)

    %{code: wrap.({callee, meta, args}), before: before, source: variable.(0)}
  end
end
