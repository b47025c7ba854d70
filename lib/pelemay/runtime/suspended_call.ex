defmodule Pelemay.Runtime.SuspendedCall do
  @moduledoc false
  # This is Elixir's half of the driver in `c_src/runtime/call/call.hpp`, for every kind of call.

  alias Pelemay.Nif
  alias Pelemay.Runtime.Upcalls

  @doc "Answers a native call's upcalls until the call has ended, and returns its last answer."
  @spec finish(term()) :: term()
  def finish({:upcall, request, suspended}),
    do: suspended |> Nif.resume(Upcalls.answer(request)) |> finish()

  def finish(answer), do: answer
end
