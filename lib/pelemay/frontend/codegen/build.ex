defmodule Pelemay.Frontend.Codegen.Build do
  @moduledoc false
  # This module builds expanded code. Only Elixir's translator to Erlang sees it, never its type
  # checker.

  @doc """
  `variable` makes a variable for `key`. Elixir tells variables apart by version. Its expander
  counts versions up from zero and its translator counts down, so these versions are not numbers.
  They have no context, or the translator would number them among the variables of macros, and it
  forgets those that a segment's size binds.
  """
  @spec variable(term()) :: Macro.t()
  def variable(key), do: {:pelemay, [generated: true, version: inspect(key)], nil}

  @spec any() :: Macro.t()
  def any, do: {:_, [generated: true], __MODULE__}

  @spec call(module(), atom(), [Macro.t()], keyword()) :: Macro.t()
  def call(module, name, args, meta), do: {{:., meta, [module, name]}, meta, args}

  @doc "`choice` builds a `case`."
  @spec choice(Macro.t(), [{pattern :: Macro.t(), Macro.t()}], keyword()) :: Macro.t()
  def choice(subject, branches, meta), do: {:case, meta, [subject, [do: arrows(branches, meta)]]}

  @spec arrows([{pattern :: Macro.t(), Macro.t()}], keyword()) :: [Macro.t()]
  def arrows(branches, meta),
    do: for({pattern, body} <- branches, do: {:->, meta, [[pattern], body]})

  @doc """
  `copy` marks a second copy of the user's code, so that the Erlang compiler does not warn twice.
  """
  @spec copy(Macro.t()) :: Macro.t()
  def copy(code),
    do: Macro.prewalk(code, &Macro.update_meta(&1, fn m -> [generated: true] ++ m end))
end
