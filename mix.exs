Code.require_file("mix/native_build.exs", __DIR__)

defmodule Pelemay.MixProject do
  use Mix.Project

  @spec project() :: keyword()
  def project do
    [
      app: :pelemay,
      version: "0.1.0",
      elixir: "~> 1.14",
      description:
        "Compiles ordinary Elixir to SIMD and GPU kernels, with Elixir's exact results.",
      compilers: [:pelemay_native | Mix.compilers()],
      test_elixirc_options: [debug_info: true, docs: true],
      test_ignore_filters: ["test/fuzz/decoders/seeds.exs", "test/survival/soak.exs"],
      elixirc_paths: if(Mix.env() == :test, do: ["lib", "test/support"], else: ["lib"]),
      package: [
        licenses: ["Apache-2.0"],
        files:
          ~w(lib mix c_src include docs CMakeLists.txt mix.exs .formatter.exs README.md CHANGELOG.md LICENSE)
      ],
      deps: []
    ]
  end

  @spec application() :: keyword()
  def application do
    [mod: {Pelemay.Application, []}, extra_applications: [:logger, :eex]]
  end
end
