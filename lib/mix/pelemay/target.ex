defmodule Mix.Pelemay.Target do
  @moduledoc false
  # A target is the machine that kernels are built ahead for, with the C compiler that links them.
  # It comes from the variables that Nerves sets.

  alias Pelemay.Nif
  alias Pelemay.Table

  @x86_levels for [name, _test] <- Table.read!(__MODULE__, "jit/cpu_levels.def"),
                  into: %{"baseline" => "x86-64"},
                  do: {name, name}

  @typedoc "`levels` has the LLVM name of each level's CPU."
  @type t :: %{
          triple: String.t(),
          cross: boolean(),
          levels: %{String.t() => String.t()},
          linker: [String.t(), ...]
        }

  @spec find() :: {:ok, t()} | {:no_linker, String.t()}
  def find do
    prefix = System.get_env("CROSSCOMPILE", "")
    default = if prefix == "", do: "cc", else: String.trim_trailing(prefix, "-") <> "-gcc"

    [compiler | flags] =
      OptionParser.split(System.get_env("CC", default)) ++
        OptionParser.split(System.get_env("LDFLAGS", ""))

    with path when is_binary(path) <- System.find_executable(compiler),
         {output, 0} <- System.cmd(path, flags ++ ["-dumpmachine"]) do
      triple = output |> String.trim() |> String.replace_prefix("arm64-", "aarch64-")

      {:ok,
       %{
         triple: triple,
         cross: prefix != "",
         levels: levels(triple, prefix != ""),
         linker: [path | flags]
       }}
    else
      _ -> {:no_linker, "the C compiler #{compiler} was not found"}
    end
  end

  @spec platform(t()) :: String.t()
  def platform(target), do: Nif.platform(target.triple)

  @doc "`link` links objects into a library. If that fails, it returns the linker's output."
  @spec link(t(), [{symbol :: String.t(), object :: binary()}], String.t()) ::
          :ok | {:error, String.t()}
  def link(%{linker: [compiler | flags]}, objects, library) do
    scratch = Path.join(Mix.Project.manifest_path(), "pelemay-objects")
    File.mkdir_p!(scratch)

    names =
      for {{_symbol, object}, number} <- Enum.with_index(objects),
          do: tap("#{number}.o", &File.write!(Path.join(scratch, &1), object))

    File.write!(Path.join(scratch, "objects"), Enum.join(names, "\n"))

    {output, status} =
      System.cmd(compiler, flags ++ ["-shared", "-s", "@objects", "-lm", "-o", library],
        cd: scratch,
        stderr_to_stdout: true
      )

    File.rm_rf!(scratch)
    if status == 0, do: :ok, else: {:error, output}
  end

  defp levels(triple, cross?) do
    named = if cross?, do: String.replace(System.get_env("TARGET_CPU", ""), "_", "-"), else: ""

    cond do
      String.starts_with?(triple, "x86_64") ->
        @x86_levels

      named == "" ->
        %{"baseline" => "generic"}

      # A big and a little core have the same instructions.
      true ->
        %{"baseline" => hd(String.split(named, "."))}
    end
  end
end
