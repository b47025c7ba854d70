defmodule Pelemay.Tools.ProfileTest do
  use ExUnit.Case
  import ExUnit.CaptureIO
  import Pelemay.Test.Twins

  @moduletag :tmp_dir

  defp profile(args), do: capture_io(fn -> Mix.Tasks.Pelemay.Profile.run(args) end)

  test "the profiler shows a script's sites as a table, as data and as a page", %{tmp_dir: folder} do
    [script, json, html] =
      for name <- ["<b>\"s\".exs", "out/p.json", "p.html"], do: Path.join(folder, name)

    name = inspect(unique_name())

    File.write!(script, """
    defmodule #{name} do
      import Pelemay
      defpelemay backend: :cpu, threads: 1 do
        def shares(list), do: Enum.map(list, &div(1000, &1))
        def noisy(list), do: Enum.map(list, &send(self(), &1))
      end
    end

    list = Enum.to_list(1..String.to_integer(hd(System.argv())))
    for _ <- 1..3, do: Task.await(Task.async(fn -> #{name}.shares(list) end))
    try do: #{name}.shares([0 | list]), rescue: (_ -> :ok)
    """)

    argv = System.argv()

    on_exit(fn ->
      System.argv(argv) && Code.put_compiler_option(:ignore_module_conflict, false)
    end)

    text = profile([script, "5000", "--json", json, "--html", html])
    time = ~S"\s+[\d.]+ .s"

    assert text =~
             ~r/\.exs:4 #{name}.shares\/1\s+4\s+15,000#{time}#{time}#{time}\s+cpu\s+1\s+[\d.]+x\+?\n  1 handed back, because the code raises/u

    assert text =~ ~r/noisy\/1.*beam.*\n  plain Elixir, because :erlang.send\/2 has a side effect/

    assert File.read!(json) =~
             ~r/"elements":15000,"file":"[^"]*<b>\\u0022s\\u0022.exs","function":"#{name}.shares\/1"/

    page = File.read!(html)
    assert page =~ "&#60;b&#62;&#34;s&#34;.exs" and page =~ ~s(<i class="kernel" title="kernel: )
    refute page =~ "<b>" or page =~ "http"
  end

  test "the profiler shows the threads that an expression used" do
    module =
      module(
        "defpelemay backend: :cpu, threads: 2 do def run(r), do: Enum.count(r, &(:math.sin(&1) > 0)) end"
      )

    text = profile(["--no-warmup", "-e", "#{inspect(module)}.run(1..20_000)"])
    assert text =~ ~r/#{inspect(module)}.run\/1\s+1\s+20,000 .* cpu\s+2 /
    refute Pelemay.Tools.Profiler.running?()
  end

  test "the profiler says what is missing" do
    assert_raise Mix.Error, ~r/a script, or an expression/, fn -> profile([]) end
    assert_raise Mix.Error, "There is no file none.exs", fn -> profile(["none.exs"]) end
  end
end
