defmodule Pelemay.Application do
  @moduledoc false
  # The application has one process, the registry of loaded sites.

  use Application

  @impl true
  @spec start(Application.start_type(), term()) :: {:ok, pid()} | {:error, term()}
  def start(_type, _args) do
    Supervisor.start_link([Pelemay.Jit.Registry], strategy: :one_for_one, name: __MODULE__)
  end
end
