defmodule Pelemay.Survival.AnyTermTest do
  use ExUnit.Case
  alias Pelemay.Test.Vm

  @tag :tmp_dir
  @tag timeout: :infinity
  test "any term, given to any function of the NIF, gives an answer", %{tmp_dir: folder} do
    rounds = System.get_env("PELEMAY_FUZZ_ROUNDS", "40")

    output =
      Vm.run!("""
      File.cd!(#{inspect(folder)})
      IO.inspect(Pelemay.Test.AnyTerm.call_all(#{rounds}), limit: :infinity)
      """)

    exported = Regex.scan(~r/^    \{"(\w+)", \d/m, File.read!("c_src/nif/nif.cpp"))
    assert length(exported) > 20
    for [_, name] <- exported, do: assert(output =~ ~r/:#{name}\b/)
  end
end
