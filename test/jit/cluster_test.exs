defmodule Pelemay.Jit.ClusterTest do
  use ExUnit.Case

  @moduletag :tmp_dir

  # The two nodes share a port and differ in their loopback address, so no epmd is needed.
  defp start_node(last_byte, port, folder) do
    args =
      ~w(-start_epmd false -erl_epmd_port #{port} -setcookie pelemay-#{System.pid()}) ++
        [
          "-kernel",
          "inet_dist_use_interface",
          "{127,0,0,#{last_byte}}",
          "-pa",
          folder | :code.get_path()
        ]

    options = %{
      name: :shop,
      host: ~c"127.0.0.#{last_byte}",
      longnames: true,
      connection: :standard_io
    }

    {:ok, peer, node} = :peer.start_link(Map.put(options, :args, Enum.map(args, &to_charlist/1)))
    {:ok, _} = :peer.call(peer, :application, :ensure_all_started, [:pelemay], 30_000)
    {peer, node}
  end

  test "the guide's reduction runs natively on each node, and arrays travel", %{tmp_dir: folder} do
    [_, guide] =
      Regex.run(~r/```elixir\n(defmodule Residues.*?)```/s, File.read!("docs/deployment.md"))

    halves = """
    defmodule Halves do
      import Pelemay
      defpelemay backend: :cpu, do: def(of(array), do: array |> Enum.map(&(&1 / 2)) |> Enum.into(Pelemay.Array.new(:f32)))
    end
    """

    for {module, beam} <- Code.compile_string(guide <> halves),
        do: File.write!("#{folder}/#{module}.beam", beam)

    {:ok, socket} = :gen_tcp.listen(0, ip: {127, 0, 0, 1})
    {:ok, port} = :inet.port(socket)
    :gen_tcp.close(socket)
    [{first, _}, {_, second_node}] = peers = for byte <- 1..2, do: start_node(byte, port, folder)

    range = 1..6_000_001
    expected = Enum.reduce(range, 0, &(&2 + rem(&1 * &1, 1009)))
    for {peer, _} <- peers, do: :peer.call(peer, Pelemay, :await, [Residues])

    assert :peer.call(first, Residues, :sum_on, [Enum.map(peers, &elem(&1, 1)), range], 60_000) ==
             expected

    for {peer, _} <- peers,
        do: assert([%{native_calls: 1}] = :peer.call(peer, Pelemay, :stats, [Residues]))

    array = Pelemay.Array.from_list([1, 2, 3], :u8)

    assert Enum.to_list(:peer.call(first, :erpc, :call, [second_node, Halves, :of, [array]])) == [
             0.5,
             1.0,
             1.5
           ]

    assert [%{native_calls: 1}] =
             :peer.call(first, :erpc, :call, [second_node, Pelemay, :stats, [Halves]])
  end
end
