// The running value of Enum.sum/1: an exact integer until the first float, and a float from then.
#pragma once

#include <optional>

#include "compiler/bailout.hpp"
#include "compiler/ir/kinds.hpp"
#include "erts/terms.hpp"
#include "support/wide.hpp"

namespace pelemay::runtime {

class Total {
 public:
  // Around each run of a kernel whose terms have these kinds. `absorb` fails where Elixir would
  // raise, or would round an integer of more than 64 bits.
  void prepare(PelemayBlock& block) const;
  [[nodiscard]] Bailout absorb(const PelemayBlock& block, KindSet terms);

  // Of two totals that are no floats.
  void add(const Total& other);

  Term to_term(ErlNifEnv* env) const;

 private:
  // Limb k weighs 2^(32k). Carries wait for the end: each has room for 2^64 terms.
  using Limbs = std::array<Wide, PELEMAY_SUM_LIMBS>;

  bool fold(const PelemayBlock& block);
  [[nodiscard]] std::optional<int64_t> as_word() const;
  static Limbs carried(Limbs limbs);

  Limbs limbs_{};
  std::optional<double> real_;
};

}  // namespace pelemay::runtime
