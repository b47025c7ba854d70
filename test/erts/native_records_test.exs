defmodule Pelemay.Erts.NativeRecordsTest do
  use ExUnit.Case, async: true
  import Pelemay.Test.Twins

  @moduletag skip: System.otp_release() < "29" && "this OTP has no native records"

  setup_all do
    source = [
      "-module(pelemay_cell).",
      "-export([new/1]).",
      "-record #cell{content}.",
      "new(Content) -> #cell{content = Content}."
    ]

    forms =
      for text <- source do
        {:ok, tokens, _} = :erl_scan.string(to_charlist(text))
        {:ok, form} = :erl_parse.parse_form(tokens)
        form
      end

    {:ok, module, beam} = :compile.forms(forms)
    {:module, _} = :code.load_binary(module, ~c"nofile", beam)
    %{new: &module.new/1}
  end

  test "a record is of no other type", %{new: new} do
    twins =
      twins do
        def run(list, outer) do
          Enum.map(list, fn x ->
            {is_map(x), is_tuple(x), is_list(x), is_bitstring(x), is_binary(x), is_function(x),
             is_number(x), is_atom(x), is_pid(x), is_reference(x), match?(%{content: _}, x),
             outer}
          end)
        end
      end

    assert_native_twice(twins, :run, [[new.(1), <<1::1>>, %{content: 1}, {1}], new.(2)])

    # The error has no message, since Elixir cannot inspect the record.
    assert catch_error(twins.native.run(new.(1), 0)) == catch_error(twins.plain.run(new.(1), 0))
    assert counts(twins.native).handed_back == 1
  end

  test "records are compared, sorted and used as keys", %{new: new} do
    twins =
      twins do
        def order(l), do: for(a <- l, b <- l, do: {a === b, a == b, a < b, {a} < b, [a] > b})
        def sorted(l), do: Enum.sort_by(l, & &1)
        def keys(l), do: l |> Enum.map(&{&1}) |> Enum.frequencies() |> Enum.to_list()
        def total(l), do: l |> Enum.map(&(&1 * 2)) |> Enum.sum()
      end

    list = [new.(2), %{}, new.([1]), {1, 2}, new.(2), 1, new.(2.0), "text"]
    for function <- [:order, :sorted, :keys], do: assert_native_twice(twins, function, [list])
    assert_handed_back(twins, :total, [[1, new.(2)]])
  end

  test "a record, whose size cannot be seen, is not copied to other threads", %{new: new} do
    twins =
      twins([backend: :cpu, threads: 2], do: def(run(l), do: Enum.map(l, &{is_map(&1), &1})))

    assert_native(twins, :run, [Enum.map(1..5000, &[new.(&1)])])
    assert parallel_calls(twins.native) == 0
  end
end
