// The one thread that runs the compiler and LLVM, so that no scheduler does.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace pelemay {

class CompileThread {
 public:
  // What a task throws is dropped.
  using Task = std::function<void()>;
  enum class Urgency : uint8_t { Guessed, Wanted };

  // Starts on first use and is never destroyed. When the process exits, the task in hand is
  // finished and no other begins.
  static CompileThread& instance();

  // Tasks of one urgency run in order, and every wanted one before any guessed one.
  void post(Urgency urgency, Task task);

  // Runs `task` there, waits for it, and rethrows what it threw.
  void run(const std::function<void()>& task);

 private:
  CompileThread();
  [[noreturn]] void work();
  Task next();
  static void stop_before_exit();

  std::mutex queues_;
  std::condition_variable posted_;
  std::deque<Task> wanted_;
  std::deque<Task> guessed_;
  bool stopped_ = false;

  std::recursive_mutex working_;
};

}  // namespace pelemay
