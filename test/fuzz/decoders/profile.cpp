// This libFuzzer target takes any bytes as a site's saved feedback, and as a saved profile.
#include <sstream>

#include "jit/prebuilt.hpp"
#include "jit/tuning/feedback.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace pelemay;
  const std::string text(bytes, size);

  Feedback feedback;
  feedback.load(text);
  for (int each = 0; each < Feedback::kSizes; ++each) {
    if (!feedback.winner(each)) continue;
    for (int call = 0; call < 100; ++call) {
      const Feedback::Strategies all = {true, true, true};
      feedback.learn(each, {feedback.choose(each, all).strategy, 1000, 1000}, all);
    }
  }
  feedback.load(feedback.save());

  std::istringstream profile(text);
  while (const auto name = KernelName::read(profile)) {
    std::istringstream again(name->to_text());
    if (KernelName::read(again).value().symbol() != name->symbol()) std::abort();
  }
  return 0;
}
