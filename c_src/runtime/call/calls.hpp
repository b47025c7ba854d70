// The NIFs that run a site's calls. `Pelemay.Nif` describes what they take and give.
#pragma once

#include "runtime/call/site_handle.hpp"

namespace pelemay::nif {

bool open_block_calls(ErlNifEnv* env);
Term run_blocks(ErlNifEnv* env, int argc, const Term* argv) noexcept;
Term run_blocks_on_cpu(ErlNifEnv* env, int argc, const Term* argv) noexcept;
Term resume_blocks(ErlNifEnv* env, int argc, const Term* argv) noexcept;

bool open_program_calls(ErlNifEnv* env);
Term run_program(ErlNifEnv* env, int argc, const Term* argv) noexcept;
Term run_program_on_cpu(ErlNifEnv* env, int argc, const Term* argv) noexcept;
Term resume_program(ErlNifEnv* env, int argc, const Term* argv) noexcept;

bool open_device_calls(ErlNifEnv* env);
Term run_on_device(ErlNifEnv* env, int argc, const Term* argv) noexcept;
Term resume_on_device(ErlNifEnv* env, int argc, const Term* argv) noexcept;

// What they answer, in answers.cpp. The last two also keep the site's record.
void make_answer_atoms(ErlNifEnv* env);
Term hand_back();
Term answer_with_result(ErlNifEnv* env, SiteHandle& handle, Term result);
Term answer_with_bailout(ErlNifEnv* env, SiteHandle& handle, BailoutReason bailout, int line,
                         bool was_costly);

}  // namespace pelemay::nif
