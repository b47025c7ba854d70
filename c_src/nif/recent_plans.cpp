#include "nif/recent_plans.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "support/thread.hpp"

namespace pelemay::nif {
namespace {

using Key = std::tuple<std::string, size_t, size_t, bool, bool>;

// The binding stops compiling if the code gets a field that the key lacks.
Key key_of(const SiteCode& code) {
  const auto& [expression, captures, atoms, divides, fast_math] = code;
  return {expression, captures, atoms, divides, fast_math};
}

class RecentPlans {
 public:
  std::shared_ptr<const Plans> find(const SiteCode& code) {
    const std::lock_guard lock(mutex_);
    const auto found = plans_.find(key_of(code));
    return found == plans_.end() ? nullptr : found->second;
  }

  void add(const SiteCode& code, const Plans& plans) {
    // These take a few megabytes.
    constexpr size_t kMostInstructions = 32'000;
    size_t size = plans.program.instructions + (plans.blocks ? plans.blocks->instructions : 0);
    for (const Plan& each : plans.divided) size += each.instructions;
    const std::lock_guard lock(mutex_);
    if ((instructions_ += size) > kMostInstructions) {
      plans_.clear();
      instructions_ = size;
    }
    plans_[key_of(code)] = std::make_shared<Plans>(plans);
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Plans>> plans_;
  size_t instructions_ = 0;
};

}  // namespace

Plans plan_code(const SiteCode& code) {
  // Never destroyed: a dirty scheduler may be planning while the VM exits.
  static auto& recent = *new RecentPlans;
  Plans plans;
  run_on_compiler_stack([&] {
    const auto known = recent.find(code);
    plans = known ? *known : plan_site(code);
    if (!known) recent.add(code, plans);
  });
  return plans;
}

}  // namespace pelemay::nif
