defmodule Pelemay.Frontend.ToolsTest do
  # Under a tool that instruments a module, its blocks and the sites that link it are plain Elixir.
  use ExUnit.Case, async: true
  import Pelemay.Test.Project
  alias Pelemay.Test.Vm

  @functions """
  def total(list) do
    list
    |> Enum.map(fn x ->
      if x > 0,
        do: step(x),
        else: 0
    end)
    |> Enum.sum()
  end

  def count([], n), do: Integer.digits(n)
  def count([_ | rest], n), do: count(rest, n + 1)
  def unused(list), do: Enum.map(list, &(&1 - 1))

  def step(x) do
    x * 2
  end
  """

  setup_all do
    folder =
      write(new_folder(), [
        {"fast.ex", "defmodule Fast do use Pelemay, backend: :cpu\n#{@functions}end"},
        {"plain.ex", "defmodule Plain do\n#{@functions}end"},
        {"caller.ex",
         "defmodule Caller do use Pelemay, backend: :cpu\n" <>
           "def run(list), do: Enum.map(list, &Plain.step/1) end"}
      ])

    ebin = Application.app_dir(:pelemay, "ebin")
    run!("elixirc", ["-pa", ebin, "fast.ex", "plain.ex", "caller.ex"], folder)
    %{folder: folder}
  end

  # Both sites have run natively before the tool comes, and `native.()` counts the linking one's calls.
  defp with_modules(folder, script) do
    Vm.run!("""
    folder = #{inspect(folder)}
    Code.prepend_path(folder)
    native = fn -> hd(Pelemay.stats(Caller)).native_calls end
    {6, [2]} = {Fast.total([1, 2]), Caller.run([1])}
    {1, 1} = {hd(Pelemay.stats(Fast)).native_calls, native.()}
    #{script}
    [] = Pelemay.stats(Fast)
    IO.puts(Pelemay.explain(Fast))
    """)
  end

  @explained "Fast runs as plain Elixir, because it is loaded without its sites"

  test "cover counts the same lines and calls", %{folder: folder} do
    output =
      with_modules(folder, """
      for module <- [Fast, Plain] do
        {:ok, _} = :cover.compile_beam(module)
        {module.total([1, 2]), module.count([1], 0)}
      end

      counts = fn module, level ->
        {:ok, all} = :cover.analyse(module, :calls, level)
        for {place, calls} <- all, do: {Tuple.delete_at(place, 0), calls}
      end

      for level <- [:line, :function] do
        [_ | _] = expected = counts.(Plain, level)
        ^expected = counts.(Fast, level)
      end

      [2, 4, 6] = Caller.run([1, 2, 3])
      IO.inspect(List.keyfind(counts.(Plain, :function), {:step, 1}, 0))
      """)

    assert output =~ "{{:step, 1}, 5}"
    assert output =~ @explained
  end

  test "a breakpoint of IEx is met, and native code comes back without it", %{folder: folder} do
    output =
      with_modules(folder, """
      {:ok, _} = Application.ensure_all_started(:iex)
      for module <- [Fast, Plain], do: IEx.break!(module, :step, 1, 10)
      {6, [2, 4, 6]} = {Fast.total([1, 2]), Caller.run([1, 2, 3])}
      IO.inspect(Enum.sort(for {_, module, _, left} <- IEx.Pry.breaks(), do: {module, left}))

      IEx.Pry.remove_breaks(Plain)
      before = native.()
      Caller.run([1])
      IO.inspect({:resumed, native.() - before})
      """)

    assert output =~ "[{Fast, 8}, {Plain, 7}]"
    assert output =~ "{:resumed, 1}"
    assert output =~ @explained
  end

  @tag skip:
         Path.wildcard("#{:code.lib_dir()}/debugger-*/ebin/int.beam") == [] &&
           "this OTP has no debugger"
  test "a breakpoint of Erlang's debugger is met", %{folder: folder} do
    output =
      with_modules(folder, """
      File.cd!(folder)

      for {module, call} <- [{Fast, &Fast.total/1}, {Plain, &Caller.run/1}] do
        {:module, _} = :int.i(module)
        :ok = :int.break_in(module, :step, 1)
        pid = spawn(fn -> call.([1]) end)

        status =
          Enum.find_value(1..1000, fn _ ->
            Process.sleep(5)
            Enum.find_value(:int.snapshot(), &with({^pid, _, :break, at} <- &1, do: at, else: (_ -> nil)))
          end)

        IO.inspect(status)
      end
      """)

    assert output =~ "{Fast, 17}" and output =~ "{Plain, 17}"
    assert output =~ @explained
  end
end
