defmodule Pelemay.Mix.InstallTest do
  # These tests cover the ways to install that need no build of the C++. `make trials` has the
  # others.
  use ExUnit.Case

  import Pelemay.Test.Project

  test "with no C++ compiler, or one that fails, there is one warning and the code runs, unless that is forbidden" do
    folder = new_folder()
    copy_of_package(Path.join(folder, "pelemay"))

    files = [
      {"mix.exs", mix_exs([path: "../pelemay"], "compilers: Mix.compilers() ++ [:pelemay]")},
      {"lib/shop.ex", sample()}
    ]

    project = write(Path.join(folder, "shop"), files)
    env = [{"CXX", "no-such-compiler"}]

    output =
      mix!(
        project,
        ["do", "compile", "--warnings-as-errors", "+", "run", "-e", "Shop.report()"],
        env
      )

    assert [_] = Regex.scan(~r/warning: /, output)
    assert output =~ "sudo apt-get install cmake g++" and output =~ "no-such-compiler"
    assert output =~ plain_report()
    assert {output, 1} = mix(project, ["pelemay.doctor"], env)
    assert output =~ ~r/NIF +missing .*\n +On Debian: sudo apt-get install/

    write(project, [{"config/config.exs", "import Config\nconfig :pelemay, require_native: true"}])

    assert {output, 1} = mix(project, ["compile"], env)
    assert output =~ "error: Pelemay cannot compile kernels"

    for source <- Path.wildcard(Path.join(folder, "pelemay/c_src/**/*.cpp")),
        do: File.write!(source, "#error not on this system\n")

    assert {output, 1} = mix(project, ["compile"])
    assert output =~ ~r/error: Pelemay cannot compile kernels.*not on this system/s

    write(project, [{"config/config.exs", "import Config"}])
    output = mix!(project, ["run", "-e", "Shop.report()"])
    assert output =~ ~r/warning: Pelemay cannot .* did not build.*not on this system/s
    assert output =~ plain_report()
  end

  test "an umbrella builds, and gets the formatter's settings, the doctor and the cache's cleaner" do
    paths =
      ~s|compilers: Mix.compilers() ++ [:pelemay], build_path: "../../_build", lockfile: "../../mix.lock"|

    one_line =
      "defmodule Line do\n  import Pelemay\n  defpelemay backend: :cpu, do: def(run(xs), do: Enum.map(xs, &abs/1))\nend\n"

    umbrella =
      write(new_folder(), [
        {"mix.exs",
         ~s|defmodule All do use Mix.Project; def project, do: [apps_path: "apps"] end|},
        {"apps/shop/mix.exs", mix_exs([path: File.cwd!()], paths)},
        {"apps/shop/.formatter.exs", "[import_deps: [:pelemay]]"},
        {"apps/shop/lib/shop.ex", sample()},
        {"apps/shop/line.exs", one_line},
        {"cache/kernels/mine.txt", "mine"}
      ])

    assert mix!(umbrella, ["run", "-e", "Shop.report()"], without_llvm(umbrella)) =~
             plain_report()

    assert mix!(umbrella, ["compile"]) =~ "Compiling 2 Pelemay sites"
    mix!(Path.join(umbrella, "apps/shop"), ["format", "--check-formatted", "line.exs"])

    env = [{"PELEMAY_CACHE_DIR", Path.join(umbrella, "cache")}]

    assert mix!(umbrella, ["run", "-e", "Shop.report(); Pelemay.await(Shop)"], env) =~
             native_report()

    assert mix!(umbrella, ["pelemay.doctor"], env) =~
             ~r/LLVM +ok +LLVM \d+.*CUDA.*Cache +ok +[1-9]\d* entries/s

    assert mix!(umbrella, ["pelemay.clean"], env) =~ ~r/Deleted [1-9]\d* entries/
    assert File.ls!(Path.join(umbrella, "cache/kernels")) == ["mine.txt"]
  end
end
