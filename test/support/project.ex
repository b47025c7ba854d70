defmodule Pelemay.Test.Project do
  @moduledoc "This module makes a user's Mix project, outside the checkout."

  import ExUnit.Assertions

  def new_folder do
    folder =
      Path.join(
        System.tmp_dir!(),
        "pelemay-#{System.pid()}-#{System.unique_integer([:positive])}"
      )

    File.mkdir_p!(folder)
    ExUnit.Callbacks.on_exit(fn -> File.rm_rf!(folder) end)
    folder
  end

  def write(folder, files) do
    for {name, text} <- files, path = Path.join(folder, name) do
      File.mkdir_p!(Path.dirname(path))
      File.write!(path, text)
    end

    folder
  end

  @doc "`mix_exs` returns the text of a `mix.exs`. `more` is the text of further options."
  def mix_exs(dependency \\ [path: File.cwd!()], more \\ "") do
    """
    defmodule Shop.MixProject do
      use Mix.Project
      def project, do: [app: :shop, version: "1.0.0", deps: [{:pelemay, #{inspect(dependency)}}], #{more}]
    end
    """
  end

  @doc """
  `sample` returns a module with a block kernel and a program, whose `report/0` prints how their
  first calls ran.
  """
  def sample do
    """
    defmodule Shop do
      import Pelemay

      defpelemay do
        def gross(prices), do: Enum.map(prices, &(&1 * 120))
        def worth(items), do: items |> Enum.map(&(&1.price * &1.count)) |> Enum.sum()
      end

      def report do
        answers = {List.last(gross(Enum.to_list(1..500))), worth(for(i <- 1..500, do: %{price: i, count: 2}))}
        IO.inspect({answers, Enum.map(Pelemay.stats(Shop), & &1.native_calls)})
      end
    end
    """
  end

  def native_report, do: "{{60000, 250500}, [1, 1]}"
  def plain_report, do: "{{60000, 250500}, [0, 0]}"

  def run(command, args, folder, env \\ []) do
    env = Map.to_list(Map.merge(%{"MIX_ENV" => "dev", "MIX_BUILD_ROOT" => nil}, Map.new(env)))
    System.cmd(command, args, cd: folder, env: env, stderr_to_stdout: true)
  end

  def run!(command, args, folder, env \\ []) do
    {output, status} = run(command, args, folder, env)
    assert status == 0, output
    output
  end

  def mix(folder, args, env \\ []), do: run("mix", args, folder, env)
  def mix!(folder, args, env \\ []), do: run!("mix", args, folder, env)

  @doc """
  `boot!` boots the release, in embedded mode, and evaluates `code`, which holds no quotation
  mark.
  """
  def boot!(release, code, env \\ []) do
    eval = ~s|-eval '(list_to_atom("Elixir.Code")):eval_string(<<"#{code}">>), halt()'|

    run!(Path.join(release, "bin/shop"), ["start"], release, [
      {"RELEASE_DISTRIBUTION", "none"},
      {"ERL_AFLAGS", eval} | env
    ])
  end

  @doc """
  `without_llvm` returns the environment variable under which LLVM's library is one that does not
  load.
  """
  def without_llvm(folder) do
    {needs, 0} = System.cmd("ldd", [Pelemay.Nif.library("pelemay_cpu.so")])
    [name] = Regex.run(~r/libLLVM\S*/, needs)
    [{"LD_LIBRARY_PATH", write(Path.join(folder, "no-llvm"), [{name, "no library"}])}]
  end

  @doc "`copy_of_package` makes a copy of the files that the package has."
  def copy_of_package(folder) do
    File.mkdir_p!(folder)

    for file <- Mix.Project.config()[:package][:files],
        do: File.cp_r!(file, Path.join(folder, file))

    folder
  end
end
