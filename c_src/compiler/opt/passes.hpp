// These are the passes. Each one's file explains it, and compiler/pipeline.cpp gives their order.
#pragma once

#include "compiler/pipeline.hpp"

namespace pelemay {

ir::Function demanded_bits(const ir::Function& function);
ir::Function promote_variables(const ir::Function& function);
ir::Function drop_zero_sign_checks(const ir::Function& function);
ir::Function remove_dead_code(const ir::Function& function);
ir::Function approximate_maths(const ir::Function& function);
ir::Function vectorise_loops(const ir::Function& function, const Specialisation& specialisation);
ir::Function defer_finite_checks(const ir::Function& function,
                                 const Specialisation& specialisation);
ir::Function fuse_products(const ir::Function& function);
ir::Function choose_integers(const ir::Function& function, const Specialisation& specialisation);
ir::Function hoist_invariants(const ir::Function& function);
ir::Function hoist_float_checks(const ir::Function& function);
ir::Function fold_shift_registers(const ir::Function& function);
ir::Function run_in_lanes(const ir::Function& function);
ir::Function if_convert(const ir::Function& function);
ir::Function speculate_filters(const ir::Function& function);
ir::Function simplify_pow(const ir::Function& function, const Specialisation& specialisation);
ir::Function prefetch_lists(const ir::Function& function);
ir::Function update_in_place(const ir::Function& function);
ir::Function if_convert_block(const ir::Function& function);

}  // namespace pelemay
