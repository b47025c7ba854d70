// Each file in golden/ is named for a pass, and holds some IR and what the pass makes of it. Its
// first line gives the IR's level and the kernel's signature. `make golden` rewrites what follows
// "; gives".
#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "compiler/opt/blas/use_blas.hpp"
#include "compiler/pipeline.hpp"
#include "support/code.hpp"
#include "support/ir_text.hpp"

using namespace pelemay;
using namespace pelemay::test;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view kGives = "; gives\n";

fs::path golden_folder() { return fs::path(PELEMAY_TEST_FOLDER) / "compiler/golden"; }

ir::Function unrolled() {
  const Node n = variable("n");
  const Node s = variable("s");
  const Node again = call("squares", {erlang("-", {n, integer(1)}), erlang("*", {s, s})});
  const Node squares = definition("squares", {clause({integer(0), s}, s), clause({n, s}, again)});
  const Node site = map(source(), call("squares", {integer(2), x()}));
  return plans(site, 0, {squares}).blocks.value_or(Plan{}).kernel;
}

ir::Function run_pass(const std::string& name, const ir::Function& input,
                      const std::string& signature) {
  if (name == "unroll_recursion") return unrolled();
  if (name == "use_blas") return use_blas(input).value_or(input);
  Specialisation specialisation{decode_signature(signature).value_or(Signature{}),
                                {.pow_is_tight = true}};
  specialisation.kernel = specialisation.signature.is_program() ? kSpecialisedKernel : kBlockKernel;
  const auto pass = std::ranges::find(
      all_passes(), name == "infer_loop_ranges" ? "choose_integers" : std::string_view(name),
      &Pass::name);
  REQUIRE(pass != all_passes().end());
  return pass->run(input, specialisation);
}

}  // namespace

TEST_CASE("every pass has a golden file", "[golden]") {
  std::vector<std::string_view> names = optional_passes();
  for (const Pass& pass : all_passes()) names.push_back(pass.name);
  for (const std::string_view name : names) {
    INFO(name);
    CHECK(fs::exists(golden_folder() / (std::string(name) + ".ir")));
  }
}

TEST_CASE("each pass changes its golden input into the expected IR", "[golden]") {
  const std::map<std::string, ir::Level> levels = {
      {"elixir", ir::kElixir}, {"typed", ir::kTyped}, {"ssa", ir::kSsa}, {"machine", ir::kMachine}};
  for (const fs::path& file : fs::directory_iterator(golden_folder())) {
    INFO(file.filename());
    std::ostringstream whole;
    whole << std::ifstream(file).rdbuf();
    const std::string text = whole.str();
    const std::string before = text.substr(0, text.find(kGives));
    std::string level;
    std::string signature;
    std::istringstream(before.substr(1)) >> level >> signature;

    const ir::Function input = parse(before, levels.at(level));
    REQUIRE_NOTHROW(verify(input));
    const ir::Function output = run_pass(file.stem().stem(), input, signature);
    CHECK_NOTHROW(verify(output));
    const std::string after = print_in_order_of_use(output);
    CHECK(after != print_in_order_of_use(input));
    const std::string expected = std::string(before).append(kGives).append(after);
    if (std::getenv("PELEMAY_UPDATE_GOLDEN") != nullptr) {
      std::ofstream(file) << expected;
    } else {
      CHECK(text == expected);
    }
  }
}
