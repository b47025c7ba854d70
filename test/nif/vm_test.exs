defmodule Pelemay.Nif.VmTest do
  # Each of these starts VMs of its own.
  use ExUnit.Case
  alias Pelemay.Test.Vm

  @moduletag :tmp_dir

  defp sample(options, name \\ "Sample") do
    """
    defmodule #{name} do
      import Pelemay
      defpelemay #{options} do
        def run(list, k), do: Enum.map(list, &Float.round(rem(&1 * &1, 7) * k, 2))
      end
    end
    """
  end

  # This prints the answer and what `explain` says of a call that needs a kernel that nobody guessed.
  defp call(options \\ "backend: :cpu") do
    sample(options) <>
      """
      IO.inspect(Sample.run(Enum.to_list(1..100), 0.333) |> Enum.take(3))
      IO.puts(Pelemay.explain(Sample))
      """
  end

  defp assert_native(output, origin) do
    assert output =~ "[0.33, 1.33, 0.67]"
    assert output =~ "calls: 1 native"
    assert output =~ ~r/list of integer, k: float: .* #{origin} in/
  end

  defp cache(folder), do: [env: [{"PELEMAY_CACHE_DIR", folder}]]
  defp entries(folder), do: Path.wildcard(Path.join(folder, "**/*.kernel"))

  describe "the disk cache" do
    test "serves the next VM, which loads the known kernels before any call", %{tmp_dir: folder} do
      assert_native(Vm.run!(call(), cache(folder)), "compiled")
      assert_native(Vm.run!(call(), cache(folder)), "loaded from the disk cache")

      renamed = "\n\n" <> sample("", "Other") <> "IO.puts(Pelemay.explain(Other))"
      assert Vm.run!(renamed, cache(folder)) =~ ~r/list of integer, k: float: .* disk cache/
    end

    test "takes a damaged entry for a miss, and mends it", %{tmp_dir: folder} do
      Vm.run!(call(), cache(folder))
      assert [_ | _] = files = entries(folder)
      for file <- files, do: File.write!(file, binary_part(File.read!(file), 0, 200) <> "damage")
      assert_native(Vm.run!(call(), cache(folder)), "compiled")
      assert_native(Vm.run!(call(), cache(folder)), "loaded from the disk cache")
    end

    test "keeps what a site has learned, unless that is damaged or stale", %{tmp_dir: folder} do
      site = fn threads ->
        """
        defmodule Waves do
          import Pelemay
          defpelemay threads: #{threads} do def run(r), do: Enum.count(r, &(:math.sin(&1) > 0)) end
        end
        """
      end

      explain = "IO.puts(Pelemay.explain(Waves))"

      learn =
        ~s|Enum.find(1..500, fn _ -> Waves.run(1..50_000) && Pelemay.explain(Waves) =~ "measured" end); Process.sleep(200)|

      Vm.run!(site.(2) <> learn, cache(folder))

      warm = Vm.run!(site.(2) <> explain, cache(folder))
      assert warm =~ "measured: " and warm =~ ~r/the data that it has seen: .* disk cache/
      refute Vm.run!(site.(3) <> explain, cache(folder)) =~ "measured: "

      for file <- entries(folder),
          file =~ ~r/feedback-|paths-/,
          do: File.write!(file, "9", [:append])

      refute Vm.run!(site.(2) <> explain, cache(folder)) =~ ~r/measured: |it has seen/
    end

    test "is not needed", %{tmp_dir: folder} do
      File.write!(Path.join(folder, "file"), "")
      assert_native(Vm.run!(call(), cache(Path.join(folder, "file/cache"))), "compiled")

      homeless = for name <- ~w(PELEMAY_CACHE_DIR XDG_CACHE_HOME HOME), do: {name, nil}
      assert_native(Vm.run!(call(), env: homeless), "(compiled|disk cache)")
    end

    test "is in the user's cache folder by default", %{tmp_dir: folder} do
      Vm.run!(call(), env: [{"PELEMAY_CACHE_DIR", nil}, {"XDG_CACHE_HOME", folder}])
      assert [_ | _] = entries(Path.join(folder, "pelemay"))
    end

    test "can be shared by VMs that run at once", %{tmp_dir: folder} do
      tasks = for _ <- 1..3, do: Task.async(fn -> Vm.run!(call(), cache(folder)) end)

      for output <- Task.await_many(tasks, 60_000),
          do: assert_native(output, "(compiled|disk cache)")

      assert_native(Vm.run!(call(), cache(folder)), "loaded from the disk cache")
    end

    if :erlang.system_info(:system_architecture)
       |> to_string()
       |> String.starts_with?("x86_64") do
      test "keeps another CPU's kernels apart, and those give the same answer", %{tmp_dir: folder} do
        Vm.run!(call(), cache(folder))
        output = Vm.run!(call(), env: [{"PELEMAY_CACHE_DIR", folder}, {"PELEMAY_CPU", "x86-64"}])
        assert_native(output, "compiled")
        assert output =~ "cpu (x86-64), 128-bit vectors"
      end
    end
  end

  test "the dump holds each pass, the LLVM IR and the assembly", %{tmp_dir: folder} do
    script =
      call()
      |> String.replace("def run(", ~S|def unquote(:"/../odd name")(|)
      |> String.replace("Sample.run(", ~S|Sample."/../odd name"(|)

    Vm.run!(script, env: [{"PELEMAY_DUMP_DIR", Path.join(folder, "dump")}])
    assert File.ls!(folder) == ["dump"]
    assert [file] = Path.wildcard(Path.join(folder, "dump/*odd_name*.l1nf.txt"), match_dot: true)

    for part <- [
          "after lowering",
          "after specialise_types",
          "after choose_integers",
          "LLVM IR",
          "assembly"
        ] do
      assert File.read!(file) =~ "; #{part}\n"
    end
  end

  describe "with a part missing" do
    for library <- ["pelemay_nif.so", "pelemay_cpu.so"] do
      test "#{library}: the program runs, unless it forces the CPU", %{tmp_dir: folder} do
        app_dir = Vm.app_without([unquote(library)], folder)
        output = Vm.run!(call(""), app_dir: app_dir)
        assert output =~ "[0.33, 1.33, 0.67]"

        assert output =~
                 ~r/as plain Elixir, because the CPU back end did not load .*#{unquote(library)}/

        assert {output, 1} = Vm.run(call(), app_dir: app_dir)
        assert output =~ "Sample.run/2 cannot run with backend: :cpu"
      end
    end

    test "a fatal error in LLVM does not end the VM" do
      output = Vm.run!(call(""), env: [{"PELEMAY_CPU", "i386"}])
      assert output =~ "[0.33, 1.33, 0.67]"
      assert output =~ "as plain Elixir, because the CPU back end did not load"
    end

    test "the application: a module that was loaded first is found later" do
      assert_native(Vm.run!(call(), start: false), "(compiled|disk cache)")

      script =
        sample("") <>
          """
          list = Enum.to_list(1..100)
          plain = Sample.run(list, 1.0)
          {:ok, _} = Application.ensure_all_started(:pelemay)
          for _ <- 1..300, do: {^plain, :ok} = {Sample.run(list, 1.0), Process.sleep(2)}
          IO.inspect(hd(Pelemay.stats(Sample)).native_calls > 0)
          """

      assert Vm.run!(script, start: false) =~ "true"
    end
  end

  test "halting during a compile is clean", %{tmp_dir: folder} do
    for {halt, round} <- Enum.with_index(List.duplicate("System.halt(0)", 8) ++ [":init.stop()"]) do
      functions =
        for i <- 1..12 do
          stages =
            String.duplicate(" |> Enum.map(&(:math.sin(&1) * #{i} + div(round(&1), 7)))", 8)

          "def f#{i}(list), do: list#{stages}\n"
        end

      script = "defmodule Big do import Pelemay; defpelemay do #{functions} end end; "
      script = script <> "Process.sleep(#{round * 7}); #{halt}; Process.sleep(:infinity)"
      assert Vm.run(script, cache(Path.join(folder, "#{round}"))) == {"", 0}
    end
  end

  test "Pelemay's own modules can be reloaded, and its application restarted" do
    script =
      sample("backend: :cpu") <>
        """
        native = Pelemay.Nif
        for _ <- 1..2 do
          :code.purge(native)
          {:module, _} = :code.load_file(native)
          [0.5] = Sample.run([1], 0.5)
        end
        IO.inspect(hd(Pelemay.stats(Sample)).native_calls, label: "reloaded")

        Application.stop(:pelemay)
        :code.purge(native)
        :code.delete(native)
        :code.purge(native)
        Application.start(:pelemay)
        [0.5] = Sample.run([1], 0.5)
        IO.inspect(hd(Pelemay.stats(Sample)).native_calls, label: "restarted")
        """

    output = Vm.run!(script)
    assert output =~ "reloaded: 2"
    assert output =~ "restarted: 1"
  end
end
