#include <catch2/catch.hpp>
#include <future>
#include <optional>
#include <random>
#include <thread>

#include "runtime/parallel/pool/load.hpp"
#include "runtime/parallel/pool/parallel_sort.hpp"
#include "runtime/parallel/pool/task_queue.hpp"

using namespace pelemay;
using namespace std::chrono_literals;

namespace {

// Takes so many turns, or goes on for ever.
struct Errand : Task {
  Errand(int own_number, int64_t own_turns, std::shared_ptr<int> alive = nullptr)
      : number(own_number), turns(own_turns), token(std::move(alive)) {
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

void await_oldest(TaskGroup& task_group) {
  while (task_group.ended() == nullptr) {
    if (task_group.help()) continue;
    const auto woken = std::make_shared<std::promise<void>>();
    if (task_group.tasks()->wake_caller_by([woken] { woken->set_value(); }))
      woken->get_future().wait();
  }
}

bool keeps_order(int threads, int tasks) {
  TaskGroup task_group(threads);
  bool in_order = true;
  for (int added = 0, taken = 0; taken < tasks; ++taken) {
    for (; added < tasks && task_group.has_room(); ++added)
      task_group.add(std::make_unique<Errand>(added, 1 + added % 3));
    await_oldest(task_group);
    in_order &= static_cast<Errand&>(*task_group.take_ended()).number == taken;
  }
  return in_order && task_group.is_empty();
}

bool eventually(const std::function<bool()>& holds) {
  for (int tries = 0; tries < 10'000 && !holds(); ++tries) std::this_thread::sleep_for(1ms);
  return holds();
}

}  // namespace

TEST_CASE("many callers each get their pieces back in order", "[parallel]") {
  std::vector<std::future<bool>> callers;
  for (const int threads : {1, 2, 2, 3, 8, 8})
    callers.push_back(std::async(std::launch::async, keeps_order, threads, 3000));
  for (auto& caller : callers) CHECK(caller.get());
}

TEST_CASE("workers serve a team although others never end, and drop those when cancelled",
          "[parallel]") {
  const auto alive = std::make_shared<int>();
  std::optional<TaskGroup> endless(8);
  while (endless->has_room()) endless->add(std::make_unique<Errand>(0, -1, alive));

  TaskGroup task_group(2);
  for (int number = 0; number < 2; ++number) task_group.add(std::make_unique<Errand>(number, 1));
  REQUIRE(eventually([&] { return task_group.ended() != nullptr; }));
  CHECK(static_cast<Errand*>(task_group.ended())->thread != std::this_thread::get_id());

  endless.reset();
  CHECK(eventually([&] { return alive.use_count() == 1; }));
}

TEST_CASE("a caller that sleeps is woken when its oldest piece ends", "[parallel]") {
  struct Gated : Task {
    std::atomic<bool> started = false;
    std::atomic<bool> open = false;
    bool advance(const Turn&) noexcept override {
      started = true;
      while (!open) std::this_thread::yield();
      return true;
    }
  };
  TaskGroup task_group(2);
  auto owned = std::make_unique<Gated>();
  Gated& gated = *owned;
  task_group.add(std::move(owned));
  task_group.add(std::make_unique<Errand>(1, 1));
  REQUIRE(eventually([&] { return gated.started.load(); }));

  const auto woken = std::make_shared<std::atomic<int>>();
  REQUIRE(task_group.tasks()->wake_caller_by([woken] { ++*woken; }));
  gated.open = true;
  CHECK(eventually([&] { return *woken == 1; }));
  CHECK_FALSE(task_group.tasks()->wake_caller_by([] {}));
}

TEST_CASE("a team sorts as a stable sort does, however the ranks are spread", "[parallel]") {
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

    TaskGroup task_group(3);
    sort_in_task_group(
        task_group, entries, spare, [](int64_t) {}, [&] { await_oldest(task_group); });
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
