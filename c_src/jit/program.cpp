#include "jit/program.hpp"

#include <cstring>

namespace pelemay {
namespace {

std::string name_of_paths(const Signature& general) { return "paths-" + encode(general); }

bool is_usable(const Variant* variant) {
  return variant != nullptr && variant->settled() && variant->found.kernel;
}

}  // namespace

void Program::preload(bool likely) {
  constexpr int kCallsOnSavedPaths = 4;
  site_->preload(likely ? std::vector{signature(Width::Word)} : std::vector<Signature>{});
  for (const Width width : {Width::Word, Width::Double}) {
    const auto saved = site_->recall(name_of_paths(signature(width)));
    std::vector<uint32_t> paths(instructions());
    if (!saved || saved->size() != std::span(paths).size_bytes()) continue;
    std::memcpy(paths.data(), saved->data(), saved->size());
    fitted_[at(width)] = site_->guess(site_->covering(signature(width, std::move(paths))));
    calls_on_saved_paths_ = kCallsOnSavedPaths;
  }
}

const Variant* Program::next(Width width, bool& general) {
  const Variant* fitted = fitted_[at(width)].load(std::memory_order_acquire);
  general = general || !is_usable(fitted);
  if (!general && calls_on_saved_paths_.load(std::memory_order_relaxed) > 0)
    general = --calls_on_saved_paths_ == 0;
  return general ? site_->want(signature(width)) : fitted;
}

bool Program::is_ready() {
  return is_usable(site_->want(signature(Width::Word))) && !is_being_fitted();
}

bool Program::is_being_fitted() const {
  return std::ranges::any_of(
      fitted_, [](const Variant* fitted) { return fitted != nullptr && !fitted->settled(); });
}

bool Program::learn(std::span<const uint64_t> paths, Width width) {
  // Leaves room for the general ones, in both ways of reading terms.
  constexpr size_t kMostVariants = Site::kMaxVariants - 4;
  const std::unique_lock lock(learning_, std::try_to_lock);
  if (!lock) return true;
  seen_.resize(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) seen_[i] |= static_cast<uint32_t>(paths[i]);
  calls_on_saved_paths_ = 0;

  // One at a time, so that a run of new data costs one more compile and not one for each call.
  const Variant* latest = fitted_[at(width)].load();
  if (latest != nullptr && !latest->settled()) return true;
  const Signature wanted = site_->covering(signature(width, seen_));
  if (latest != nullptr && latest->signature == wanted) return is_usable(latest);
  const bool has_room = site_->variants().size() < kMostVariants;
  fitted_[at(width)] = has_room ? site_->want(wanted) : nullptr;
  if (has_room) {
    site_->remember(name_of_paths(signature(width)),
                    {reinterpret_cast<const char*>(seen_.data()), std::span(seen_).size_bytes()});
  }
  return has_room;
}

}  // namespace pelemay
