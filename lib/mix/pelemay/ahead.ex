defmodule Mix.Pelemay.Ahead do
  @moduledoc false
  # This module builds the kernels of sites, and puts them where `Pelemay.Jit.Prebuilt` looks.

  alias Mix.Pelemay.{SavedProfile, Target}
  alias Pelemay.Jit.{Prebuilt, VmFacts}
  alias Pelemay.Linker
  alias Pelemay.Nif
  alias Pelemay.Site

  @typedoc "A job's `digest` covers everything that the site's kernels depend on."
  @type job :: %{site: Site.t(), link: Linker.link() | nil, order: map(), digest: binary()}
  @typedoc "This has the result of `Pelemay.Nif.build_ahead/2` for each level of CPU."
  @type built :: %{String.t() => map()}

  @spec job(Site.t(), Target.t(), String.t()) :: {:ok, job()} | {:refused, Site.refusal()}
  def job(site, target, profile) do
    with {:ok, link} <- link(site) do
      order = %{
        hints: site.hints,
        profile: profile,
        older_profile: SavedProfile.of_other_builds(profile),
        fast_math: site.math == :fast,
        triple: target.triple,
        vm: if(target.cross, do: VmFacts.for_any_machine(), else: VmFacts.probe())
      }

      code = if link, do: link.code, else: site.code

      digest =
        :erlang.md5(
          :erlang.term_to_binary(
            {code, order, target.levels, Prebuilt.build(), System.version()},
            [:deterministic]
          )
        )

      {:ok, %{site: %{site | code: code}, link: link, order: order, digest: digest}}
    end
  end

  @spec build(job(), Target.t()) :: built()
  def build(%{site: site, order: order}, target) do
    order = Map.put(order, :backend_library, Nif.library("pelemay_cpu.so"))

    Map.new(target.levels, fn {level, cpu} ->
      case Nif.build_ahead(site.code, Map.put(order, :cpu, cpu)) do
        {:ok, built} -> {level, built}
        {:refused, refusal} -> {level, %{list: "", objects: [], fault: refusal.reason}}
        {:error, reason} -> {level, %{list: "", objects: [], fault: reason}}
      end
    end)
  end

  @doc """
  `install` names each library by its content, since a VM keeps the first one that it loads from a
  path.
  """
  @spec install([{job(), built()}], Target.t(), String.t()) :: :ok | {:error, String.t()}
  def install(done, target, folder) do
    File.mkdir_p!(folder)

    stamp =
      done
      |> Enum.map(&elem(&1, 0).digest)
      |> :erlang.md5()
      |> binary_part(0, 6)
      |> Base.encode16(case: :lower)

    libraries = Map.new(target.levels, fn {level, _cpu} -> {level, "#{level}-#{stamp}.so"} end)

    outcomes =
      for {level, name} <- libraries do
        objects =
          Enum.uniq_by(
            for({_job, built} <- done, object <- built[level].objects, do: object),
            &elem(&1, 0)
          )

        Target.link(target, objects, Path.join(folder, name))
      end

    sites =
      for {job, built} <- done, into: %{} do
        {job.site.keys,
         %{link: job.link, lists: Map.new(built, fn {level, own} -> {level, own.list} end)}}
      end

    with :ok <- Enum.find(outcomes, :ok, &(&1 != :ok)) do
      File.write!(
        Prebuilt.index_file(folder),
        Prebuilt.encode(%{build: Prebuilt.build(), libraries: libraries, sites: sites})
      )
    end
  end

  defp link(%Site{links: false}), do: {:ok, nil}

  defp link(site) do
    case Linker.link(site.code, :all) do
      {:ok, link} -> {:ok, link}
      {:refused, refusal, _modules} -> {:refused, refusal}
      {:error, reason} -> {:refused, %{line: 0, reason: reason, way_out: ""}}
    end
  end
end
