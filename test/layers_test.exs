defmodule Pelemay.LayersTest do
  use ExUnit.Case, async: true

  # Each folder is listed with the starts of the headers that it must not include.
  @outer ~w(erl_nif llvm jit/ runtime/ nif/ backend/ erts/)
  @forbidden [
    {"support", ["compiler/" | @outer]},
    {"compiler", @outer},
    {"compiler/ir", ~w(compiler/lower compiler/analysis compiler/specialise compiler/opt)},
    {"compiler/analysis", ~w(compiler/lower compiler/specialise compiler/opt)},
    {"compiler/lower", ~w(compiler/specialise compiler/opt compiler/pipeline compiler/driver)},
    {"backend/llvm", ~w(erl_nif jit/ runtime/ nif/ backend/gpu erts/)},
    {"backend/gpu", ~w(llvm backend/llvm nif/)},
    {"jit", ~w(erl_nif llvm backend/llvm backend/gpu runtime/ nif/ erts/)},
    {"runtime", ~w(llvm backend/llvm backend/gpu nif/ erts/term_layout)},
    {"erts", ~w(llvm compiler/ backend/ jit/ runtime/ nif/)}
  ]

  test "no folder includes what lies outside its layer" do
    for {folder, starts} <- @forbidden do
      files = Path.wildcard("c_src/#{folder}/**/*.{cpp,hpp,h}")
      assert files != []

      for file <- files, [_, header] <- Regex.scan(~r/#include ["<](.*)[">]/, File.read!(file)) do
        # Generated programs read terms by themselves, so the compiler may know the constants.
        is_layout = header == "erts/term_layout.h" and folder in ["compiler", "backend/llvm"]
        assert is_layout or not String.starts_with?(header, starts), "#{file} includes #{header}"
      end
    end
  end
end
