#include "runtime/blocks/call.hpp"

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

Signature Call::signature_for_pieces() const {
  Signature signature = signature_;
  signature.lists_floats = site_->plan().sums && (results_.has(Kind::Float) ||
                                                  signature.elements != KindSet{Kind::Integer});
  return signature;
}

Obstacle Call::take_in(const Call& piece, const PelemayBlock& terms) {
  results_ = results_ | piece.results_;
  if (piece.signature_.width > signature_.width) {
    signature_.width = piece.signature_.width;
    kernel_ = nullptr;
  }
  if (!site_->plan().sums) return Obstacle::None;
  if (!piece.results_.has(Kind::Float)) return total_.add(piece.total_), Obstacle::None;
  return piece.signature_.lists_floats && total_.absorb(terms, kNumbers) ? Obstacle::None
                                                                         : Obstacle::Raises;
}

Obstacle Call::run(PelemayBlock& block, Sighting sighting) {
  admit(sighting);
  total_.prepare(block);
  for (;;) {
    if (kernel_ == nullptr) {
      if (const Obstacle obstacle = find_kernel(); obstacle != Obstacle::None) return obstacle;
    }
    const auto entry = reinterpret_cast<PelemayKernel>(kernel_->entry);
    const int status = entry != nullptr ? entry(&block) : kernel_->always;
    if (status == PELEMAY_DONE) return finish(block);
    if (status == PELEMAY_HAND_BACK) return Obstacle::Raises;
    if (signature_.width == Width::Double) return Obstacle::TooWide;
    signature_.width = signature_.width == Width::Narrow ? Width::Word : Width::Double;
    kernel_ = nullptr;
  }
}

Obstacle Call::find_kernel() {
  if (site_->plan().unrolls && signature_.width != Width::Narrow) return Obstacle::TooWide;
  const Variant* variant = site_->want(signature_);
  if (variant == nullptr) return Obstacle::TooManyKernels;
  if (!variant->settled()) return Obstacle::Compiling;
  kernel_ = variant->found.kernel.get();
  return kernel_ == nullptr ? Obstacle::NoKernel : Obstacle::None;
}

Obstacle Call::finish(const PelemayBlock& block) {
  const KindSet kinds = kernel_->results;
  results_ = results_ | kinds;
  if (site_->plan().sums && !(signature_.lists_floats && kinds.has(Kind::Float)))
    return total_.absorb(block, kinds) ? Obstacle::None : Obstacle::Raises;
  if (kinds.size() == 1) {
    std::fill_n(block.out_kinds, block.count, static_cast<uint8_t>(kinds.first()));
  }
  return Obstacle::None;
}

int64_t block_size(const Plan& plan, bool range) {
  constexpr int64_t kBlockNanoseconds = 100'000;
  int64_t size = range ? int64_t{PELEMAY_MAX_BLOCK} : kLongestListBlock;
  while (size > PELEMAY_MAX_LANES && size * plan.costs.native_worst > kBlockNanoseconds) size /= 2;
  return size;
}

}  // namespace pelemay
