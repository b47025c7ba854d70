defmodule Pelemay.Application do
  @moduledoc false
  use Application

  @impl true
  @spec start(Application.start_type(), term()) :: {:ok, pid()} | {:error, term()}
  def start(_type, _args) do
    Supervisor.start_link([Pelemay.Jit.Registry], strategy: :one_for_one, name: __MODULE__)
  end
end
