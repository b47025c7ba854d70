#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <future>

#include "support/work_thread.hpp"

using namespace pelemay;

#ifdef __GLIBC__
constexpr int kStatus = 7;

// This one is hidden, since it ends its process. The next one runs it.
TEST_CASE("exits during a task that never ends", "[.exits]") {
  alarm(60);
  WorkThread& thread = WorkThread::start();
  thread.run([] {});
  std::promise<void> started;
  thread.post([&] {
    started.set_value();
    while (true) pause();
  });
  started.get_future().wait();
  std::exit(kStatus);  // NOLINT(concurrency-mt-unsafe): that is what is tested.
}

TEST_CASE("a task that never ends keeps neither the process from exiting nor its status back") {
  std::string program = "/proc/self/exe";
  std::string tag = "[exits]";
  const std::array<char*, 3> arguments = {program.data(), tag.data(), nullptr};
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == kStatus);
}
#endif
