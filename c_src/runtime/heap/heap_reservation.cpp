#include "runtime/heap/heap_reservation.hpp"

#include "erts/heap.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/builtins/table.hpp"
#include "runtime/call/requests.hpp"

namespace pelemay::runtime {
namespace {

// A record of three cells becomes a whole map.
constexpr int64_t kMostWordsACell = 8;
constexpr int64_t kSamples = 8;

class SizeEstimator {
 public:
  explicit SizeEstimator(Execution& execution) : execution_(execution) {}

  double words(Cell value) {
    constexpr int kMostObjects = 256;
    if (value.tag == PELEMAY_FLOAT) return kWordsOfAFloat;
    if (value.tag == PELEMAY_INTEGER) return InlineTerms::is_small(as_integer(value)) ? 0 : 2;
    if (value.tag != PELEMAY_OBJECT || is_object(value, PELEMAY_EMPTY) || objects_ > kMostObjects)
      return 0;

    ++objects_;
    switch (value.word & PELEMAY_OBJECT_TAG_MASK) {
      case PELEMAY_LIST: return of_list(value, length_of(value));
      case PELEMAY_TUPLE: return 1 + of_cells(cells_of(value), count_of(value), 1);
      case PELEMAY_RECORD: return of_record(value);
      case PELEMAY_TABLE: return of_table(Table::of(execution_, value).entries());
      case PELEMAY_BITS: return 10;
      default: return 3;
    }
  }

  // A list's first elements stand for all of them.
  double of_list(Cell list, int64_t length) {
    return sampled(length, kSamples / 2, [&](int64_t) {
      const Uncons cell = uncons(execution_, list);
      list = cell.rest;
      return kWordsOfACell + words(cell.first);
    });
  }

 private:
  template <typename Words>
  static double sampled(int64_t count, int64_t samples, const Words& words_at) {
    samples = std::min(count, samples);
    double total = 0;
    for (int64_t i = 0; i < samples; ++i) total += words_at(i * count / samples);
    return samples == 0 ? 0 : total * static_cast<double>(count) / static_cast<double>(samples);
  }

  double of_cells(const Cell* first, int64_t count, double each) {
    return sampled(count, kSamples, [&](int64_t i) { return each + words(first[i]); });
  }

  // `length_of` counts only the part of the list that is an object.
  int64_t length_of(Cell list) {
    int64_t count = 0;
    while (is_object(list, PELEMAY_LIST)) {
      const int64_t run = skip_run(list);
      count += run;
      execution_.work({run / 2 + 5});
    }
    return count;
  }

  // Each change makes a copy of the map.
  double of_record(Cell record) {
    constexpr int64_t kMostCopied = 32;
    const Cell* const cells = cells_of(record);
    const int64_t changes = count_of(record) / 2;
    const int64_t keys = as_integer(builtins::map_size(execution_, cells[0]));
    auto total = static_cast<double>(changes * (3 + std::min(keys, kMostCopied)));
    for (int64_t i = 1; i <= changes; ++i) total += words(cells[2 * i]);
    return total;
  }

  double of_table(std::span<const Table::Entry> entries) {
    return 4 + sampled(std::ssize(entries), kSamples, [&](int64_t i) {
             return 4 + words(entries[i].key) + words(entries[i].value);
           });
  }

  Execution& execution_;
  int objects_ = 0;
};

// Parts that are shared would count many times over, so the call's memory bounds it too.
int64_t footprint_of(Execution& execution, Cell value, std::optional<int64_t> length) {
  const int64_t most = kMostWordsACell * execution.arena.cells_in_use();
  if (most < kWorthReserving) return 0;
  SizeEstimator estimator(execution);
  const double words = length ? estimator.of_list(value, *length) : estimator.words(value);
  return static_cast<int64_t>(std::min(words, static_cast<double>(most)));
}

}  // namespace

// With no space on the heap, a suspension in the middle of building would have the VM copy the
// parts so far.
void reserve_heap_for(Execution& execution, Cell result, std::optional<int64_t> length) {
  constexpr int64_t kLongToBuild = int64_t{64} << 10;
  // A heap that cannot be allocated ends the VM, so an estimate must not ask for a vast one.
  constexpr int64_t kMostToGuess = int64_t{64} << 20;
  const int64_t words = footprint_of(execution, result, length);
  if (words < kWorthReserving) return;

  const auto space = [&] {
    return heap_space_for(execution.env, words, execution.facts.inline_terms);
  };
  if (words < kMostToGuess && space() == HeapSpace::Lacking)
    execution.upcall(heap_reservation_request(execution.env, words));
  if (words < kLongToBuild) return;
  if (space() != HeapSpace::Enough) return execution.move_to_dirty_scheduler();
  execution.count({0, costs::kCollectedWord * words});
}

}  // namespace pelemay::runtime
