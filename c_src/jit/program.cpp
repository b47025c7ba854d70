#include "jit/program.hpp"

#include <cstring>

namespace pelemay {
namespace {

std::string name_of_profile(const Signature& profiling) { return "paths-" + encode(profiling); }

bool is_usable(const Variant* variant) {
  return variant != nullptr && variant->finished() && variant->found.kernel;
}

}  // namespace

void Program::preload(bool likely) {
  constexpr int kCallsOnSavedProfile = 4;
  site_->preload(likely ? std::vector{signature(Width::Word)} : std::vector<Signature>{});
  for (const Width width : {Width::Word, Width::Double}) {
    const auto saved = site_->recall(name_of_profile(signature(width)));
    std::vector<uint32_t> profile(instructions());
    if (!saved || saved->size() != std::span(profile).size_bytes()) continue;
    std::memcpy(profile.data(), saved->data(), saved->size());
    specialised_[at(width)] = site_->guess(site_->covering(signature(width, std::move(profile))));
    calls_on_saved_profile_ = kCallsOnSavedProfile;
  }
}

const Variant* Program::next(Width width, bool& profiling) {
  const Variant* specialised = specialised_[at(width)].load(std::memory_order_acquire);
  profiling = profiling || !is_usable(specialised);
  if (!profiling && calls_on_saved_profile_.load(std::memory_order_relaxed) > 0)
    profiling = --calls_on_saved_profile_ == 0;
  return profiling ? site_->want(signature(width)) : specialised;
}

bool Program::is_ready() {
  return is_usable(site_->want(signature(Width::Word))) && !is_being_specialised();
}

bool Program::is_being_specialised() const {
  return std::ranges::any_of(specialised_, [](const Variant* specialised) {
    return specialised != nullptr && !specialised->finished();
  });
}

bool Program::learn(std::span<const uint64_t> profile, Width width) {
  // A variant stays free for the profiling kernel of each width.
  constexpr size_t kMostVariants = kMaxVariants - 2;
  const std::unique_lock lock(learning_, std::try_to_lock);
  if (!lock) return true;
  seen_.resize(profile.size());
  for (size_t i = 0; i < profile.size(); ++i) seen_[i] |= static_cast<uint32_t>(profile[i]);
  calls_on_saved_profile_ = 0;

  // One kernel is compiled at a time, so a run of new data costs one more compile, not one a call.
  const Variant* latest = specialised_[at(width)].load();
  if (latest != nullptr && !latest->finished()) return true;
  const Signature wanted = site_->covering(signature(width, seen_));
  if (latest != nullptr && latest->signature == wanted) return is_usable(latest);
  const bool is_full = site_->variants().size() >= kMostVariants;
  specialised_[at(width)] = is_full ? nullptr : site_->want(wanted);
  if (is_full) return false;
  site_->remember(name_of_profile(signature(width)),
                  {reinterpret_cast<const char*>(seen_.data()), std::span(seen_).size_bytes()});
  return true;
}

}  // namespace pelemay
