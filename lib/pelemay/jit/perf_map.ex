defmodule Pelemay.Jit.PerfMap do
  @moduledoc false
  # This module writes the functions of each CPU kernel to `/tmp/perf-PID.map`, where `perf` looks
  # for the names of code that no file holds. `PELEMAY_PERF_MAP` turns it on.

  require Logger
  alias Pelemay.Site

  @type t :: port() | :file.io_device() | nil

  @doc "`open` returns `nil` if the map is off, or if its file is not safe to write."
  @spec open() :: t()
  def open do
    path = "/tmp/perf-#{System.pid()}.map"

    with true <- System.get_env("PELEMAY_PERF_MAP", "") not in ["", "0"],
         {:ok, map} <- open(path) do
      map
    else
      false ->
        nil

      {:error, reason} ->
        why = if is_atom(reason), do: :file.format_error(reason), else: reason
        Logger.error("PELEMAY_PERF_MAP is ignored, because #{path} cannot be used: #{why}")
        nil
    end
  end

  @doc """
  `add` adds one kernel of a site to the map. `symbols` has a line `ADDRESS SIZE NAME` for each of
  the kernel's functions, and `label` is from `Pelemay.Runtime.Events.label/1`.
  """
  @spec add(t(), binary(), String.t(), String.t()) :: :ok
  def add(nil, _label, _kernel, _symbols), do: :ok

  def add(map, label, kernel, symbols) do
    site = :erlang.binary_to_term(label)
    name = one_line("#{Site.function_name(site)} (#{site.file}:#{site.line}) #{kernel}")

    lines =
      for line <- String.split(symbols, "\n", trim: true) do
        [address, size, function] = String.split(line, " ", parts: 3)
        [address, " ", size, " ", name, if(function == "", do: "", else: ", #{function}"), "\n"]
      end

    # A full disk costs only the names.
    _ = if is_port(map), do: send(map, {self(), {:command, lines}}), else: :file.write(map, lines)
    :ok
  end

  defp one_line(text), do: for(<<byte <- text>>, into: "", do: <<max(byte, ?\s)>>)

  # Anyone can put a link or a file at this path. So the map is either a descriptor that this VM
  # has already, or a file that the exclusive open has just made, which follows no link.
  defp open(path) do
    case descriptor_of(path) do
      nil -> with :ok <- remove_stale(path), do: File.open(path, [:raw, :write, :exclusive])
      descriptor -> with :ok <- check_owner(path), do: {:ok, share(descriptor)}
    end
  end

  # Under `+JPperf` ERTS has the file open, but not for appending, so it would write over lines that
  # came through any other descriptor. Its own descriptor keeps one offset for both writers, and is
  # never closed. Only its lines start with "0x", which tells it from that of a stopped registry.
  defp descriptor_of(path) do
    with {:ok, names} <- File.ls("/proc/self/fd"),
         name when name != nil <-
           Enum.find(names, &(File.read_link("/proc/self/fd/#{&1}") == {:ok, path})),
         {:ok, "0x"} <- File.open("/proc/self/fd/#{name}", [:read], &IO.binread(&1, 2)),
         do: String.to_integer(name),
         else: (_ -> nil)
  end

  # A port that fails to write exits, and must not take the registry with it.
  defp share(descriptor),
    do: {:fd, descriptor, descriptor} |> Port.open([:out, :binary]) |> tap(&Process.unlink/1)

  # An earlier process with the same number may have left its map.
  defp remove_stale(path) do
    case check_owner(path) do
      :ok -> File.rm(path)
      {:error, :enoent} -> :ok
      error -> error
    end
  end

  defp check_owner(path) do
    with {:ok, file} <- File.lstat(path),
         {:ok, %{uid: user}} <- File.stat("/proc/self") do
      if match?(%{type: :regular, links: 1, uid: ^user}, file),
        do: :ok,
        else: {:error, "it is a link, or is not a regular file of this user's"}
    end
  end
end
