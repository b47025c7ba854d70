#include <catch2/catch.hpp>
#include <future>
#include <optional>
#include <random>
#include <thread>

#include "runtime/parallel/pool/load.hpp"
#include "runtime/parallel/pool/parallel_sort.hpp"
#include "runtime/parallel/pool/task_queue.hpp"

using namespace pelemay;
using namespace pelemay::runtime;
using namespace std::chrono_literals;

namespace {

// This task ends after so many turns, or never if that number is negative.
struct Countdown : Task {
  Countdown(int its_number, int64_t its_turns, std::shared_ptr<int> alive = nullptr)
      : number(its_number), turns(its_turns), token(std::move(alive)) {
    elements = 1;
  }

  bool advance(const Turn& turn) noexcept override {
    thread = std::this_thread::get_id();
    while (turns < 0 && !turn.is_over()) std::this_thread::yield();
    return --turns == 0;
  }

  int number;
  int64_t turns;
  std::shared_ptr<int> token;
  std::thread::id thread;
};

bool help_or_sleep(TaskGroup& tasks) {
  if (tasks.help()) return true;
  const auto woken = std::make_shared<std::promise<void>>();
  if (tasks.queue()->when_needed([woken] { woken->set_value(); })) woken->get_future().wait();
  return true;
}

bool keeps_order(int threads, int count) {
  TaskGroup tasks(threads);
  int made = 0;
  int taken = 0;
  const auto make = [&]() -> std::unique_ptr<Countdown> {
    if (made == count) return nullptr;
    const int number = made++;
    return std::make_unique<Countdown>(number, 1 + number % 3);
  };
  while (const Countdown* task = tasks.next_result(make, [&] { return help_or_sleep(tasks); })) {
    if (task->number != taken++) return false;
  }
  return taken == count;
}

// With this, `next_result` never waits, so only workers run the tasks.
bool give_up() { return false; }

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) std::this_thread::sleep_for(1ms);
  return holds();
}

}  // namespace

TEST_CASE("many callers each get their tasks back in order", "[parallel]") {
  std::vector<std::future<bool>> callers;
  for (const int threads : {1, 2, 2, 3, 8, 8})
    callers.push_back(std::async(std::launch::async, keeps_order, threads, 3000));
  for (auto& caller : callers) CHECK(caller.get());
}

TEST_CASE("workers serve a task group although others never end, and drop those when cancelled",
          "[parallel]") {
  const auto alive = std::make_shared<int>();
  std::optional<TaskGroup> endless(8);
  endless->next_result([&] { return std::make_unique<Countdown>(0, -1, alive); }, give_up);

  TaskGroup tasks(2);
  int made = 0;
  const auto make = [&] { return made < 2 ? std::make_unique<Countdown>(made++, 1) : nullptr; };
  const Countdown* oldest = nullptr;
  REQUIRE(eventually(
      [&] { return oldest != nullptr || (oldest = tasks.next_result(make, give_up)) != nullptr; }));
  CHECK(oldest->thread != std::this_thread::get_id());

  endless.reset();
  CHECK(eventually([&] { return alive.use_count() == 1; }));
}

TEST_CASE("a caller that sleeps is woken when its oldest task ends", "[parallel]") {
  struct Gated : Task {
    std::atomic<bool> started = false;
    std::atomic<bool> open = false;
    bool advance(const Turn&) noexcept override {
      started = true;
      while (!open) std::this_thread::yield();
      return true;
    }
  };
  TaskGroup tasks(2);
  std::array<std::unique_ptr<Task>, 3> to_add = {std::make_unique<Gated>(),
                                                 std::make_unique<Countdown>(1, 1), nullptr};
  auto& gated = static_cast<Gated&>(*to_add[0]);
  size_t made = 0;
  CHECK(tasks.next_result([&] { return std::move(to_add.at(made++)); }, give_up) == nullptr);
  REQUIRE(eventually([&] { return gated.started.load(); }));

  const auto woken = std::make_shared<std::atomic<int>>();
  REQUIRE(tasks.queue()->when_needed([woken] { ++*woken; }));
  gated.open = true;
  CHECK(eventually([&] { return *woken == 1; }));
  CHECK_FALSE(tasks.queue()->when_needed([] {}));
}

TEST_CASE("a task group sorts as a stable sort does, however the ranks are spread", "[parallel]") {
  std::mt19937_64 random(7);
  const std::function<uint64_t()> spreads[] = {[&] { return random(); },
                                               [&] { return random() % 5; }, [] { return 9; },
                                               [&] { return random() >> random() % 64; }};
  for (const auto& spread : spreads) {
    std::vector<Ranked> entries(150'000);
    for (size_t i = 0; i < entries.size(); ++i) entries[i] = {spread(), i};
    std::vector<Ranked> expected = entries;
    std::vector<Ranked> spare(entries.size());
    std::ranges::stable_sort(expected, {}, &Ranked::rank);

    ParallelSort sort{TaskGroup(3)};
    sort.run(entries, spare, [](int64_t) {}, [&] { return help_or_sleep(sort.tasks); });
    CHECK(std::ranges::equal(entries, expected, {}, &Ranked::index, &Ranked::index));
  }
}

TEST_CASE("long calls leave each other the cores", "[parallel]") {
  Load first;
  CHECK(first.claim(4, 4) == 4);
  {
    Load second;
    CHECK(second.claim(4, 4) == 3);
    CHECK(second.claim(2, 2) == 1);
  }
  CHECK(first.claim(2, 2) == 2);
}
