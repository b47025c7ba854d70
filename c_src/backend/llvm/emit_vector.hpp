// A Vector becomes a loop with no branch and no exit, which is what LLVM's vectoriser takes.
#pragma once

#include "backend/llvm/llvm_builder.hpp"
#include "backend/llvm/vector_maths.hpp"

namespace pelemay::cpu {

struct VectorLoop {
  const ir::Function& program;
  const ir::Instruction& vector;
  const VectorMaths& maths;
  OuterValue outer;
};

// This gives the last values that the loop carries, and then whether every check held.
Refs emit_loop(const LlvmBuilder& out, const VectorLoop& loop, Ref from, Ref to, Refs initial);

struct OutlinedLoop {
  Ref code;     // as in PelemayParallelFor
  Ref address;  // of a PelemayParallelFor to fill in, which the loop's outer values follow
};

// This makes a function of its own for a loop that carries nothing.
OutlinedLoop outline_loop(const LlvmBuilder& out, const VectorLoop& loop);

}  // namespace pelemay::cpu
