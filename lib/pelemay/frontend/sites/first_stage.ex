defmodule Pelemay.Frontend.Sites.FirstStage do
  @moduledoc false
  # This module finds out whether a site's first stage can be run a stretch at a time, by
  # `Pelemay.Runtime.Resumption`.

  alias Pelemay.Frontend.Codegen.Dispatch
  alias Pelemay.Frontend.Sites.Offer
  alias Pelemay.Frontend.Syntax
  alias Pelemay.Runtime.Resumption
  alias Pelemay.Site

  @typedoc """
  `later` puts the stage's value under the stages that follow. `offer` is the stage alone, on the
  variables in `parameters`.
  """
  @type t :: %{
          stage: Resumption.stage(),
          acc: Macro.t(),
          fun: Macro.t(),
          later: (Macro.t() -> Macro.t()),
          parameters: [Macro.t()],
          offer: Offer.t()
        }

  @doc """
  `resumable` returns `nil` if the stage is not to be resumed. One that is not the whole site needs a
  site of its own, which is worth its compile only if a single element can take long.
  """
  @spec resumable(Offer.t(), Dispatch.maker(), map()) :: t() | nil
  def resumable(%{site: site, source: source} = whole, variable, context) do
    [stretch, so_far] = parameters = Enum.map([:stretch, :so_far], variable)

    with true <- Site.automatic?(site) and site.growth.class != :blocks and source != nil,
         {{callee, meta, [_ | args]}, later} <- find(whole.code, source, & &1),
         {stage, acc, fun} <- parts(callee, args),
         true <- Syntax.function?(fun) and Syntax.simple?(fun),
         alone = {callee, meta, [stretch | if(stage == :reduce, do: [so_far, fun], else: [fun])]},
         {:ok, offer} <-
           Offer.first_accepted([%{code: alone, before: [], source: stretch}], context),
         true <- offer.site.code == site.code or offer.site.growth.class in [:nested, :unrelated] do
      %{stage: stage, acc: acc, fun: fun, later: later, parameters: parameters, offer: offer}
    else
      _ -> nil
    end
  end

  # The stages on the way all evaluate their source before any other argument.
  defp find({{:., _, [Enum, _]}, _, [source | _]} = first, source, later), do: {first, later}

  defp find({{:., _, [Enum, name]} = callee, meta, [inner | args]}, source, later)
       when name != :__in__,
       do: find(inner, source, &later.({callee, meta, [&1 | args]}))

  defp find(_other, _source, _later), do: nil

  defp parts({:., _, [_, :reduce]}, [acc, fun]), do: {:reduce, acc, fun}
  defp parts({:., _, [_, name]}, [fun]) when name in [:map, :filter, :reject], do: {name, [], fun}
  defp parts(_callee, _args), do: nil
end
