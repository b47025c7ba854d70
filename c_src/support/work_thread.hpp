// These threads do the work that no scheduler may do: the compiler, LLVM, and the drivers of
// devices. The compiler recurses over the user's code, so they have a deeper stack than a
// scheduler.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

namespace pelemay {

class WorkThread {
 public:
  // The thread drops any exception that a work item throws.
  using Work = std::function<void()>;
  enum class Urgency : uint8_t { Guessed, Wanted };

  // A WorkThread is never destroyed. When the process exits, the current item has a moment to
  // finish, and no other begins. `on_idle` runs once a second has passed since the last item.
  static WorkThread& start(Work on_idle = {});

  // Items of one urgency run in order, and every wanted one before any guessed one.
  void post(Work work_item, Urgency urgency = Urgency::Wanted);
  // `run` posts `work_item`, waits for it, and rethrows what it threw.
  void run(const std::function<void()>& work_item);

  [[nodiscard]] bool is_busy() const { return is_busy_.load(std::memory_order_relaxed); }

  // This is the thread's body, which only `start` may have called.
  [[noreturn]] void operator()();

 private:
  explicit WorkThread(Work on_idle) : on_idle_(std::move(on_idle)) {}
  Work next();
  // `stop_all` returns whether every thread's current item ended within `patience`.
  static bool stop_all(std::chrono::milliseconds patience);
  static void stop_all_at_exit();

  Work on_idle_;
  WorkThread* older_ = nullptr;
  std::mutex queues_;
  std::condition_variable posted_;
  std::deque<Work> wanted_;
  std::deque<Work> guessed_;
  bool has_worked_ = false;
  std::atomic<bool> is_busy_ = false;
  bool stopped_ = false;
  std::recursive_timed_mutex working_;
};

// The compile thread makes every kernel for the CPU.
WorkThread& compile_thread();

// This runs `work` on a new thread with a deep stack, waits for it, and rethrows what it threw.
void run_on_compiler_stack(const std::function<void()>& work);

}  // namespace pelemay
