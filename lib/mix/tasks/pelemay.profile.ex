defmodule Mix.Tasks.Pelemay.Profile do
  @shortdoc "Shows where the time goes in defpelemay code"

  @moduledoc """
  Runs a script or an expression, and prints what each site did, in any process.

      mix pelemay.profile -e "Weather.fahrenheit(Enum.to_list(1..100_000))"
      mix pelemay.profile bench/report.exs --html profile.html

  As `mix profile.tprof` does, it starts the application, and runs the code once beforehand to warm
  up. Arguments after the script are its `System.argv/0`, from a `--` on if they look like options.

  ## Options

    * `--eval`, `-e` - the code to run, instead of a script
    * `--html FILE` - also writes one self-contained page with charts
    * `--json FILE` - also writes the data
    * `--save` - adds the kernels that the code needed to `pelemay.profile`, for `mix compile.pelemay`
    * `--no-warmup` - runs the code only once
    * `--no-start` - does not start the project's application
  """

  use Mix.Task
  alias Mix.Pelemay.SavedProfile
  alias Pelemay.Tools.Profiler
  alias Pelemay.Tools.Profiler.{Html, Json, Text}

  @switches [
    eval: :string,
    html: :string,
    json: :string,
    save: :boolean,
    warmup: :boolean,
    start: :boolean
  ]

  @impl true
  @spec run([String.t()]) :: :ok
  def run(args) do
    {options, rest} = OptionParser.parse!(args, strict: @switches, aliases: [e: :eval])
    {title, work} = work(options[:eval], rest)
    Mix.Task.run("app.start", if(options[:start] == false, do: ["--no-start"], else: []))
    {:ok, _} = Application.ensure_all_started(:pelemay)

    if options[:warmup] != false, do: warm_up(work)
    rows = Profiler.profile(work)

    IO.write(Text.render(rows))
    if path = options[:html], do: write(path, Html.render(rows, title))
    if path = options[:json], do: write(path, Json.render(rows))
    if options[:save], do: write(SavedProfile.path(), SavedProfile.with_kernels_in_use())
    :ok
  end

  defp work(nil, []), do: Mix.raise("Give mix pelemay.profile a script, or an expression with -e")

  defp work(nil, [script | argv]) do
    if not File.regular?(script), do: Mix.raise("There is no file #{script}")
    System.argv(argv)
    {script, fn -> Code.eval_file(script) end}
  end

  defp work(code, argv) do
    System.argv(argv)
    {code, fn -> Code.eval_string(code) end}
  end

  defp warm_up(work) do
    Profiler.profile(work)
    Enum.each(Pelemay.Jit.Registry.modules(), &Pelemay.await/1)
    Code.put_compiler_option(:ignore_module_conflict, true)
  end

  defp write(path, content) do
    File.mkdir_p!(Path.dirname(path))
    File.write!(path, content)
    Mix.shell().info("Wrote #{path}")
  end
end
