// The compiler recurses over the user's code, and a scheduler's stack is too small for that.
#pragma once

#include <pthread.h>

#include <functional>

namespace pelemay {

// Starts a thread with a stack deep enough for the largest site. `work` must not throw.
pthread_t start_compiler_thread(std::function<void()> work);

// Runs `work` on such a thread, waits for it, and rethrows what it threw.
void run_on_compiler_stack(const std::function<void()>& work);

}  // namespace pelemay
