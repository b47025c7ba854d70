defmodule Pelemay.Jit.Cpu do
  @moduledoc false
  # This module starts the CPU back end, with what it must know about this VM.

  alias Pelemay.Jit.VmFacts
  alias Pelemay.Nif

  @type t :: {:ok, Nif.target()} | {:error, String.t()}

  # These samples have every type of term that the inline reader must recognise or pass over.
  @samples [0, 1, -1, 2 ** 59 - 1, -(2 ** 59), 2 ** 59, -(2 ** 59) - 1, 2 ** 64, 1.5, -2.5e-300] ++
             [
               nil,
               true,
               :atom,
               [],
               [1, 2],
               {},
               {1.5},
               %{},
               {1, :b, [3]},
               %{1 => 2},
               %{a: 1, b: 2.5, c: []},
               "",
               "text",
               &abs/1
             ] ++
             [Map.new(1..32, &{&1, -&1}), Map.new(1..33, &{&1, &1}), -(2 ** 64)]

  @spec start() :: t()
  def start do
    on_the_heap = @samples |> :erlang.term_to_binary() |> :erlang.binary_to_term()

    Nif.start(%{
      backend_library: Nif.library("pelemay_cpu.so"),
      cpu: System.get_env("PELEMAY_CPU", ""),
      versions: "#{:erlang.system_info(:version)} #{System.version()}",
      vm: VmFacts.probe(),
      sub_binaries: Enum.map([{8, 2400}, {3, 1600}, {16, 1605}, {13, 1111}], &sub_binary/1),
      samples: [@samples, on_the_heap, [self(), make_ref()]]
    })
  rescue
    error in ArgumentError -> {:error, Exception.message(error)}
  end

  defp sub_binary({offset, size}),
    do: {Pelemay.Bits.part(:binary.copy("part", 100), offset, size), offset, size}
end
