// This libFuzzer target takes any bytes as a serialised site, through all but the back ends.
#include "backend/gpu/specialise/device_kernel.hpp"
#include "compiler/driver.hpp"
#include "jit/guesses.hpp"
#include "support/errors.hpp"
#include "support/work_thread.hpp"

namespace pelemay {
namespace {

void compile(const SiteCode& code) {
  const Plans plans = plan_site(code);
  specialise(plans.program, {.source = Source::Terms, .width = Width::Word}, {});
  if (plans.blocks) specialise(*plans.blocks, likely_blocks(false, code.captures).front(), {});
  plan_for_device(code);
}

}  // namespace
}  // namespace pelemay

// The first two bytes count the site's captures and its atoms.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace pelemay;
  if (size < 2) return -1;
  const auto count = [&](int at) { return static_cast<uint8_t>(bytes[at]); };
  try {
    run_on_compiler_stack([&] { compile({{bytes + 2, size - 2}, count(0), count(1), true}); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the site stays on the BEAM.
  }
  return 0;
}
