defmodule Pelemay.Test.Twins do
  @moduledoc """
  This module compiles the same functions with and without `defpelemay`, and compares what they
  do.

  A fallback gives the right answer too, so each assertion also says where the call must have run.
  """

  import ExUnit.Assertions
  alias Pelemay.Jit.{LoadedSite, Registry}

  defstruct [:native, :plain, rescues: false]

  defmacro twins(options \\ [backend: :cpu], do: body) do
    quote do: unquote(__MODULE__).compile(unquote(Macro.escape(body)), unquote(options))
  end

  def compile(body, options \\ [backend: :cpu]) do
    native = quote do: Pelemay.defpelemay(unquote(options), do: unquote(body))
    %__MODULE__{native: create(native), plain: create(body)}
  end

  @doc "`module` compiles the text of a module's body, and returns the module."
  def module(body, file \\ "sample.ex") do
    name = unique_name()

    Code.compile_string(
      "defmodule #{inspect(name)} do import Pelemay, warn: false; #{body}\nend",
      file
    )

    name
  end

  def unload(%__MODULE__{native: native, plain: plain}),
    do: for(module <- [native, plain], do: :code.delete(module) and :code.purge(module))

  def unique_name, do: Module.concat(Sample, "M#{System.unique_integer([:positive])}")

  defp create(body) do
    name = unique_name()

    preamble =
      quote do
        require Pelemay
        import Bitwise, warn: false
      end

    Module.create(name, {:__block__, [], [preamble, body]}, file: "sample.ex")
    name
  end

  def assert_native(twins, function, args), do: assert_ran(:native, twins, function, args)

  @doc """
  `assert_native_twice` calls the profiling kernel, and then the kernel that is specialised to
  that call's profile.
  """
  def assert_native_twice(twins, function, args) do
    Pelemay.await(twins.native)
    assert_native(twins, function, args)
    Pelemay.await(twins.native)
    assert_specialised(twins, fn -> assert_native(twins, function, args) end)
  end

  @doc """
  `assert_specialised` asserts that the kernels which are specialised so far can do all of `work`.
  """
  def assert_specialised(%__MODULE__{native: module}, work, what \\ "the call") do
    Pelemay.await(module)
    before = total(module, :profile_misses)
    work.()
    Pelemay.await(module)
    assert total(module, :profile_misses) == before, "a specialised kernel could not take #{what}"
  end

  @doc """
  `assert_vectorised` asserts what `assert_native_twice/3` does, and that a call then runs a
  vector loop.
  """
  def assert_vectorised(%__MODULE__{native: module} = twins, function, args) do
    assert_native_twice(twins, function, args)
    before = vector_calls(module)
    assert_native(twins, function, args)

    assert vector_calls(module) > before,
           "#{call(function, args)} ran no vector loop:\n#{Pelemay.explain(module)}"
  end

  def vector_calls(module), do: total(module, :vector_calls)

  defp total(module, counter) do
    Enum.sum(
      for loaded <- Registry.sites(module),
          %{^counter => count} <- [LoadedSite.describe(loaded)],
          do: count
    )
  end

  @doc """
  `assert_parallel` asserts many threads, on the profiling kernels and then on the specialised
  ones.
  """
  def assert_parallel(twins, function, args) do
    for _ <- 1..2 do
      before = parallel_calls(twins.native)
      assert_native(twins, function, args)
      assert parallel_calls(twins.native) > before, "#{call(function, args)} ran on one thread"
      Pelemay.await(twins.native)
    end
  end

  def parallel_calls(module),
    do: Enum.sum(for site <- Pelemay.stats(module), do: site.parallel_calls)

  @doc "`device` returns the back end that the tests of devices force."
  def device, do: String.to_atom(System.get_env("PELEMAY_TEST_DEVICE", "opencl"))

  @doc """
  `no_device` is for the `:skip` tag of those tests. CI installs a device, so there they fail if
  it is missing.
  """
  def no_device do
    System.get_env("CI") == nil and not Enum.any?(Pelemay.devices(), &(&1.backend == device())) &&
      "there is no #{device()} device"
  end

  def assert_on_device(twins, function, args) do
    assert ran_on_device?(twins, function, args),
           "#{call(function, args)} left the device:\n#{Pelemay.explain(twins.native)}"
  end

  def assert_left_device(twins, function, args, why) do
    refute ran_on_device?(twins, function, args)
    assert Pelemay.explain(twins.native) =~ why
  end

  def ran_on_device?(twins, function, args) do
    before = device_calls(twins.native)
    assert_same(twins, function, args)
    device_calls(twins.native) > before
  end

  def device_calls(module), do: Enum.sum(for site <- Pelemay.stats(module), do: site.device_calls)

  def assert_handed_back(twins, function, args),
    do: assert_ran(:handed_back, twins, function, args)

  def assert_not_tried(twins, function, args), do: assert_ran(:not_tried, twins, function, args)

  defp assert_ran(expected, twins, function, args) do
    path = assert_same(twins, function, args)
    assert path == expected, "#{call(function, args)} was #{path}, not #{expected}"
  end

  @doc "`assert_same` asserts the same outcome to the bit, and returns where the call ran."
  def assert_same(%__MODULE__{native: native, plain: plain} = twins, function, args) do
    expected = outcome(plain, function, args)
    before = counts(native)
    bailouts = last_bailouts(native)
    actual = outcome(native, function, args)

    assert bits(actual) == bits(expected), """
    #{call(function, args)}
    expected #{brief(expected)}
    got      #{brief(actual)}
    """

    # A site may say that the code raises only if plain Elixir does, which a `rescue` would hide.
    if match?({:ok, _}, expected) and not twins.rescues do
      blamed =
        for {site, {:raises, _} = now} <- last_bailouts(native), now != bailouts[site], do: site

      assert blamed == [], "#{call(function, args)} does not raise:\n#{Pelemay.explain(native)}"
    end

    now = counts(native)

    cond do
      now.handed_back > before.handed_back -> :handed_back
      now.native_calls > before.native_calls -> :native
      true -> :not_tried
    end
  end

  defp last_bailouts(module) do
    for {loaded, index} <- Enum.with_index(Registry.sites(module)),
        %{last_bailout: reason, handed_back: count} <- [LoadedSite.describe(loaded)],
        into: %{},
        do: {index, {reason, count}}
  end

  def counts(module) do
    stats = Pelemay.stats(module)

    Map.new(
      [:native_calls, :handed_back],
      &{&1, stats |> Enum.map(fn s -> s[&1] end) |> Enum.sum()}
    )
  end

  @doc "Unlike `===`, `bits` tells the two zeros apart on every release."
  def bits(term), do: :erlang.term_to_binary(term, [:deterministic])

  @doc """
  `minus_zero` is made at run time, since older compilers merge the literals of the two zeros.
  """
  def minus_zero, do: :erlang.binary_to_term(<<131, 70, 1::1, 0::63>>)

  defp outcome(module, function, args) do
    {:ok, apply(module, function, args)}
  rescue
    error in FunctionClauseError -> {:raised, FunctionClauseError, error.arity}
    error -> {:raised, error.__struct__, Exception.message(error)}
  catch
    kind, value -> {kind, value}
  end

  defp call(function, args), do: "#{function}(#{Enum.map_join(args, ", ", &brief/1)})"

  # Elixir 1.19 cannot inspect a native record.
  defp brief(term) do
    inspect(term, limit: 40, charlists: :as_lists)
  rescue
    FunctionClauseError -> to_string(:io_lib.format("~tP", [term, 40]))
  end
end
