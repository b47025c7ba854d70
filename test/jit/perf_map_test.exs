defmodule Pelemay.Jit.PerfMapTest do
  # Each VM here makes its own /tmp/perf-PID.map, and removes it before it ends.
  use ExUnit.Case, async: true
  alias Pelemay.Test.Vm

  @moduletag :tmp_dir

  @source ~S'''
  defmodule Shop do
    import Pelemay

    defpelemay backend: :cpu do
      def gross(prices), do: Enum.map(prices, &(&1 * 120))
      def dim(pixels), do: for(<<x <- pixels>>, into: <<>>, do: <<div(x, 2)>>)
      def unquote(:"two\nlines")(list), do: Enum.map(list, &(&1 - 7))
    end
  end
  '''

  # `run` evaluates `before`, which can use the map's `path`, and then the sample. It returns the
  # output and the map's text.
  defp run(folder, before, env) do
    copy = Path.join(folder, "map")

    output =
      Vm.run!(
        """
        path = "/tmp/perf-\#{System.pid()}.map"
        #{before}
        Application.ensure_all_started(:pelemay)
        Code.compile_string(#{inspect(@source)}, "odd\\nshop.ex")
        apply(Shop, :dim, [:binary.copy("pixels", 99)])
        Pelemay.await(Shop)
        Pelemay.stats(Shop)
        defmodule LoadedLast, do: def(hello, do: :world)
        Pelemay.Test.Vm.eventually(fn -> not File.regular?(path) or File.read!(path) =~ ~r/specialised|^mine$/ end)
        File.cp(path, #{inspect(copy)})
        File.rm(path)
        Logger.flush()
        """,
        start: false,
        env: env
      )

    {output, with({:ok, text} <- File.read(copy), do: text)}
  end

  defp symbols(text) do
    for line <- String.split(text, "\n", trim: true) do
      assert [_, address, size, name] = Regex.run(~r/^(?:0x)?([0-9a-f]+) ([0-9a-f]+) (.+)$/, line)
      {String.to_integer(address, 16), String.to_integer(size, 16), name}
    end
  end

  test "each function of a kernel has one line, and a stale map is replaced", %{tmp_dir: folder} do
    {_, text} = run(folder, ~s|File.write!(path, "stale\\n")|, [{"PELEMAY_PERF_MAP", "1"}])
    assert text =~ ~r"^\w+ \w+ Shop.gross/1 \(odd shop.ex:5\) block kernel l1n$"m
    assert text =~ ~r"^\w+ \w+ Shop.dim/1 \(odd shop.ex:6\) profiling kernel \w+$"m
    assert text =~ ~r"^\w+ \w+ Shop.dim/1 \(odd shop.ex:6\) specialised kernel \w+, \w+$"m
    assert text =~ ~S|Shop."two\nlines"/1|

    for [{address, size, _}, {next, _, _}] <-
          text |> symbols() |> Enum.sort() |> Enum.chunk_every(2, 1, :discard),
        do: assert(size > 0 and address + size <= next)
  end

  @tag skip: :erlang.system_info(:emu_flavor) != :jit && "this VM has no JIT"
  test "the symbols of +JPperf and those of kernels both survive", %{tmp_dir: folder} do
    {_, text} = run(folder, "", [{"PELEMAY_PERF_MAP", "1"}, {"ERL_FLAGS", "+JPperf map"}])

    for name <- ["lists:reverse/1", "Shop.gross/1", "Shop.dim/1", "Elixir.LoadedLast':hello/0"],
        do: assert(String.contains?(text, [name, String.replace(name, "'", "")]), name)
  end

  test "a link at the map's path is refused, and its target is untouched", %{tmp_dir: folder} do
    target = Path.join(folder, "target")
    File.write!(target, "mine")
    {output, _} = run(folder, "File.ln_s!(#{inspect(target)}, path)", [{"PELEMAY_PERF_MAP", "1"}])
    assert output =~ "PELEMAY_PERF_MAP is ignored"
    assert File.read!(target) == "mine"
  end

  test "there is no map unless it is asked for", %{tmp_dir: folder} do
    assert {_, {:error, :enoent}} = run(folder, "File.rm(path)", [{"PELEMAY_PERF_MAP", nil}])
  end
end
