#include "jit/site.hpp"

#include <algorithm>
#include <numeric>

namespace pelemay {
namespace {

using Urgency = WorkThread::Urgency;

}  // namespace

void Site::preload(const std::vector<Signature>& guesses) {
  // Leaves room for the types that this run brings.
  constexpr size_t kMostFromDisk = kMaxVariants / 2;
  if (!store_.has_compiler()) return;
  std::vector<Signature> likely = KernelStore::signatures_on_disk(recipe_);
  likely.resize(std::min(likely.size(), kMostFromDisk));
  likely.insert(likely.end(), guesses.begin(), guesses.end());

  for (const Signature& signature : likely) guess(signature);
}

const Variant* Site::guess(const Signature& signature) {
  const std::lock_guard lock(changing_);
  if (const Variant* known = find(signature)) return known;
  Variant* variant = add(signature);
  if (variant != nullptr && !variant->finished()) post(*variant, Urgency::Guessed);
  return variant;
}

void Site::remember(std::string name, std::string note) {
  compile_thread().post(
      Urgency::Wanted, [site = shared_from_this(), name = std::move(name), note = std::move(note)] {
        site->store_.write_note(site->recipe_, name, note);
      });
}

const Variant* Site::want(const Signature& signature) {
  Variant* variant = find(signature);
  if (variant != nullptr && variant->state != Variant::State::Guessed) return variant;

  const std::lock_guard lock(changing_);
  variant = find(signature);
  if (variant == nullptr) variant = add(signature);
  if (variant != nullptr) hurry(*variant);
  return variant;
}

Signature Site::covering(Signature specialised) const {
  if (store_.has_compiler()) return specialised;
  const auto weight = [](const Signature& signature) {
    return std::transform_reduce(signature.profile.begin(), signature.profile.end(), 0, std::plus{},
                                 [](uint32_t profile) { return std::popcount(profile); });
  };
  const Signature* best = nullptr;
  for (const auto& [own, kernel] : recipe_.prebuilt) {
    const bool covers =
        own.source == specialised.source && own.width == specialised.width &&
        std::ranges::equal(own.profile, specialised.profile,
                           [](uint32_t has, uint32_t needs) { return (needs & ~has) == 0; });
    if (covers && (best == nullptr || weight(own) < weight(*best))) best = &own;
  }
  return best != nullptr ? *best : specialised;
}

bool Site::has_wanted_kernels(bool guesses_too) {
  const std::lock_guard lock(changing_);
  bool pending = false;
  for (const auto& variant : variants()) {
    if (guesses_too) hurry(*variant);
    pending |= variant->state == Variant::State::Wanted;
  }
  return pending;
}

Variant* Site::find(const Signature& signature) const {
  // Field by field: a caller has just written these bytes, and a wide load of them would stall.
  const auto same = [&](const Signature& other) {
    bool equal = other.source == signature.source && other.elements == signature.elements &&
                 other.width == signature.width && other.lists_floats == signature.lists_floats &&
                 other.profile == signature.profile;
    for (size_t i = 0; i < recipe_.captures; ++i)
      equal &= other.captures[i] == signature.captures[i];
    return equal;
  };
  for (const auto& variant : variants()) {
    if (same(variant->signature)) return variant.get();
  }
  return nullptr;
}

Variant* Site::add(const Signature& signature) {
  const size_t index = count_.load();
  if (index == kMaxVariants) return nullptr;
  variants_[index] = std::make_unique<Variant>();
  Variant& variant = *variants_[index];
  variant.signature = signature;
  const auto prebuilt = std::ranges::find(recipe_.prebuilt, signature, &PrebuiltKernel::signature);
  if (prebuilt != recipe_.prebuilt.end()) variant.found = {prebuilt->kernel, Origin::Prebuilt};
  if (!variant.found.kernel && !store_.has_compiler())
    variant.fault = "it was not built ahead, and there is no compiler";
  if (variant.found.kernel || !store_.has_compiler()) variant.state = Variant::State::Finished;
  count_.store(index + 1, std::memory_order_release);
  return variants_[index].get();
}

// A guess stays in its queue, and finds the work done when its turn comes.
void Site::hurry(Variant& variant) {
  auto expected = Variant::State::Guessed;
  if (variant.state.compare_exchange_strong(expected, Variant::State::Wanted)) {
    post(variant, Urgency::Wanted);
  }
}

void Site::post(Variant& variant, Urgency urgency) {
  compile_thread().post(urgency, [weak = weak_from_this(), &variant] {
    const auto site = weak.lock();
    if (site && !variant.finished()) site->finish_variant(variant);
  });
}

void Site::finish_variant(Variant& variant) {
  const auto start = std::chrono::steady_clock::now();
  try {
    variant.found = store_.find_or_compile(recipe_, variant.signature);
    compile_thread().post(Urgency::Guessed, [&store = store_] { store.trim_disk_caches(); });
  } catch (const std::exception& error) {
    variant.fault = error.what();
  }
  variant.took = duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
  if (variant.found.kernel && recipe_.on_kernel)
    recipe_.on_kernel(variant.found.origin, variant.took);
  variant.state.store(Variant::State::Finished, std::memory_order_release);
}

}  // namespace pelemay
