#include "runtime/parallel/pool/parallel_sort.hpp"

#include <bit>
#include <vector>

namespace pelemay {
namespace {

// It fits the cache, and is sorted within a turn.
constexpr size_t kLargestShare = size_t{12} << 10;

struct Share : Task {
  Share(std::span<const Ranked> own, size_t start)
      : entries(own.begin(), own.end()),
        spare(std::make_unique_for_overwrite<Ranked[]>(own.size())),
        place(start) {}

  bool advance(const Turn&) noexcept override {
    sort_ranks(entries, {spare.get(), entries.size()}, [](int64_t) {});
    return true;
  }

  std::vector<Ranked> entries;
  std::unique_ptr<Ranked[]> spare;
  size_t place;
};

// The pacer may never return, so this owns nothing when it calls that.
struct Dealer {
  void deal(std::span<Ranked> from, std::span<Ranked> to, size_t place) const {
    if (from.size() <= kLargestShare) return give(from, place);
    const int top = std::bit_width(differing_bits(from, pacer));
    if (top == 0)
      return for_each_place(from.size(), 1, pacer,
                            [&](size_t at) { sorted[place + at] = from[at]; });

    const int bits = std::min(top, kLongestDigit);
    DigitEnds ends;
    count_sort(from, to, top - bits, bits, ends, pacer);
    size_t start = 0;
    for (size_t digit = 0, last = (size_t{1} << bits) - 1; digit <= last; ++digit) {
      if (digit < last && ends[digit + 1] - start <= kLargestShare) continue;
      const size_t count = ends[digit] - start;
      deal(to.subspan(start, count), from.subspan(start, count), place + start);
      start += count;
    }
  }

  void give(std::span<const Ranked> entries, size_t place) const {
    if (entries.empty()) return;
    if (!task_group.has_room()) take_back();
    task_group.add(std::make_unique<Share>(entries, place));
    pacer(2 * std::ssize(entries));
  }

  void take_back() const {
    await_oldest();
    const auto& share = static_cast<const Share&>(*task_group.ended());
    const int64_t count = std::ssize(share.entries);
    std::ranges::copy(share.entries, sorted.data() + share.place);
    task_group.take_ended();
    pacer(2 * count);
  }

  TaskGroup& task_group;
  std::span<Ranked> sorted;
  const Pacer& pacer;
  const std::function<void()>& await_oldest;
};

}  // namespace

void sort_in_task_group(TaskGroup& task_group, std::span<Ranked> entries, std::span<Ranked> spare,
                        const Pacer& pacer, const std::function<void()>& await_oldest) {
  const Dealer dealer{task_group, entries, pacer, await_oldest};
  dealer.deal(entries, spare, 0);
  while (!task_group.is_empty()) dealer.take_back();
}

}  // namespace pelemay
