# This script writes libFuzzer's first inputs, into a folder for each decoder under the one that
# is given.
alias Pelemay.Test.{RandomDevice, RandomFunctions, RandomPacked, RandomPipeline, Twins}

[root] = System.argv()
Application.put_env(:pelemay, :backend, :beam)

expressions =
  for _ <- 1..40,
      maker <- [RandomPipeline, RandomPacked, RandomFunctions, RandomDevice],
      text = RandomPipeline.to_text(maker.generate()),
      module = Twins.module("import Bitwise; defpelemay do #{text} end"),
      function_exported?(module, :__pelemay_sites__, 0),
      %{code: %{} = code} <- module.__pelemay_sites__(),
      do: <<code.captures, length(code.atoms), code.expression::binary>>

for {decoder, seeds} <- [
      expression: expressions,
      cache: ["l1nif", "r2wx"],
      profile: ["90000\n7 2 1 5000.5 80000 0.5\n", "plan t0w 2 1 4\nplan l1ni 0\n"]
    ],
    {seed, number} <- Enum.with_index(seeds) do
  File.mkdir_p!("#{root}/#{decoder}")
  File.write!("#{root}/#{decoder}/seed-#{number}", seed)
end
