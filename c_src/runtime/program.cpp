#include "runtime/program.hpp"

namespace pelemay {

void Program::preload(bool likely) {
  site_->preload(likely ? std::vector{Signature{.source = source_, .width = Width::Word}}
                        : std::vector<Signature>{});
}

const Variant* Program::fitted(Width width) const {
  const Variant* variant = fitted_[at(width)].load(std::memory_order_acquire);
  return variant != nullptr && variant->settled() && variant->found.kernel ? variant : nullptr;
}

void Program::learn(std::span<const uint64_t> paths, Width width) {
  // Leaves room for the general ones, in both ways of reading terms.
  constexpr size_t kMostVariants = Site::kMaxVariants - 4;
  const std::unique_lock lock(learning_, std::try_to_lock);
  if (!lock) return;
  seen_.resize(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) seen_[i] |= static_cast<uint32_t>(paths[i]);

  // One at a time, so that a run of new data costs one more compile and not one for each call.
  const Variant* latest = fitted_[at(width)].load();
  if (latest != nullptr && (!latest->settled() || latest->signature.paths == seen_)) return;
  const bool has_room = site_->variants().size() < kMostVariants;
  fitted_[at(width)] =
      has_room ? site_->want({.source = source_, .width = width, .paths = seen_}) : nullptr;
}

}  // namespace pelemay
