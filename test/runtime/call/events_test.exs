defmodule Pelemay.Runtime.Call.EventsTest do
  use ExUnit.Case
  import Pelemay.Test.Twins

  setup do
    Process.register(self(), __MODULE__)

    mock =
      quote do:
              def(execute(name, measured, about),
                do:
                  if(pid = Process.whereis(unquote(__MODULE__)),
                    do: send(pid, {name, measured, about})
                  )
              )

    Module.create(:telemetry, mock, __ENV__)
    on_exit(fn -> :code.delete(:telemetry) && :code.purge(:telemetry) end)
  end

  test "compiles, cache hits and hand-backs go to :telemetry" do
    code =
      "defpelemay backend: :cpu do def run(l), do: Enum.map(l, &div(#{System.os_time()}, &1)) end"

    first = module(code)
    assert_raise ArithmeticError, fn -> first.run([0]) end

    assert_receive {[:pelemay, :compile], %{duration: time},
                    %{module: ^first, function: {:run, 1}, line: 1}}
                   when time > 0,
                   5000

    assert_receive {[:pelemay, :hand_back], %{count: 1},
                    %{module: ^first, reason: :raises, file: "sample.ex"}}

    second = module(code)

    assert_receive {[:pelemay, :cache_hit], %{duration: _}, %{module: ^second, cache: :memory}},
                   5000
  end
end
