defmodule Pelemay.Frontend.Sites.Offer do
  @moduledoc false
  # This module offers code to the C++ compiler.

  alias Pelemay.Frontend.{Locals, Syntax}
  alias Pelemay.Frontend.Serialise.Expression
  alias Pelemay.Frontend.Sites.Pipeline
  alias Pelemay.Linker
  alias Pelemay.Runtime.Probe
  alias Pelemay.Site

  @typedoc "An offer is a candidate that was accepted, with what its call must pass."
  @type t :: %{
          code: Macro.t(),
          before: [{Macro.t(), Macro.t()}],
          source: Macro.t(),
          inputs: [Macro.t()],
          site: Site.t()
        }

  @doc """
  `first_accepted` returns the first candidate that the compiler accepts, or else the refusal of
  the last.
  """
  @spec first_accepted([Pipeline.candidate()], map()) :: {:ok, t()} | {:refused, Site.t()} | :none
  def first_accepted(candidates, context) do
    Enum.reduce_while(candidates, :none, fn candidate, _refused ->
      case offer(candidate, context) do
        {:ok, _} = accepted -> {:halt, accepted}
        refused -> {:cont, refused}
      end
    end)
  end

  defp offer(candidate, %{blank: blank} = context) do
    [{_, line} | _] = stages = stages(candidate.code)
    site = %{blank | line: line || blank.line, stages: Enum.map(stages, &elem(&1, 0))}

    with {:ok, code, inputs} <- Expression.encode(candidate.code, candidate.source, context),
         {:ok, growth, links} <- check(code, context.links) do
      range? =
        Enum.any?(candidate.before, fn {variable, value} ->
          variable == candidate.source and Syntax.range?(value)
        end)

      site = %{
        site
        | code: if(links, do: code, else: %{code | remote: %{}}),
          links: links,
          growth: growth,
          source_is_range: range?,
          capture_names: Enum.map(tl(inputs), &name/1),
          hints: Enum.map(inputs, &hint(&1, candidate.before, context))
      }

      {:ok, Map.merge(candidate, %{inputs: inputs, site: site})}
    else
      {:refused, refusal} ->
        {:refused,
         %{
           site
           | refusal: %{refusal | line: if(refusal.line > 0, do: refusal.line, else: site.line)}
         }}
    end
  end

  defp stages({_, meta, _} = code) do
    own = for {name, arity} <- [Locals.called(code)], do: {"#{name}/#{arity}", meta[:line]}
    Pipeline.stages(code) ++ own
  end

  # With no NIF here, the machine that loads the module decides, and runs it as a program.
  defp check(code, links) do
    case Linker.link(code, if(links, do: :standard, else: :nothing)) do
      {:ok, link} ->
        {:ok, link.growth, link.code != code}

      {:refused, refusal, _modules} ->
        {:refused, refusal}

      {:error, _} when links ->
        {:ok, %{class: :unrelated, driver: 0, least_elements: Probe.longest()}, true}

      {:error, reason} ->
        {:refused, %{line: 0, reason: reason, way_out: ""}}
    end
  end

  defp hint(input, before, context) do
    {_, value} = List.keyfind(before, input, 0, {input, input})
    if Syntax.range?(value), do: [:range], else: Map.get(context.hints, Syntax.version(value), [])
  end

  defp name(input),
    do: if(Syntax.version(input), do: Atom.to_string(elem(input, 0)), else: "a constant")
end
