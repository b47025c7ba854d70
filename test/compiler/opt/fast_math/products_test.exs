defmodule Pelemay.Compiler.Opt.FastMath.ProductsTest do
  use ExUnit.Case

  import Pelemay.Test.Twins

  alias Pelemay.Array
  alias Pelemay.Test.Vm

  @has_blas elem(System.cmd("sh", ["-c", "/sbin/ldconfig -p"]), 0) =~ "libopenblas.so.0"
  @moduletag skip: !@has_blas && "OpenBLAS is not installed"

  setup_all do
    code =
      quote do
        def product(a, b) do
          columns = Enum.zip_with(b, & &1)
          for row <- a, do: for(column <- columns, do: dot(row, column))
        end

        def layer(weights, x),
          do:
            Enum.map(weights, fn row ->
              max(Enum.zip_reduce(x, row, 0.5, &(&3 + &1 * &2)), 0.0)
            end)

        def nearest(as, bs),
          do:
            Enum.map(as, fn a ->
              bs |> Enum.map(&Enum.sum(Enum.zip_with(&1, a, fn x, y -> x * y end))) |> Enum.max()
            end)

        def single(a, b), do: for({x, y} <- Enum.zip(a, b), reduce: 0, do: (sum -> sum + x * y))

        def gap(as, b),
          do: Enum.map(as, fn a -> Enum.zip_reduce(a, b, 0, &(&3 + &1 * &2 * &2)) end)

        defp dot(a, b), do: Enum.zip(a, b) |> Enum.map(fn {x, y} -> x * y end) |> Enum.sum()
      end

    %{twins: compile(code, backend: :cpu, math: :fast, threads: 2)}
  end

  defp vector(size), do: for(_ <- 1..size, do: :rand.uniform() * 2 - 1)
  defp matrix(rows, columns), do: for(_ <- 1..rows, do: vector(columns))

  defp blas_calls(module) do
    Enum.sum(
      for [_, n] <- Regex.scan(~r/(\d+) calls have used OpenBLAS/, Pelemay.explain(module)),
          do: String.to_integer(n)
    )
  end

  # Each term is at most 1, so the bound of docs/fast-maths.md is at most this.
  defp assert_by_blas(twins, function, args, depth) do
    before = blas_calls(twins.native)

    [fast, exact] =
      for module <- [twins.native, twins.plain], do: List.flatten([apply(module, function, args)])

    assert length(fast) == length(exact)
    assert Enum.max(Enum.zip_with(fast, exact, &abs(&1 - &2))) <= 2 * (depth + 1) ** 2 * 2 ** -53
    assert blas_calls(twins.native) == before + 1
  end

  test "products of matrices, in several tiles and on several threads", %{twins: twins} do
    assert_by_blas(twins, :product, [matrix(140, 300), matrix(300, 260)], 300)
    assert parallel_calls(twins.native) > 0

    assert_by_blas(
      twins,
      :nearest,
      [matrix(30, 20), Enum.map(matrix(50, 20), &Array.from_list(&1, :f32))],
      20
    )
  end

  test "a matrix and a vector, and two arrays", %{twins: twins} do
    assert_by_blas(twins, :layer, [matrix(130, 5000), vector(5000)], 5000)

    assert_by_blas(
      twins,
      :single,
      for(size <- [70_000, 80_000], do: Array.from_list(vector(size), :f64)),
      70_000
    )
  end

  test "integers, ragged rows and other sums keep their own loops", %{twins: twins} do
    before = blas_calls(twins.native)
    large = for i <- 1..40, do: for(j <- 1..40, do: 2 ** 28 + i * j)
    halves = List.duplicate(List.duplicate(0.5, 100), 100)
    assert_native(twins, :product, [large, large])
    assert_native(twins, :layer, [halves ++ [[0.5]], hd(halves)])
    assert_native(twins, :layer, [halves, 1..100])
    assert_native(twins, :gap, [halves, hd(halves)])
    assert blas_calls(twins.native) == before
  end

  test "a result that is not finite raises", %{twins: twins} do
    huge = List.duplicate(List.duplicate(1.0e200, 30), 30)
    assert_handed_back(twins, :product, [huge, huge])
  end

  test "a caller that is killed during a product frees its matrices", %{twins: twins} do
    rows = List.duplicate(Array.from_list(vector(20_000), :f64), 1500)
    limit = Vm.resident_bytes() + 200_000_000
    caller = spawn(fn -> twins.native.nearest(rows, rows) end)
    assert Vm.eventually(fn -> Vm.resident_bytes() > limit + 200_000_000 end, 6000)
    Vm.kill_at_work(caller)
    assert Vm.eventually(fn -> Vm.resident_bytes() < limit end, 6000)
    assert Vm.falls_idle?()
  end
end
