#include "support/thread.hpp"

#include <future>
#include <memory>
#include <system_error>

namespace pelemay {

pthread_t start_compiler_thread(std::function<void()> work) {
  using Work = std::function<void()>;
  constexpr size_t kStackBytes = size_t{32} << 20;

  auto owned = std::make_unique<Work>(std::move(work));
  const auto enter = [](void* argument) -> void* {
    (*std::unique_ptr<Work>(static_cast<Work*>(argument)))();
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, enter, owned.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
  std::ignore = owned.release();
  return thread;
}

void run_on_compiler_stack(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  pthread_join(start_compiler_thread([&task] { task(); }), nullptr);
  task.get_future().get();
}

}  // namespace pelemay
