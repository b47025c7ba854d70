// VectorChecks emits the checks of a Vector. Each leaves a word that is negative where it fails,
// and these are gathered with one OR for each lane. Masks of several widths would cost more to pack
// than most kernels to run.
#pragma once

#include <map>

#include "backend/llvm/llvm_builder.hpp"

namespace pelemay::cpu {

class VectorChecks {
 public:
  explicit VectorChecks(const LlvmBuilder& out) : out_(out) {}

  // `require` is called in the loop, with the code of any Bool.
  void require(Ref holds);
  // `all_held` is called after the loop, and puts the code that clears the words in `preheader`.
  Ref all_held(LLVMBasicBlockRef preheader);

 private:
  void gather(Ref word);
  [[nodiscard]] Ref failure_of_comparison(Ref comparison) const;

  const LlvmBuilder& out_;
  std::map<unsigned, Ref> gathered_;  // variables, by their bits
};

}  // namespace pelemay::cpu
