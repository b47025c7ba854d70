// The passes, one to a file. `pipeline.cpp` gives their order.
#pragma once

#include "compiler/pipeline.hpp"

namespace pelemay {

// Marks the arithmetic of whose result only the low 64 bits, or fewer, are ever used. It changes no
// value's number, which a program's paths go by.
ir::Function demanded_bits(const ir::Function& function);

// Drops the finiteness check of a value whose infinity would surely reach a later check.
ir::Function defer_finite_checks(const ir::Function& function);

// Drops the check for -0.0 on a value whose zero's sign cannot reach the result.
ir::Function drop_zero_sign_checks(const ir::Function& function);

// Makes a loop that reads bitstrings in step, and writes one or adds up, try many rounds at once,
// as a Vector. If a check fails in any of them, they run again one by one.
ir::Function vectorise_loops(const ir::Function& function, const Specialisation& specialisation);

// For `math: :fast`. The first lets a back end use other maths libraries and add a sum's floats in
// any order. The second lets it fuse a product with the sum that takes it.
ir::Function approximate_maths(const ir::Function& function);
ir::Function fuse_products(const ir::Function& function);

// Infers every integer's range, picks its representation, and adds the overflow checks that the
// ranges do not rule out.
ir::Function choose_integers(const ir::Function& function, const Specialisation& specialisation);

// Gives a Vector a version without the checks that the sizes of its inputs rule out.
ir::Function hoist_float_checks(const ir::Function& function);

// A loop with a fixed number of rounds that only shifts, masks and XORs, as over the bits of a CRC,
// is a linear map on bits. This writes out that map, whose terms do not wait for each other.
ir::Function fold_shift_registers(const ir::Function& function);

// Runs the tail recursions of several elements at once, across the lanes of vectors.
ir::Function run_in_lanes(const ir::Function& function);

// Calls libm for a square, or a power of -1, only where its error bound leaves the answer open.
ir::Function simplify_pow(const ir::Function& function, const Specialisation& specialisation);

// In a loop, runs both sides of a short branch on integers, as in a step of a CRC or of a GCD. Such
// a branch is hard to predict, and LLVM keeps it for the sake of its checks.
ir::Function if_convert(const ir::Function& function);

// Moves what is the same for every element out of the loop. LLVM cannot move a libm call.
ir::Function hoist_invariants(const ir::Function& function);

// For typed code only: an unused operation on Elixir values may still raise.
ir::Function remove_dead_code(const ir::Function& function);

}  // namespace pelemay
