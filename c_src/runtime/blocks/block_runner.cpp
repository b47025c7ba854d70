#include "runtime/blocks/block_runner.hpp"

#include <algorithm>

namespace pelemay {

void Call::admit(Sighting sighting) {
  if (!signature_.elements.covers(sighting.kinds)) {
    signature_.elements = signature_.elements | sighting.kinds;
    kernel_ = nullptr;
  }
  if (sighting.wide && signature_.width == Width::Narrow) {
    signature_.width = Width::Word;
    kernel_ = nullptr;
  }
}

Signature Call::signature_for_tasks() const {
  Signature signature = signature_;
  signature.lists_floats = site_->plan().sums && (results_.has(Kind::Float) ||
                                                  signature.elements != KindSet{Kind::Integer});
  return signature;
}

Bailout Call::take_in(const Call& task, const PelemayBlock& terms) {
  results_ = results_ | task.results_;
  ran_vectors_ |= task.ran_vectors_;
  if (task.signature_.width > signature_.width) {
    signature_.width = task.signature_.width;
    kernel_ = nullptr;
  }
  if (!site_->plan().sums) return {};
  if (!task.results_.has(Kind::Float)) return total_.add(task.total_), Bailout{};
  return task.signature_.lists_floats && total_.absorb(terms, kNumbers)
             ? Bailout{}
             : Bailout{BailoutReason::Raises};
}

Bailout Call::run(PelemayBlock& block, Sighting sighting) {
  admit(sighting);
  total_.prepare(block);
  for (;;) {
    if (kernel_ == nullptr) {
      if (const Bailout bailout = find_kernel(); bailout) return bailout;
    }
    const auto entry = reinterpret_cast<PelemayKernel>(kernel_->entry);
    const int status = entry != nullptr ? entry(&block) : kernel_->always;
    if (status == PELEMAY_DONE) return finish(block);
    const Bailout bailout = Bailout::of_status(status);
    if (bailout.reason != BailoutReason::TooWide || signature_.width == Width::Double)
      return bailout;
    signature_.width = signature_.width == Width::Narrow ? Width::Word : Width::Double;
    kernel_ = nullptr;
  }
}

Bailout Call::find_kernel() {
  if (site_->plan().unrolls && signature_.width != Width::Narrow) return {BailoutReason::TooWide};
  const Variant* variant = site_->want(signature_);
  if (variant == nullptr) return {BailoutReason::TooManyKernels};
  if (!variant->finished()) return {BailoutReason::Compiling};
  kernel_ = variant->found.kernel.get();
  return kernel_ == nullptr ? Bailout{BailoutReason::NoKernel} : Bailout{};
}

Bailout Call::finish(const PelemayBlock& block) {
  const KindSet kinds = kernel_->results;
  results_ = results_ | kinds;
  ran_vectors_ |= kernel_->lanes > 1;
  if (site_->plan().sums && !(signature_.lists_floats && kinds.has(Kind::Float)))
    return total_.absorb(block, kinds) ? Bailout{} : Bailout{BailoutReason::Raises};
  if (kinds.size() == 1) {
    std::fill_n(block.out_kinds, block.count, static_cast<uint8_t>(kinds.first()));
  }
  return {};
}

int64_t block_size(const Plan& plan, bool range) {
  constexpr int64_t kBlockNanoseconds = 100'000;
  int64_t size = range ? int64_t{PELEMAY_MAX_BLOCK} : kLongestListBlock;
  while (size > PELEMAY_MAX_LANES && size * plan.costs.native_worst > kBlockNanoseconds) size /= 2;
  return size;
}

}  // namespace pelemay
