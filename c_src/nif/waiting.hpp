// A caller that has nothing to do until a worker ends a piece sleeps in a `receive`, and so holds
// no scheduler.
#pragma once

#include <functional>

#include "nif/terms.hpp"
#include "parallel/team.hpp"

namespace pelemay::nif {

bool open_waiting(ErlNifEnv* env);
// For `Pelemay.Runtime.Questions`.
Term question_of_waiting(ErlNifEnv* env, const Team& team);
// Has the message sent when the team in that question needs its caller, unless it does already.
bool wake_caller(ErlNifEnv* env, Term team, Term message);

// Sends `message` to the calling process, from any thread but a scheduler.
std::function<void()> sender_of(ErlNifEnv* env, Term message);

}  // namespace pelemay::nif
