defmodule Pelemay.Jit.Debugger do
  @moduledoc false
  # This module detects a module under Erlang's debugger. The debugger leaves the module's code
  # loaded, and interprets its debug information instead. So the module keeps its exports and its
  # MD5, although neither tells what runs.

  @spec interprets?(module()) :: boolean()
  def interprets?(module),
    do: Process.whereis(:dbg_iserver) != nil and module in apply(:int, :interpreted, [])
end
