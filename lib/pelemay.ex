defmodule Pelemay do
  @moduledoc """
  Runs pipelines, comprehensions and pure functions as fused native code, with the results of plain
  Elixir.

      defmodule Weather do
        import Pelemay

        defpelemay do
          def fahrenheit(readings) do
            readings |> Enum.map(&(&1 * 9 / 5)) |> Enum.map(&(&1 + 32))
          end
        end
      end

  `use Pelemay` treats the whole module as such a block, with the functions that other macros define
  in it. It takes the options of `defpelemay/1`, and imports nothing else.

  A piece of code that Pelemay recognises is a *site*. A site keeps its original code, which runs
  whenever native code would not pay or could not give exactly the same answer. `explain/1` and
  `stats/1` tell which way each one runs.
  """

  alias Pelemay.Frontend.Blocks
  alias Pelemay.Jit.{LoadedSite, Registry}
  alias Pelemay.Nif
  alias Pelemay.Site
  alias Pelemay.Tools.Shell

  @typedoc """
  The counters of one site since it was first loaded. Calls that are too small to try, that
  come before their kernel is ready, or that a site skips while backing off, are not counted.
  """
  @type stats :: %{
          function: {atom(), arity()},
          line: non_neg_integer(),
          native_calls: non_neg_integer(),
          parallel_calls: non_neg_integer(),
          device_calls: non_neg_integer(),
          handed_back: non_neg_integer()
        }

  @typedoc "Sizes are in bytes. `:memory_used` is what Pelemay holds."
  @type device :: %{
          backend: :cuda | :opencl,
          name: String.t(),
          type: :gpu | :cpu,
          memory: non_neg_integer(),
          memory_used: non_neg_integer()
        }

  @doc false
  @spec __using__(Macro.t()) :: Macro.t()
  defmacro __using__(options), do: Blocks.expand_use(options, __CALLER__)

  @doc """
  Compiles the pure code in the enclosed `def`s and `defp`s.

  The block may hold whatever a module body may hold, and a module may have several blocks. From
  the first one on, `import Pelemay` imports only this macro, so that the module may have its own
  `compare/2`, `run/1` or `stats/1`.

  ## Options

    * `:backend` - `:auto` runs a call natively where that pays, and on a GPU where that pays
      more. `:cpu`, `:cuda` and `:opencl` use that back end at every size, wait for the compile, and
      raise if it is absent. `:beam` turns Pelemay off. Defaults to the `:backend` of the `:pelemay`
      application when the module is loaded, or else to `:auto`.

    * `:threads` - the most threads for a call, or `:auto` for the cores that the VM may use. With a
      forced back end, a number is always used. Its default is found as that of `:backend` is.

    * `:math` - `:exact`, the default, or `:fast`, which lets floats differ from plain Elixir's
      within the bounds of the manual's page on fast maths.

    * `:strict` - if `true`, a pipeline that cannot be compiled is a `CompileError`. Defaults to
      `false`.
  """
  @spec defpelemay(Macro.t()) :: Macro.t()
  defmacro defpelemay(options_and_block), do: Blocks.expand([], options_and_block, __CALLER__)

  @doc "See `defpelemay/1`."
  @spec defpelemay(Macro.t(), Macro.t()) :: Macro.t()
  defmacro defpelemay(options, block), do: Blocks.expand(options, block, __CALLER__)

  @doc """
  Runs one expression as `defpelemay/1` would, with the variables, aliases and imports around it.

      iex> require Pelemay
      iex> rate = 3
      iex> Pelemay.run(1..1000 |> Enum.map(&(&1 * rate)) |> Enum.sum())
      1_501_500

  In iex, a script or Livebook, it compiles the expression the first time. In a module, it is as if
  the function around it were in a block. It takes the same options.
  """
  @spec run(Macro.t(), Macro.t()) :: Macro.t()
  defmacro run(expression, options \\ []), do: Shell.expand_run(expression, options, __CALLER__)

  @doc """
  Runs an expression with and without Pelemay, many times each, and prints both times and whether
  the answers are the same to the bit. It gives those too, with the times in nanoseconds.

      Pelemay.compare(readings |> Enum.map(&(&1 * 9 / 5 + 32)) |> Enum.sum())

  The expression cannot call private functions. It takes the options of `defpelemay/1`.
  """
  @spec compare(Macro.t(), Macro.t()) :: Macro.t()
  defmacro compare(expression, options \\ []),
    do: Shell.expand(:compare, expression, options, __CALLER__)

  @doc "Returns `:ok` once none of the module's kernels is being compiled."
  @spec await(module()) :: :ok
  def await(module), do: module |> sites() |> Enum.each(&LoadedSite.await/1)

  @doc "Returns the counters of each of the module's sites, in the order of their lines."
  @spec stats(module()) :: [stats()]
  def stats(module), do: module |> shown_sites() |> Enum.map(&LoadedSite.stats/1)

  @doc """
  Says, for each of the module's sites, what was fused and for which types, or why it stays on the
  BEAM and what to change. Waits for the kernels that are being compiled.

      IO.puts(Pelemay.explain(Weather))

  It also takes a quoted expression, which it does not run:

      iex> Pelemay.explain(quote do: Enum.map(list, &IO.inspect/1)) =~ "has a side effect"
      true
  """
  @spec explain(module() | Macro.t()) :: String.t()
  def explain({_, meta, _} = quoted) when is_list(meta),
    do: explain(Shell.module_of_quoted(quoted))

  def explain(other) when not is_atom(other) do
    raise ArgumentError,
          "Pelemay.explain/1 takes a module, or an expression inside quote, as in " <>
            "Pelemay.explain(quote do: Enum.sum(list)). It got: #{inspect(other, limit: 5)}"
  end

  def explain(module) do
    await(module)
    Pelemay.Tools.Report.explain(module, shown_sites(module))
  end

  @doc """
  Lists the CUDA and OpenCL devices that Pelemay can use. It loads their drivers to find out.

      iex> Enum.all?(Pelemay.devices(), &(&1.backend in [:cuda, :opencl]))
      true
  """
  @spec devices() :: [device()]
  def devices do
    for backend <- Site.device_backends(),
        {:ok, found} <- [Nif.list_devices(backend)],
        device <- found,
        do: device
  end

  defp shown_sites(module), do: Enum.filter(sites(module), &LoadedSite.shown?/1)

  defp sites(module) when is_atom(module), do: module |> Code.ensure_loaded!() |> Registry.sites()
end
