#include "jit/site.hpp"

#include <algorithm>
#include <numeric>

namespace pelemay {

using Urgency = WorkThread::Urgency;

void Site::preload(const std::vector<Signature>& guesses) {
  if (!store_.has_compiler()) return;
  for (const std::string& name : DiskCache(unit_.cache_folder).names(unit_.key)) {
    const auto signature = decode_signature(name);
    // Half of the variants stay free for the types that this run brings.
    if (signature && count_ < kMaxVariants / 2) guess(*signature);
  }
  for (const Signature& signature : guesses) guess(signature);
}

void Site::remember(std::string name, std::string note) {
  compile_thread().post(
      [site = shared_from_this(), name = std::move(name), note = std::move(note)] {
        site->store_.disk_of(site->unit_).write(site->unit_.key, name, note);
      });
}

const Variant* Site::want(const Signature& signature) {
  Variant* variant = find(signature);
  if (variant != nullptr && variant->state != Variant::State::Guessed) return variant;

  variant = guess(signature);
  const std::lock_guard lock(changing_);
  if (variant != nullptr) promote(*variant);
  return variant;
}

Signature Site::covering(Signature specialised) const {
  if (store_.has_compiler()) return specialised;
  const auto count_paths = [](const Signature& signature) {
    return std::transform_reduce(signature.profile.begin(), signature.profile.end(), 0, std::plus{},
                                 [](uint32_t paths) { return std::popcount(paths); });
  };
  const Signature* best = nullptr;
  for (const auto& [built, kernel] : unit_.prebuilt) {
    const bool covers =
        built.source == specialised.source && built.width == specialised.width &&
        std::ranges::equal(built.profile, specialised.profile,
                           [](uint32_t has, uint32_t needs) { return (needs & ~has) == 0; });
    if (covers && (best == nullptr || count_paths(built) < count_paths(*best))) best = &built;
  }
  return best != nullptr ? *best : specialised;
}

bool Site::has_wanted_kernels(bool guesses_too) {
  const std::lock_guard lock(changing_);
  bool pending = false;
  for (const auto& variant : variants()) {
    if (guesses_too) promote(*variant);
    pending |= variant->state == Variant::State::Wanted;
  }
  return pending;
}

Variant* Site::find(const Signature& signature) const {
  // This compares field by field: the caller has just written them, and a wide load would stall.
  const auto same = [&](const Signature& other) {
    bool equal = other.source == signature.source && other.elements == signature.elements &&
                 other.width == signature.width && other.lists_floats == signature.lists_floats &&
                 other.profile == signature.profile;
    for (size_t i = 0; i < unit_.captures; ++i) equal &= other.captures[i] == signature.captures[i];
    return equal;
  };
  for (const auto& variant : variants()) {
    if (same(variant->signature)) return variant.get();
  }
  return nullptr;
}

Variant* Site::guess(const Signature& signature) {
  const std::lock_guard lock(changing_);
  if (Variant* known = find(signature)) return known;
  const size_t index = count_.load();
  if (index == kMaxVariants) return nullptr;
  Variant& variant = *(variants_[index] = std::make_unique<Variant>());
  variant.signature = signature;
  const auto prebuilt = std::ranges::find(unit_.prebuilt, signature, &PrebuiltKernel::first);
  if (prebuilt != unit_.prebuilt.end()) variant.found = {prebuilt->second, Provenance::Prebuilt};
  if (!variant.found.kernel && !store_.has_compiler())
    variant.fault = "it was not built ahead, and there is no compiler";
  if (variant.found.kernel || !store_.has_compiler()) variant.state = Variant::State::Finished;
  count_.store(index + 1, std::memory_order_release);
  if (!variant.finished()) post(variant, Urgency::Guessed);
  return &variant;
}

// The guess stays in the compile thread's queue, and finds the variant finished when it runs.
void Site::promote(Variant& variant) {
  auto expected = Variant::State::Guessed;
  if (variant.state.compare_exchange_strong(expected, Variant::State::Wanted))
    post(variant, Urgency::Wanted);
}

void Site::post(Variant& variant, Urgency urgency) {
  const auto finish = [weak = weak_from_this(), &variant] {
    if (const auto site = weak.lock(); site && !variant.finished()) site->finish_variant(variant);
  };
  compile_thread().post(finish, urgency);
}

void Site::finish_variant(Variant& variant) {
  const auto start = std::chrono::steady_clock::now();
  try {
    variant.found = store_.find_or_compile(unit_, variant.signature);
    compile_thread().post([&disk = store_.disk_of(unit_)] { disk.trim(); }, Urgency::Guessed);
  } catch (const std::exception& error) {
    variant.fault = error.what();
  }
  variant.took = duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
  if (const auto& [kernel, provenance] = variant.found; kernel && unit_.on_kernel) {
    const Signature& signature = variant.signature;
    const char* const kind = !signature.is_program()     ? "block"
                             : signature.profile.empty() ? "profiling"
                                                         : "specialised";
    unit_.on_kernel({provenance, variant.took, kind + (" kernel " + encode(signature)) + unit_.part,
                     kernel->symbols});
  }
  variant.state.store(Variant::State::Finished, std::memory_order_release);
}

}  // namespace pelemay
