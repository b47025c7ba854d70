#include "support/work_thread.hpp"

#include <pthread.h>

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <utility>

namespace pelemay {
namespace {

std::atomic<WorkThread*> newest = nullptr;

// The new thread calls `work`, which must outlive it and must not throw.
template <typename Work>
pthread_t start_thread(Work& work) {
  constexpr size_t kStackBytes = size_t{32} << 20;
  const auto enter = [](void* argument) -> void* {
    (*static_cast<Work*>(argument))();
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, enter, &work);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
  return thread;
}

}  // namespace

void run_on_compiler_stack(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  pthread_join(start_thread(task), nullptr);
  task.get_future().get();
}

WorkThread& compile_thread() {
  static WorkThread& thread = WorkThread::start();
  return thread;
}

WorkThread& WorkThread::start(Work on_idle) {
  auto* const thread = new WorkThread(std::move(on_idle));
  while (!newest.compare_exchange_weak(thread->older_, thread)) {
  }
  pthread_detach(start_thread(*thread));
  return *thread;
}

void WorkThread::post(Work work_item, Urgency urgency) {
  const std::lock_guard lock(queues_);
  (urgency == Urgency::Wanted ? wanted_ : guessed_).push_back(std::move(work_item));
  posted_.notify_one();
}

void WorkThread::run(const std::function<void()>& work_item) {
  auto packaged = std::make_shared<std::packaged_task<void()>>(work_item);
  std::future<void> result = packaged->get_future();
  post([packaged] { (*packaged)(); });
  result.get();
}

// `exit` destroys LLVM's statics, newest first, and a compile may make more of them. A handler
// registered after them runs before that. New statics soon become rare, and so do new handlers.
void WorkThread::operator()() {
  constexpr uint64_t kEarlyItems = 64;
  for (uint64_t done = 1;; ++done) {
    Work work_item = next();
    const std::lock_guard lock(working_);
    try {
      std::exchange(work_item, {})();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
    }
    if (done <= kEarlyItems || std::has_single_bit(done)) stop_all_at_exit();
  }
}

WorkThread::Work WorkThread::next() {
  std::unique_lock lock(queues_);
  const auto has_work = [this] { return !stopped_ && !(wanted_.empty() && guessed_.empty()); };
  is_busy_ = has_work();
  if (std::exchange(has_worked_, false) && on_idle_ &&
      !posted_.wait_for(lock, std::chrono::seconds(1), has_work) && !stopped_)
    return on_idle_;

  posted_.wait(lock, has_work);
  std::deque<Work>& queue = wanted_.empty() ? guessed_ : wanted_;
  Work work_item = std::move(queue.front());
  queue.pop_front();
  is_busy_ = has_worked_ = true;
  return work_item;
}

bool WorkThread::stop_all(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::system_clock::now() + patience;
  bool all_idle = true;
  for (WorkThread* thread = newest; thread != nullptr; thread = thread->older_) {
    {
      const std::lock_guard lock(thread->queues_);
      if (std::exchange(thread->stopped_, true)) continue;
    }
    all_idle &= thread->working_.try_lock_until(deadline);
  }
  return all_idle;
}

// LLVM cannot be interrupted. So if an item goes on, the process ends without the older handlers,
// which would destroy the statics under it. Only glibc tells a handler the status to end with.
void WorkThread::stop_all_at_exit() {
#ifdef __GLIBC__
  const auto stop = [](int status, void*) {
    constexpr std::chrono::milliseconds kPatience(300);
    if (stop_all(kPatience)) return;
    std::ignore = std::fflush(nullptr);
    std::_Exit(status);
  };
  std::ignore = on_exit(stop, nullptr);
#else
  std::ignore = std::atexit([] { stop_all(std::chrono::hours(1)); });
#endif
}

}  // namespace pelemay
