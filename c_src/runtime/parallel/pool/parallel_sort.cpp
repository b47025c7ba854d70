#include "runtime/parallel/pool/parallel_sort.hpp"

#include <bit>

namespace pelemay::runtime {
namespace {

using Bucket = ParallelSort::Bucket;

// A bucket of this size fits the cache, and is sorted within a turn.
constexpr size_t kLargestBucket = size_t{12} << 10;

struct SortTask : Task {
  explicit SortTask(const Bucket& bucket)
      : entries(bucket.entries.begin(), bucket.entries.end()), start(bucket.start) {}

  bool advance(const Turn&) noexcept override {
    sort_ranks(entries, {spare.get(), entries.size()}, [](int64_t) {});
    return true;
  }

  std::vector<Ranked> entries;
  std::unique_ptr<Ranked[]> spare = std::make_unique_for_overwrite<Ranked[]>(entries.size());
  size_t start;
};

// `split` orders a bucket by its highest digit that varies, and adds the parts to `buckets`. Small
// neighbours stay together. If no digit varies, the bucket is in order, and goes into `sorted`.
void split(Bucket whole, std::vector<Bucket>& buckets, Ranked* sorted, const Pacer& pacer) {
  const int top = std::bit_width(differing_bits(whole.entries, pacer));
  const auto copy = [&](size_t at) { sorted[whole.start + at] = whole.entries[at]; };
  if (top == 0) return for_each_index(whole.entries.size(), 1, pacer, copy);

  const int bits = std::min(top, kLongestDigit);
  DigitEnds ends;
  count_sort(whole.entries, whole.spare, top - bits, bits, ends, pacer);
  for (size_t digit = 0, from = 0, last = (size_t{1} << bits) - 1; digit <= last; ++digit) {
    const size_t count = ends[digit] - from;
    if (count == 0 || (digit < last && ends[digit + 1] - from <= kLargestBucket)) continue;
    buckets.push_back(
        {whole.spare.subspan(from, count), whole.entries.subspan(from, count), whole.start + from});
    from += count;
  }
}

}  // namespace

void ParallelSort::run(std::span<Ranked> entries, std::span<Ranked> spare, const Pacer& pacer,
                       const std::function<bool()>& wait) {
  buckets = {{entries, spare, 0}};
  const auto make = [&]() -> std::unique_ptr<SortTask> {
    while (!buckets.empty()) {
      const Bucket bucket = buckets.back();
      buckets.pop_back();
      if (bucket.entries.size() <= kLargestBucket)
        return pacer(2 * std::ssize(bucket.entries)), std::make_unique<SortTask>(bucket);
      split(bucket, buckets, entries.data(), pacer);
    }
    return nullptr;
  };
  while (const SortTask* task = tasks.next_result(make, wait)) {
    std::ranges::copy(task->entries, entries.data() + task->start);
    pacer(2 * std::ssize(task->entries));
  }
}

}  // namespace pelemay::runtime
