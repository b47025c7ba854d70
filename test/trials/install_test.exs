defmodule Pelemay.Trials.InstallTest do
  # Each of these tests builds the C++ afresh, so only `make trials` runs them.
  use ExUnit.Case

  import Pelemay.Test.Project

  @moduletag :trial
  @moduletag timeout: 900_000

  @ahead "compilers: Mix.compilers() ++ [:pelemay]"

  defp shop(folder, dependency),
    do:
      write(Path.join(folder, "shop"), [
        {"mix.exs", mix_exs(dependency, @ahead)},
        {"lib/shop.ex", sample()}
      ])

  defp report(project, env \\ []), do: mix!(project, ["run", "-e", "Shop.report()"], env)

  test "Pelemay installs from the package that `make package` makes, which has just the listed files" do
    folder = new_folder()

    run!("make", ["package", "PACKAGE=#{folder}/package.tar.gz"], File.cwd!(), [
      {"MIX_ENV", "test"}
    ])

    File.mkdir!(Path.join(folder, "pelemay"))
    run!("tar", ["-xzf", "package.tar.gz", "-C", "pelemay"], folder)

    assert Enum.sort(File.ls!(Path.join(folder, "pelemay"))) ==
             Enum.sort(Mix.Project.config()[:package][:files])

    project = shop(folder, path: "../pelemay")
    assert report(project) =~ native_report()
    refute report(project, [{"MIX_ENV", "prod"}]) =~ "Compiling native code"
  end

  test "Pelemay installs from a git URL, at first with no LLVM" do
    folder = new_folder()
    source = copy_of_package(Path.join(folder, "pelemay"))

    run!(
      "sh",
      [
        "-c",
        "git init -q && git add . && git -c user.name=trial -c user.email=trial@localhost commit -qm all"
      ],
      source
    )

    project = shop(folder, git: "file://#{source}")
    mix!(project, ["deps.get"])

    output = report(project, [{"LLVM_CONFIG", "/bin/false"}])
    assert [_] = Regex.scan(~r/warning: /, output)
    assert output =~ "LLVM 19 or later was not found" and output =~ plain_report()

    mix!(project, ["deps.compile", "pelemay"])
    assert report(project) =~ native_report()
  end

  test "Pelemay installs by Mix.install" do
    folder = new_folder()

    script =
      ~s|Mix.install([{:pelemay, path: #{inspect(File.cwd!())}}])\n#{sample()}\nPelemay.await(Shop)\nShop.report()|

    write(folder, [{"shop.exs", script}])
    assert run!("elixir", ["shop.exs"], folder, [{"MIX_INSTALL_DIR", folder}]) =~ native_report()
  end

  test "Pelemay builds with LLVM 22, on which the tests of exactness and of the compiler pass" do
    folder = new_folder()

    env = [
      {"LLVM_CONFIG", "/usr/bin/llvm-config-22"},
      {"MIX_ENV", "test"},
      {"MIX_BUILD_ROOT", folder}
    ]

    assert mix!(File.cwd!(), ["do", "compile", "+", "pelemay.doctor"], env) =~ "LLVM 22."

    mix!(
      File.cwd!(),
      ~w(test test/array test/compiler --exclude device),
      env
    )
  end
end
