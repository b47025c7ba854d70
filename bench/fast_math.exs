# This benchmark times `math: :fast` beside `:exact`, on one thread.

code =
  quote do
    def waves(bytes) do
      for <<x::native-float <- bytes>>, into: <<>> do
        <<:math.exp(-x) * :math.sin(3 * x) + :math.log(x)::native-float>>
      end
    end

    def energy(array), do: array |> Enum.map(&(&1 * &1)) |> Enum.sum()
    def dot(a, b), do: Enum.zip_reduce(a, b, 0, fn x, y, sum -> sum + x * y end)
    def matrix_vector(rows, x), do: Enum.map(rows, &dot(&1, x))

    def matrix_matrix(rows, columns),
      do: for(row <- rows, do: for(column <- columns, do: dot(row, column)))
  end

for {module, math} <- [{FastMath.Exact, :exact}, {FastMath.Fast, :fast}] do
  in_a_block =
    quote do
      require Pelemay
      Pelemay.defpelemay([backend: :cpu, threads: 1, math: unquote(math)], do: unquote(code))
    end

  Module.create(module, in_a_block, __ENV__)
end

defmodule FastMath do
  def report do
    vector = &for(_ <- 1..&1, do: 0.1 + 20 * :rand.uniform())
    matrix = &for(_ <- 1..&1, do: vector.(&1))
    array = Pelemay.Array.from_list(vector.(100_000), :f64)
    Race.heading("Microseconds a call", [":exact", ":fast", "ratio"])

    for {name, args} <- [
          waves: [array.data],
          energy: [array],
          dot: [array, array],
          matrix_vector: [matrix.(300), vector.(300)],
          matrix_matrix: [matrix.(200), matrix.(200)]
        ] do
      modules = [FastMath.Exact, FastMath.Fast]
      Enum.each(modules, &Race.warm(&1, name, args))
      # The two answers may differ, so they are not compared.
      [exact, fast] =
        Race.run(for(module <- modules, do: fn -> apply(module, name, args) && :ok end), [])

      Race.row(name, [exact / 1000, fast / 1000], [exact / fast])
    end
  end
end
