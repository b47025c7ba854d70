#include "runtime/compile_thread.hpp"

#include <bit>
#include <cstdlib>
#include <future>
#include <utility>

#include "support/thread.hpp"

namespace pelemay {

CompileThread& CompileThread::instance() {
  static auto* const thread = new CompileThread;
  return *thread;
}

CompileThread::CompileThread() {
  pthread_detach(start_compiler_thread([this] { work(); }));
}

void CompileThread::post(Urgency urgency, Task task) {
  const std::lock_guard lock(queues_);
  (urgency == Urgency::Wanted ? wanted_ : guessed_).push_back(std::move(task));
  posted_.notify_one();
}

void CompileThread::run(const std::function<void()>& task) {
  auto packaged = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> result = packaged->get_future();
  post(Urgency::Wanted, [packaged] { (*packaged)(); });
  result.get();
}

// `exit` destroys LLVM's statics, newest first, and a compile may make more of them. A handler
// registered after them runs before that. New ones soon become rare, and so do new handlers.
void CompileThread::work() {
  constexpr uint64_t kEarlyTasks = 64;
  for (uint64_t done = 1;; ++done) {
    const Task task = next();
    const std::lock_guard lock(working_);
    try {
      task();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
    }
    if (done <= kEarlyTasks || std::has_single_bit(done)) {
      std::ignore = std::atexit(stop_before_exit);
    }
  }
}

CompileThread::Task CompileThread::next() {
  std::unique_lock lock(queues_);
  posted_.wait(lock, [this] { return !stopped_ && !(wanted_.empty() && guessed_.empty()); });
  std::deque<Task>& queue = wanted_.empty() ? guessed_ : wanted_;
  Task task = std::move(queue.front());
  queue.pop_front();
  return task;
}

void CompileThread::stop_before_exit() {
  CompileThread& thread = instance();
  {
    const std::lock_guard lock(thread.queues_);
    if (std::exchange(thread.stopped_, true)) return;
  }
  thread.working_.lock();
}

}  // namespace pelemay
