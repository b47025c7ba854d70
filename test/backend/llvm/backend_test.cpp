#include <catch2/catch.hpp>

#include "jit/kernel_store.hpp"
#include "support/code.hpp"
#include "support/errors.hpp"
#include "support/folder.hpp"

using namespace pelemay;
using namespace pelemay::test;

namespace {

Node share() { return map(source(), erlang("div", {integer(5040), erlang("*", {x(), x()})})); }

CompileUnit unit_of(const KernelStore& store, const Node& site, const Folder& cache) {
  CompileUnit unit{.plan = plan(site), .cache_folder = cache.path};
  unit.key = store.key_of(unit.plan);
  return unit;
}

int run(const Kernel& kernel, PelemayBlock& block) {
  return reinterpret_cast<PelemayKernel>(kernel.entry)(&block);
}

KernelStore new_store(const std::string& build, const VmFacts& vm = {}) {
  return {open_backend(PELEMAY_CPU_LIBRARY, ""), vm, build};
}

}  // namespace

TEST_CASE("a kernel reports on its elements, and ignores the lanes past them") {
  const Folder cache;
  KernelStore store = new_store("build");
  const auto kernel = store.find_or_compile(unit_of(store, share(), cache), kIntegers).kernel;

  std::array<int64_t, 48> words{};
  std::array<int64_t, 48> out{};
  for (int64_t count = 1; count <= 32; ++count) {
    words[count - 1] = count;
    PelemayBlock block{.count = count, .words = words.data(), .out_words = out.data()};
    REQUIRE(run(*kernel, block) == PELEMAY_DONE);
    CHECK(out[count - 1] == 5040 / (count * count));
  }

  PelemayBlock block{.count = 33, .words = words.data(), .out_words = out.data()};
  CHECK(Bailout::of_status(run(*kernel, block)).reason == BailoutReason::Raises);
  words[32] = int64_t{1} << 40;
  CHECK(Bailout::of_status(run(*kernel, block)).reason == BailoutReason::TooWide);
}

TEST_CASE("a kernel comes from memory, then the disk, and never from another build or VM") {
  const Folder cache;
  const auto provenance = [&](KernelStore& store) {
    return store.find_or_compile(unit_of(store, share(), cache), kIntegers).provenance;
  };
  KernelStore first = new_store("build");
  CHECK(provenance(first) == Provenance::Compiler);
  CHECK(provenance(first) == Provenance::Memory);

  KernelStore second = new_store("build");
  CHECK(provenance(second) == Provenance::Disk);
  KernelStore other_build = new_store("other build");
  CHECK(provenance(other_build) == Provenance::Compiler);
  KernelStore other_vm = new_store("build", {.zeros_are_distinct = true});
  CHECK(provenance(other_vm) == Provenance::Compiler);
}

TEST_CASE("an evicted kernel is unloaded, and can be loaded again") {
  const Folder cache;
  KernelStore store = new_store("build");
  const auto get = [&](int step) {
    const Node site = map(source(), erlang("+", {x(), integer(step)}));
    return store.find_or_compile(unit_of(store, site, cache), kIntegers);
  };
  for (int step = 1; step <= 260; ++step) get(step);

  const KernelStore::Found again = get(1);
  CHECK(again.provenance == Provenance::Disk);
  std::array<int64_t, PELEMAY_MAX_LANES> words{41};
  PelemayBlock block{.count = 1, .words = words.data(), .out_words = words.data()};
  CHECK(run(*again.kernel, block) == PELEMAY_DONE);
  CHECK(words[0] == 42);
}

TEST_CASE("bytes that are no object file are an exception") {
  CHECK_THROWS_AS(open_backend(PELEMAY_CPU_LIBRARY, "")->load("rubbish", "kernel"), InternalError);
  CHECK_THROWS_AS(open_backend("no-such-library.so", ""), InternalError);
}

#if defined(__x86_64__)
TEST_CASE("code uses the CPU's widest registers, and never fuses Elixir's floats") {
  const auto [cpu, registers] = GENERATE(table<std::string, std::string>(
      {{"x86-64", "xmm"}, {"x86-64-v3", "ymm"}, {"x86-64-v4", "zmm"}}));
  const Node site = map(source(), erlang("+", {erlang("*", {x(), real(0.1)}), real(0.7)}));
  std::string dump;
  open_backend(PELEMAY_CPU_LIBRARY, cpu)->compile(typed(site, kFloats).code, "kernel", &dump);
  const size_t multiply = dump.find("mulpd");
  REQUIRE(multiply != std::string::npos);
  CHECK_THAT(dump.substr(multiply, dump.find('\n', multiply) - multiply),
             Catch::Contains(registers));
  CHECK_THAT(dump, !Catch::Contains("fmadd"));
}
#endif

TEST_CASE("a short chain of divisions is optimised, and a long one keeps its variables in memory") {
  const auto backend = open_backend(PELEMAY_CPU_LIBRARY, "");
  const auto is_optimised = [&](int divisions) {
    Node chain = x();
    for (int each = 0; each < divisions; ++each)
      chain = erlang("div", {integer(1'000'003), std::move(chain)});
    std::string dump;
    backend->compile(
        typed(map(source(), chain), {.elements = {Kind::Integer}, .width = Width::Word}).code,
        "kernel", &dump);
    return dump.find("alloca") == std::string::npos;
  };
  CHECK(is_optimised(3));
  CHECK_FALSE(is_optimised(400));
}
