// VectorMaths emits calls to SLEEF, for `math: :fast`. SLEEF is found at run time, and without it
// libm serves.
#pragma once

#include <optional>
#include <string>

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

constexpr const char* kSleefLibrary = "libsleef.so.3";

class VectorMaths {
 public:
  VectorMaths() = default;
  // `extension` is SLEEF's name for the instructions, such as "avx2".
  VectorMaths(std::string extension, unsigned lanes)
      : extension_(std::move(extension)), lanes_(lanes) {}

  [[nodiscard]] bool serves(const ir::Instruction& instruction) const {
    return lanes_ > 0 && instruction.has(ir::kApproximate);
  }
  // This covers all the lanes of `out`. With one lane, it calls libm, which LLVM's vectoriser may
  // swap.
  [[nodiscard]] Ref call(const LlvmBuilder& out, ir::MathFn fn, const Refs& operands) const;

 private:
  [[nodiscard]] std::string symbol(ir::MathFn fn) const;
  void offer_to_vectoriser(const LlvmBuilder& out, Ref call, ir::MathFn fn) const;

  std::string extension_;
  unsigned lanes_ = 0;
};

}  // namespace pelemay::cpu
