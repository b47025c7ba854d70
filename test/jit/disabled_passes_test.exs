defmodule Pelemay.Jit.DisabledPassesTest do
  # These tests change the environment.
  use ExUnit.Case
  import ExUnit.CaptureLog
  import Pelemay.Test.Twins

  @moduletag :tmp_dir

  setup %{tmp_dir: folder} do
    names = ~w(PELEMAY_CACHE_DIR PELEMAY_DUMP_DIR PELEMAY_DISABLE_PASSES)
    saved = for name <- names, do: {name, System.get_env(name)}

    on_exit(fn ->
      for {name, value} <- saved,
          do: if(value, do: System.put_env(name, value), else: System.delete_env(name))
    end)

    System.put_env("PELEMAY_CACHE_DIR", Path.join(folder, "cache"))
  end

  # `load` loads a site with these passes off, and returns it with the folder of its dumps. The
  # kernel is new to the VM for each `factor`, so it is written to this test's cache.
  defp load(passes, factor, folder) do
    dumps = Path.join(folder, "dumps-#{System.unique_integer([:positive])}")
    System.put_env(%{"PELEMAY_DISABLE_PASSES" => passes, "PELEMAY_DUMP_DIR" => dumps})
    code = quote do: for(<<x <- data>>, into: <<>>, do: <<x * unquote(factor)::32>>)
    {compile(quote(do: def(run(data), do: unquote(code))), backend: :cpu, threads: 1), dumps}
  end

  defp text_of(dumps), do: Enum.map_join(File.ls!(dumps), &File.read!(Path.join(dumps, &1)))
  defp cache_keys(folder), do: File.ls!(Path.join(folder, "cache/kernels"))

  test "a pass that is off changes the code and the cache key, but not the answer",
       %{tmp_dir: folder} do
    data = :rand.bytes(1000)
    {twins, dumps} = load("", 7919, folder)
    assert_vectorised(twins, :run, [data])
    assert text_of(dumps) =~ "; after vectorise_loops"
    assert [key] = cache_keys(folder)

    {twins, dumps} = load("demanded_bits,vectorise_loops", 7919, folder)
    assert_native_twice(twins, :run, [data])
    assert vector_calls(twins.native) == 0
    assert text_of(dumps) =~ "; after choose_integers"
    refute text_of(dumps) =~ "; after vectorise_loops"
    assert [_other] = cache_keys(folder) -- [key]
  end

  test "without unroll_recursion, a site that had a block kernel runs its program" do
    System.put_env("PELEMAY_DISABLE_PASSES", "unroll_recursion")

    twins =
      twins do
        def run(list), do: Enum.map(list, &digits(&1, 0))
        defp digits(0, count), do: count
        defp digits(n, count), do: digits(div(n, 10), count + 1)
      end

    assert_native_twice(twins, :run, [[0, 7, 1234]])
    refute Pelemay.explain(twins.native) =~ "kernel for"
  end

  test "a name that is no optional pass is logged once, and changes nothing", %{tmp_dir: folder} do
    log =
      capture_log(fn ->
        for passes <- ["", "vectorize,choose_integers", "vectorize,choose_integers"] do
          {twins, _dumps} = load(passes, 7927, folder)
          assert_vectorised(twins, :run, [:rand.bytes(1000)])
        end
      end)

    assert [_, error] = String.split(log, "PELEMAY_DISABLE_PASSES")
    assert error =~ ~r/"vectorize", "choose_integers".* optional passes are .*vectorise_loops/
    assert [_key] = cache_keys(folder)

    assert Pelemay.explain(elem(load("vectorize,choose_integers", 7927, folder), 0).native) =~
             "found in memory"
  end
end
