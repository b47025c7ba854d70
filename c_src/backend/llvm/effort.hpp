// Effort predicts LLVM's time from the code alone, so that every machine makes the same choices.
#pragma once

#include "backend/llvm/llvm.hpp"

namespace pelemay::cpu {

// With no optimisation, LLVM's time is linear in the instructions, and is bounded by this many.
constexpr size_t kMostInstructions = 200'000;
// This is the most effort that is optimised. Code as it is emitted may have more, since its
// variables' loads and stores go in the first pass.
constexpr size_t kMostEffort = 12'000;
constexpr size_t kMostEmittedEffort = 20'000;

size_t count_instructions(LLVMModuleRef module);

// This counts the instructions of the largest function, each weighted by its share in the time of
// the passes and of the optimising code generator. That time is about quadratic in the effort.
size_t effort_to_optimise(LLVMModuleRef module);

}  // namespace pelemay::cpu
