// A Vector, as a loop with no branch and no exit, which is what LLVM's vectoriser takes.
#pragma once

#include "backend/llvm/llvm_builder.hpp"
#include "backend/llvm/vector_maths.hpp"

namespace pelemay::cpu {

struct VectorLoop {
  const ir::Function& program;
  const ir::Region& iteration;
  const VectorMaths& maths;
  // The code of a value from before the loop, or a variable's slot.
  std::function<Ref(ir::Value)> outer;
};

// Gives whether every check held.
Ref emit_loop(const LlvmBuilder& out, const VectorLoop& loop, Ref from, Ref to);

// The same as a function of its own, for a loop that sets no variable.
struct OutlinedLoop {
  Ref code;     // as in PelemayParallelFor
  Ref address;  // of a PelemayParallelFor that is left to fill in, with what the code reads behind
                // it
};
OutlinedLoop outline_loop(const LlvmBuilder& out, const VectorLoop& loop);

}  // namespace pelemay::cpu
