defmodule Pelemay.Trials.CrossTest do
  # This test runs a release for aarch64, built with the variables that Nerves sets, on Debian's
  # Erlang for arm64 under qemu-user. `make trials` fetches that Erlang.
  use ExUnit.Case

  import Pelemay.Test.Project

  @moduletag :trial
  @moduletag timeout: 900_000

  @root Path.expand("_build/arm64")

  @kernels ~S"""
  import Bitwise
  def fahrenheit(xs), do: Enum.map(xs, &(&1 * 9 / 5 + 32))
  def logistic(xs), do: xs |> Enum.map(&rem(22 * &1 * (&1 + 1), 6_700_417)) |> Enum.sum()
  def louder(bytes), do: for(<<x::little-signed-16 <- bytes>>, into: <<>>, do: <<min(2 * x, 32_767)::16>>)
  def cents(xs), do: xs |> Enum.map(&{Float.round(&1, 2), :math.exp(-&1 / 999)}) |> Enum.sort(:desc)
  def steps(xs), do: Enum.map(xs, &gcd(&1, 360))
  defp gcd(a, 0), do: a
  defp gcd(a, b), do: gcd(b, rem(a, b))
  def bands(xs), do: for(x <- xs, x > 9, do: {min(x * 2, 90), abs(div(x, 3) - 7)}) |> Enum.frequencies()
  def hash(xs), do: Enum.reduce(xs, 0, &band(bxor(&2, &1) * 1_099_511_628_211, 0xFFFFFFFFFFFFFFFF))
  """

  @check ~S"""
  defmodule Check do
    def run do
      integers = Enum.to_list(1..60_000)
      floats = Enum.map(integers, &(&1 / 7))
      calls = [fahrenheit: floats, logistic: integers, louder: :rand.bytes(90_000), cents: floats, steps: integers, bands: integers, hash: integers]
      bits = &:erlang.term_to_binary(apply(&1, &2, [&3]))
      same = for _ <- 1..2, {name, input} <- calls, do: bits.(Fast, name, input) == bits.(Plain, name, input)
      IO.inspect({:erlang.system_info(:system_architecture) |> to_string(), Enum.uniq(same), Enum.map(Pelemay.stats(Fast), & &1.native_calls)}, width: 200)
      IO.puts(Pelemay.explain(Fast))
    end
  end
  """

  test "the release's kernels have NEON, and give that VM's own answers" do
    project =
      write(new_folder(), [
        {"mix.exs",
         mix_exs(
           [path: File.cwd!()],
           "compilers: Mix.compilers() ++ [:pelemay], releases: [shop: [include_erts: false]]"
         )},
        {"lib/fast.ex",
         "defmodule Fast do import Pelemay; defpelemay backend: :cpu, threads: 2 do\n#{@kernels}end end"},
        {"lib/plain.ex", "defmodule Plain do\n#{@kernels}end"},
        {"lib/check.ex", @check}
      ])

    [erts] = Path.wildcard("#{@root}/usr/lib/erlang/erts-*")

    mix!(project, ["release", "--quiet"], [
      {"CROSSCOMPILE", "/usr/bin/aarch64-linux-gnu"},
      {"CC", "aarch64-linux-gnu-gcc"},
      {"CXX", "aarch64-linux-gnu-g++"},
      {"ERTS_INCLUDE_DIR", "#{erts}/include"},
      {"TARGET_CPU", "cortex_a53"}
    ])

    release = Path.join(project, "_build/dev/rel/shop")
    assert [library, nif] = Enum.sort(Path.wildcard("#{release}/lib/**/*.so"), :desc)
    assert nif =~ "aarch64-otp-25/pelemay_nif.so"
    assert run!("aarch64-linux-gnu-objdump", ["-d", library], release) =~ ~r/fmul\s+v\d+\.2d/

    output =
      run!(
        Path.expand("scripts/run-arm64-release"),
        [@root, release, "'Elixir.Check':run()"],
        release
      )

    assert output =~ ~r/\{"aarch64.*", \[true\], \[2, 2, 2, 2, 2, 2, 2\]\}/
    assert output =~ "4 lanes, built ahead"
  end
end
