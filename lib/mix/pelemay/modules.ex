defmodule Mix.Pelemay.Modules do
  @moduledoc false
  # This module finds the modules that a task is about. It reads their files, since loading one
  # runs its `@on_load`.

  @spec named_or_all([String.t()]) :: [module()]
  def named_or_all([]) do
    apps = Map.keys(Mix.Project.apps_paths() || %{Mix.Project.config()[:app] => "."})

    for app <- Enum.sort(apps),
        _ = Application.load(app),
        module <- Enum.sort(Application.spec(app, :modules) || []),
        do: module
  end

  def named_or_all(names) do
    for name <- names, module = Module.concat([name]) do
      if :code.which(module) == :non_existing,
        do: Mix.raise("There is no module #{name}"),
        else: module
    end
  end

  @spec has_sites?(module()) :: boolean()
  def has_sites?(module) do
    case :beam_lib.chunks(:code.where_is_file(~c"#{module}.beam"), [:exports]) do
      {:ok, {_, exports: exports}} -> {:__pelemay_sites__, 0} in exports
      {:error, _, _} -> false
    end
  end
end
