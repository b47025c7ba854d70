// The running value of Enum.sum/1: an exact integer until the first float, and a float from then.
#pragma once

#include <array>
#include <optional>

#include "compiler/ir/kinds.hpp"
#include "pelemay/kernel_abi.h"
#include "support/wide.hpp"

namespace pelemay {

class Total {
 public:
  // A sign, and a magnitude from its lowest byte.
  struct BigInteger {
    bool negative = false;
    std::array<uint8_t, 32> bytes{};
  };

  // Around each run of a kernel whose terms have these kinds. `absorb` fails where Elixir would
  // raise, or would round an integer of more than 64 bits.
  void prepare(PelemayBlock& block) const;
  [[nodiscard]] bool absorb(const PelemayBlock& block, KindSet terms);

  // Of two totals that are no floats.
  void add(const Total& other);

  [[nodiscard]] std::optional<double> as_float() const { return real_; }
  // Of a total that is no float.
  [[nodiscard]] std::optional<int64_t> as_word() const;
  [[nodiscard]] BigInteger as_big_integer() const;

 private:
  // Limb k weighs 2^(32k). Carries wait for the end: each has room for 2^64 terms.
  using Limbs = std::array<Wide, PELEMAY_SUM_LIMBS>;

  bool fold(const PelemayBlock& block);
  static Limbs carried(Limbs limbs);

  Limbs limbs_{};
  std::optional<double> real_;
};

}  // namespace pelemay
