// A total is the running value of `Enum.sum/1`: an exact integer until the first float, and a float
// from then on.
#pragma once

#include <optional>

#include "compiler/bailout.hpp"
#include "compiler/ir/kinds.hpp"
#include "erts/terms.hpp"
#include "support/wide.hpp"

namespace pelemay::runtime {

class Total {
 public:
  // `prepare` comes before each run of a kernel, and `absorb` after it, with the kinds of its
  // terms. `absorb` bails out where Elixir would raise, or would round an integer of more than 64
  // bits.
  void prepare(PelemayBlock& block) const;
  [[nodiscard]] Bailout absorb(const PelemayBlock& block, KindSet terms);

  // `add` is only for two totals that are both integers.
  void add(const Total& other);

  Term to_term(ErlNifEnv* env) const;

 private:
  // Limb k counts in units of 2^(32k). Carries wait for the end, since a limb can hold 2^64 terms.
  using Limbs = std::array<Wide, PELEMAY_SUM_LIMBS>;

  bool fold(const PelemayBlock& block);
  [[nodiscard]] std::optional<int64_t> as_word() const;
  static Limbs carried(Limbs limbs);

  Limbs limbs_{};
  std::optional<double> real_;
};

}  // namespace pelemay::runtime
