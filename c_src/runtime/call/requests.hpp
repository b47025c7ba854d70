// A caller that has nothing to do until a worker or a device has done its part sleeps in a
// `receive`, and so holds no scheduler.
#pragma once

#include <functional>

#include "erts/terms.hpp"
#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay::nif {

// Has its argument called when the caller is needed, or else gives false since it is already.
using Awaited = std::function<bool(std::function<void()> wake)>;

bool open_waiting(ErlNifEnv* env);
// For `Pelemay.Runtime.Upcalls`.
Term wait_request(ErlNifEnv* env, const TaskGroup& task_group);
Term wait_request(ErlNifEnv* env, Awaited awaited);
// Has the message sent when the caller of that question is needed, unless it is already.
bool wake_caller(ErlNifEnv* env, Term request, Term message);

// Sends `message` to the calling process, from any thread but a scheduler.
std::function<void()> sender_of(ErlNifEnv* env, Term message);

}  // namespace pelemay::nif
