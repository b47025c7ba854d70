// A thread for work that no scheduler may do: the compiler, LLVM, and the drivers of devices.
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
  // What a task throws is dropped.
  using Work = std::function<void()>;
  enum class Urgency : uint8_t { Guessed, Wanted };

  // It is never destroyed. When the process exits, the task in hand has a moment to finish, and no
  // other begins. `on_idle` runs when a second has passed since the last task.
  static WorkThread& start(Work on_idle = {});

  // Tasks of one urgency run in order, and every wanted one before any guessed one.
  void post(Urgency urgency, Work work_item);
  void post(Work work_item) { post(Urgency::Wanted, std::move(work_item)); }
  // Runs `work_item` there, waits for it, and rethrows what it threw.
  void run(const std::function<void()>& work_item);

  [[nodiscard]] bool is_busy() const { return is_busy_.load(std::memory_order_relaxed); }

 private:
  explicit WorkThread(Work on_idle) : on_idle_(std::move(on_idle)) {}
  [[noreturn]] void work();
  Work next();
  // Gives whether the tasks in hand ended in that time.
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

// The one that compiles for the CPU.
WorkThread& compile_thread();

}  // namespace pelemay
