defmodule Pelemay.Compiler.Pipeline do
  @moduledoc false
  # Recognises chains of calls in expanded code, where pipes have become nested calls.

  @typedoc "A call without its first argument, which is the stage before it."
  @type stage :: {callee :: Macro.t(), meta :: keyword(), [Macro.t()]}

  @typedoc "A source, and the stages that it goes through, in order."
  @type t :: {Macro.t(), [stage(), ...]}

  @doc """
  Every way to see `call` as the end of a chain of `Enum.map/2`, perhaps summed: the longest
  first. The stages that a shorter one leaves out are part of its source.
  """
  @spec candidates(Macro.t()) :: [t()]
  def candidates({{:., _, [Enum, :sum]} = callee, meta, [source]}) do
    maps(source, [{callee, meta, []}], [])
  end

  def candidates(call), do: maps(call, [], [])

  @doc "Whether the call is a stage of a pipeline that has a function to run on each element."
  @spec runs_function?(Macro.t()) :: boolean()
  def runs_function?({{:., _, [module, _]}, _, args}) when module in [Enum, Stream] do
    Enum.any?(args, &match?({form, _, [_ | _]} when form in [:fn, :&], &1))
  end

  def runs_function?(_other), do: false

  @spec to_code(t()) :: Macro.t()
  def to_code({source, stages}) do
    Enum.reduce(stages, source, fn {callee, meta, args}, input ->
      {callee, meta, [input | args]}
    end)
  end

  @doc "Whether the source is written as a range."
  @spec range?(Macro.t()) :: boolean()
  def range?({{:., _, [Range, :new]}, _, _}), do: true
  def range?({:%, _, [Range, _]}), do: true
  def range?({:%{}, _, fields}), do: {:__struct__, Range} in fields
  def range?(_other), do: false

  defp maps({{:., _, [Enum, :map]} = callee, meta, [source, function]}, later, shorter) do
    stages = [{callee, meta, [function]} | later]
    maps(source, stages, [{source, stages} | shorter])
  end

  defp maps(_source, _later, shorter), do: shorter
end
