defmodule Pelemay.Frontend do
  @moduledoc false
  # The front end gives a module its sites, as a Core Erlang transform. By then every macro and
  # hook has run, and Elixir has taken the definitions that it checks and keeps as debug
  # information. So its warnings are about the user's own code, and whatever compiles that
  # information again (cover, a breakpoint, a mock) gets plain Elixir.
  #
  # The Erlang compiler would garble an exception or a warning from here. So the transform sends its
  # outcome to the process that defines the module, which reports it in `@after_compile`.

  alias Pelemay.Frontend.Codegen.Core
  alias Pelemay.Frontend.Sites.SpecHints
  alias Pelemay.Frontend.Transform

  @caller :__pelemay_caller__
  @untransformed :pelemay_untransformed

  @doc "`attach` has the open module compiled through this transform."
  @spec attach(module()) :: :ok
  def attach(module) do
    Module.put_attribute(module, :compile, {:core_transform, __MODULE__})
    Module.put_attribute(module, :before_compile, SpecHints)
    Module.put_attribute(module, :after_compile, __MODULE__)
    Module.put_attribute(module, @caller, {self(), :atomics.new(1, [])})
    Module.register_attribute(module, @untransformed, persist: true)
    Module.put_attribute(module, @untransformed, true)
  end

  @doc """
  `untransformed?` returns whether the loaded module has blocks, but was compiled without this
  transform.
  """
  @spec untransformed?(module()) :: boolean()
  def untransformed?(module),
    do: Keyword.has_key?(module.module_info(:attributes), @untransformed)

  @spec core_transform(Core.t(), [term()]) :: Core.t()
  def core_transform(core, options) do
    module = Core.module(core)

    # Debug information names this transform too, but is not compiled from Core Erlang. And newer
    # Erlang compilers run it twice, for their option and for the module's attribute.
    with true <- :from_core in options and Module.open?(module),
         {caller, runs} = Module.get_attribute(module, @caller),
         1 <- :atomics.add_get(runs, 1, 1) do
      {outcome, core} = attempt(core, options)
      send(caller, {runs, outcome})
      core
    else
      _ -> core
    end
  end

  @spec __after_compile__(Macro.Env.t(), binary()) :: :ok
  def __after_compile__(%{module: module} = env, _beam) do
    {_caller, runs} = Module.get_attribute(module, @caller)

    receive do
      {^runs, :ok} -> :ok
      {^runs, {:strict, error}} -> reject(module, error)
      {^runs, {:failed, cause}} -> warn(env, cause)
    after
      0 -> warn(env, "The Erlang compiler ran no core transform, as with the option :no_copt.")
    end
  end

  defp attempt(core, options) do
    transformed =
      case Transform.run(Core.module(core), Core.file(core), Core.functions(core)) do
        :unchanged -> core
        {definitions, on_load} -> Core.replace(core, definitions, on_load, options)
      end

    {:ok, Core.delete_attribute(transformed, @untransformed)}
  catch
    :throw, {:strict, error} -> {{:strict, error}, core}
    kind, reason -> {{:failed, Exception.format(kind, reason, __STACKTRACE__)}, core}
  end

  @spec reject(module(), Exception.t()) :: no_return()
  defp reject(module, error) do
    :code.purge(module)
    :code.delete(module)
    raise error
  end

  defp warn(env, cause) do
    IO.warn(
      "#{inspect(env.module)} is compiled as plain Elixir, because Pelemay could not transform it " <>
        "on Elixir #{System.version()} and OTP #{System.otp_release()}. " <>
        "A newer Pelemay may support them.\n#{String.trim_trailing(cause)}",
      Macro.Env.stacktrace(env)
    )
  end
end
