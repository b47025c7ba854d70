#include "runtime/blocks/block_runner.hpp"

#include <algorithm>

namespace pelemay::runtime {

void BlockRunner::widen(Width width) {
  if (width > signature.width) kernel_ = nullptr;
  signature.width = std::max(signature.width, width);
}

void BlockRunner::widen(ElementTypes types) {
  if (!signature.elements.covers(types.kinds)) kernel_ = nullptr;
  signature.elements = signature.elements | types.kinds;
  if (types.wide) widen(Width::Word);
}

Signature BlockRunner::signature_for_tasks() const {
  Signature for_tasks = signature;
  for_tasks.lists_floats = site_->plan().sums && (results.has(Kind::Float) ||
                                                  signature.elements != KindSet{Kind::Integer});
  return for_tasks;
}

Bailout BlockRunner::merge(const BlockRunner& task, const PelemayBlock& terms) {
  results = results | task.results;
  ran_vectors |= task.ran_vectors;
  widen(task.signature.width);
  if (!site_->plan().sums) return {};
  if (!task.results.has(Kind::Float)) return total.add(task.total), Bailout{};
  if (!task.signature.lists_floats) return {BailoutReason::NotParallel};
  return add_to_total(terms, kNumbers);
}

Bailout BlockRunner::run(PelemayBlock& block) {
  total.prepare(block);
  for (;;) {
    if (const Bailout missing = kernel_ == nullptr ? find_kernel() : Bailout{}) return missing;
    const auto entry = reinterpret_cast<PelemayKernel>(kernel_->entry);
    const Bailout bailout = Bailout::of_status(entry != nullptr ? entry(&block) : kernel_->always);
    if (!bailout) break;
    if (bailout.reason != BailoutReason::TooWide || signature.width == Width::Double)
      return bailout;
    widen(signature.width == Width::Narrow ? Width::Word : Width::Double);
  }

  const KindSet kinds = kernel_->results;
  results = results | kinds;
  ran_vectors |= kernel_->lanes > 1;
  if (site_->plan().sums && !(signature.lists_floats && kinds.has(Kind::Float)))
    return add_to_total(block, kinds);
  if (kinds.size() == 1)
    std::fill_n(block.out_kinds, block.count, static_cast<uint8_t>(kinds.first()));
  return {};
}

// The plan's last instruction is its Sum.
Bailout BlockRunner::add_to_total(const PelemayBlock& block, KindSet kinds) {
  return {total.absorb(block, kinds).reason, static_cast<uint32_t>(site_->plan().lines.size() - 1)};
}

Bailout BlockRunner::find_kernel() {
  if (site_->plan().unrolls && signature.width != Width::Narrow) return {BailoutReason::TooWide};
  const Variant* variant = site_->want(signature);
  if (variant == nullptr) return {BailoutReason::TooManyKernels};
  if (!variant->finished()) return {BailoutReason::Compiling};
  kernel_ = variant->found.kernel.get();
  return {kernel_ == nullptr ? BailoutReason::NoKernel : BailoutReason::None};
}

}  // namespace pelemay::runtime
