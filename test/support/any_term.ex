defmodule Pelemay.Test.AnyTerm do
  @moduledoc """
  This module calls each function of the NIF with random terms, and with real arguments that are
  spoiled.
  """

  alias Pelemay.Jit.{Prebuilt, Registry, Settings, VmFacts}
  alias Pelemay.Nif
  alias Pelemay.Test.{Medley, RandomCode, Twins}

  @doc "`call_all` returns the functions that it called."
  def call_all(repeats) do
    Medley.define(AnyTermSample, backend: if(Twins.no_device(), do: :cpu, else: Twins.device()))
    sites = for %{status: {:native, _, _}} = loaded <- Registry.sites(AnyTermSample), do: loaded
    Enum.each(Medley.calls(100), &Medley.outcome(AnyTermSample, &1))
    Pelemay.await(AnyTermSample)

    # An orbit from a number below 1 never ends.
    endless =
      for %{site: %{function: {name, _}}, status: {:native, handle, _}} <- sites,
          name in [:orbits, :steps],
          do: handle

    for {name, arity} <- Nif.__info__(:functions), real_arguments(name, sites) do
      for _ <- 1..repeats do
        in_a_process(fn ->
          args = real_arguments(name, sites)
          spoiled = List.update_at(args, :rand.uniform(max(arity, 1)) - 1, &spoil/1)
          call(name, Enum.map(args, fn _ -> term(3) end), endless)
          # The call is made twice, since a suspended call's terms are good for one use only.
          for _ <- 1..2, do: call(name, spoiled, endless)
        end)
      end

      name
    end
  end

  defp in_a_process(work) do
    {_, monitor} = spawn_monitor(work)
    reason = receive do: ({:DOWN, ^monitor, _, _, reason} -> reason)
    if reason not in [:normal, :may_not_end], do: exit(reason)
  end

  # Only a call that would not end in Elixir either may fail to answer, and it must then die.
  defp call(name, args, endless) do
    {:ok, timer} =
      if may_not_end?(args, endless),
        do: :timer.exit_after(200, :may_not_end),
        else: :timer.exit_after(30_000, {:no_answer, name, args})

    apply(Nif, name, args)
    :timer.cancel(timer)
  end

  defp may_not_end?(%Range{first: first, last: last}, _)
       when is_integer(first) and is_integer(last),
       do: abs(last - first) > 100_000

  defp may_not_end?([head | tail], endless),
    do: may_not_end?(head, endless) or may_not_end?(tail, endless)

  defp may_not_end?(term, endless), do: term in endless

  defp real_arguments(name, sites) do
    %{site: site, status: {:native, handle, _}} = Enum.random(sites)
    {_, [source | _] = inputs} = Enum.random(Medley.calls(50))
    ticket = {3, 1, 100, 0, 5, 1, 0}

    case name do
      _ when name in [:library_names, :find_blas, :identity] -> []
      _ when name in [:describe, :list_kernels] -> [handle]
      _ when name in [:run_blocks, :run_blocks_on_cpu] -> [handle, source, tl(inputs)]
      _ when name in [:run_program, :run_program_on_cpu] -> [handle, inputs]
      _ when name in [:download, :copy_on_device] -> [resident()]
      _ when name in [:start, :open_device] -> [settings(site)]
      _ when name in [:open_site, :build_ahead] -> [site.code, settings(site)]
      :check -> [site.code]
      :notify -> [handle, :all, :message]
      :wake -> [handle, :message]
      :learn -> [handle, ticket, 2]
      :set_timing -> [false]
      :list_devices -> [:opencl]
      :upload -> [settings(site), "bytes"]
      :run_on_device -> [handle, inputs, nil]
      :resume -> [suspended_call(sites, handle, inputs), Enum.random([[{1, 2}], :ok])]
      _ -> nil
    end
  end

  # A program suspends for the order of a large map, a block call for space for a long result, and
  # a device call to wait for its device.
  defp suspended_call(sites, handle, inputs) do
    %{status: {:native, weights, _}} = Enum.find(sites, &(&1.site.function == {:weights, 1}))

    case :rand.uniform(3) do
      1 -> Nif.run_program_on_cpu(weights, [Map.new(1..40, &{&1, 2})])
      2 -> Nif.run_blocks_on_cpu(handle, {1, 50_000, 1}, tl(inputs))
      3 -> Nif.run_on_device(handle, inputs, nil)
    end
    |> suspended()
  end

  defp suspended({:upcall, _request, suspended}), do: suspended
  defp suspended(other), do: other

  defp resident do
    array = Pelemay.Array.from_list([1, 2, 3], :u8)
    if(Twins.no_device(), do: array, else: Pelemay.Array.to_device(array, Twins.device())).data
  end

  defp settings(site) do
    flags = ~w(forced fast_math forces_threads resumes source_is_range)a
    texts = ~w(label dump_name profile older_profile cpu triple)a

    Settings.read()
    |> Map.merge(Map.new(flags, &{&1, Enum.random([true, false])}))
    |> Map.merge(Map.new(texts, &{&1, ""}))
    |> Map.merge(Prebuilt.settings(nil, site))
    |> Map.merge(%{threads: 2, hints: [], vm: VmFacts.probe()})
    |> Map.put(:backend_library, Nif.library("pelemay_cpu.so"))
  end

  defp spoil(%{} = map) when map_size(map) > 0 and not is_struct(map),
    do: Map.update!(map, Enum.random(Map.keys(map)), &spoil/1)

  defp spoil(tuple) when tuple_size(tuple) > 0,
    do: put_elem(tuple, :rand.uniform(tuple_size(tuple)) - 1, term(2))

  defp spoil([_ | _] = list), do: List.update_at(list, :rand.uniform(length(list)) - 1, &spoil/1)

  # Text may be a folder's name, and so stays as it is.
  defp spoil(<<first, _::binary>> = bytes) when first < ?\s do
    at = :rand.uniform(byte_size(bytes)) - 1
    {before, <<_, rest::binary>>} = :erlang.split_binary(bytes, at)
    <<before::binary, :rand.uniform(60), rest::binary>>
  end

  defp spoil(_other), do: term(3)

  defp term(0) do
    Enum.random(
      [RandomCode.any_number(), RandomCode.small_integer(), 2 ** 300, nil, true, :atom, [], {}] ++
        ["", "text", <<1::13>>, self(), make_ref(), &abs/1, %{}, :atomics.new(1, [])]
    )
  end

  defp term(depth) do
    some = fn -> for _ <- 1..:rand.uniform(5), do: term(:rand.uniform(depth) - 1) end

    case :rand.uniform(8) do
      1 -> some.()
      2 -> some.() ++ term(0)
      3 -> List.to_tuple(some.())
      4 -> Map.new(some.(), &{&1, term(depth - 1)})
      5 -> %{(1..2) | first: term(0), last: term(0), step: term(0)}
      6 -> %{Pelemay.Array.new(:s16) | data: term(depth - 1)}
      _ -> term(0)
    end
  end
end
