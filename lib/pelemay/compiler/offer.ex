defmodule Pelemay.Compiler.Offer do
  @moduledoc false
  # Offers code to the C++ compiler.

  alias Pelemay.Compiler.{Expression, Pipeline, Syntax}
  alias Pelemay.Runtime.{Native, Probe}
  alias Pelemay.Site

  @typedoc "A candidate that was accepted, with what its call must pass."
  @type t :: %{
          code: Macro.t(),
          before: [{Macro.t(), Macro.t()}],
          source: Macro.t(),
          inputs: [Macro.t()],
          site: Site.t()
        }

  @doc "If none is accepted, gives the refusal of the last."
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
    [{_, line} | _] = stages = Pipeline.stages(candidate.code)
    site = %{blank | line: line || blank.line, stages: Enum.map(stages, &elem(&1, 0))}

    with {:ok, code, inputs} <- Expression.encode(candidate.code, candidate.source, context),
         {:ok, pace} <- check(code) do
      range? =
        Enum.any?(candidate.before, fn {variable, value} ->
          variable == candidate.source and Syntax.range?(value)
        end)

      site = %{
        site
        | code: code,
          pace: pace,
          source_is_range: range?,
          capture_names: Enum.map(tl(inputs), &name/1)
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

  # With no NIF here, the machine that loads the module decides, and runs it as a program.
  defp check(code) do
    with {:error, _} <- Native.check(code),
         do: {:ok, %{way: :unrelated, driver: 0, least_elements: Probe.longest()}}
  end

  defp name(input),
    do: if(Syntax.version(input), do: Atom.to_string(elem(input, 0)), else: "a constant")
end
