// The `sort` builtin is stable, and suspends as it goes.
#include <algorithm>
#include <cmath>

#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

// An entry's rank rises with its key, if every key is a number.
using Entry = Ranked;

class Sorter {
 public:
  Sorter(Execution& execution, int flags)
      : execution_(execution), flags_(flags), stride_((flags & PELEMAY_KEYED) != 0 ? 2 : 1) {}

  Term sort(Term list) {
    const size_t count = gather(execution_, list, terms_) / stride_;
    execution_.reserve(kWordsOfACell * static_cast<int64_t>(count));
    const std::span<Entry> all =
        execution_.scratch.take<Entry>(2 * count + count * stride_ / 2 + 1);
    entries_ = all.first(count);
    spare_ = all.subspan(count, count);
    flatten({reinterpret_cast<Term*>(all.data() + 2 * count), count * stride_});
    execution_.count(costs::kSort);
    if ((flags_ & PELEMAY_KEYED) != 0) check_ends();
    const bool ranked = rank();
    if (ranked) {
      sort_by_rank();
    } else {
      merge_sort();
    }
    if ((flags_ & PELEMAY_UNSTABLE) != 0) check_ties(ranked);
    const Term sorted = elements_in_order();
    execution_.scratch.shrink();
    return sorted;
  }

 private:
  // A plain copy of the terms is quicker to read, and is good until the next collection.
  void flatten(std::span<Term> copy) {
    flat_at_ = execution_.collections;
    for_each_index(copy.size(), 2, pacer_, [&](size_t i) { copy[i] = TermArray::at(terms_, i); });
    flat_ = copy.data();
  }

  [[nodiscard]] Term term(size_t index) const {
    return flat_at_ == execution_.collections ? flat_[index] : TermArray::at(terms_, index);
  }
  [[nodiscard]] Term key(size_t index) const { return term(index * stride_); }
  [[nodiscard]] Term element(size_t index) const { return term(index * stride_ + stride_ - 1); }
  [[nodiscard]] bool descends() const { return (flags_ & PELEMAY_DESCENDING) != 0; }

  // `rank` returns whether every key is a number, and one word can stand for each.
  bool rank() {
    constexpr int64_t kExactInFloats = int64_t{1} << 53;
    constexpr uint64_t kSign = uint64_t{1} << 63;
    bool numbers = true;
    bool floats = false;
    bool wide = false;
    for_each_index(entries_.size(), 3, pacer_, [&](size_t i) {
      const Term number = key(i);
      int64_t word = 0;
      const bool is_float = InlineTerms::get_float_bits(nullptr, number, word);
      numbers &= is_float || InlineTerms::get_integer(nullptr, number, word) ||
                 PortableTerms::get_integer(execution_.env, number, word);
      floats |= is_float;
      wide |= !is_float && (word > kExactInFloats || word < -kExactInFloats);
      entries_[i] = {static_cast<uint64_t>(word), i};
      spare_[i].rank = is_float ? 1 : 0;
    });
    if (!numbers || (floats && wide)) return false;

    execution_.work(costs::kMergeStep * std::ssize(entries_) * std::bit_width(entries_.size()));
    const uint64_t flip = descends() ? ~uint64_t{0} : 0;
    for_each_index(entries_.size(), 1, pacer_, [&](size_t i) {
      uint64_t bits = entries_[i].rank;
      if (floats) {
        const double real = spare_[i].rank != 0 ? std::bit_cast<double>(bits)
                                                : static_cast<double>(static_cast<int64_t>(bits));
        bits = std::bit_cast<uint64_t>(real + 0.0);  // Adding zero makes the two zeros one.
        if ((bits & kSign) != 0) bits ^= ~kSign;
      }
      entries_[i].rank = bits ^ kSign ^ flip;
    });
    return true;
  }

  void sort_by_rank() {
    constexpr size_t kWorthSharing = size_t{32} << 10;
    ParallelState* const parallel = execution_.parallel.get();
    if (parallel == nullptr || entries_.size() < kWorthSharing)
      return sort_ranks(entries_, spare_, pacer_);
    parallel->sort.reset(new ParallelSort{TaskGroup(parallel->threads)});
    parallel->sort->run(entries_, spare_, pacer_, waiter(execution_, parallel->sort->tasks));
    parallel->sort.reset();
    parallel->was_used = true;
  }

  void merge_sort() {
    const auto before = [this](const Entry& a, const Entry& b) { return order(a, b) < 0; };
    for (size_t run = 1; run < entries_.size(); run *= 2) {
      for (size_t from = 0; from < entries_.size(); from += 2 * run) {
        const auto at = [&](size_t i) { return entries_.data() + std::min(i, entries_.size()); };
        std::merge(at(from), at(from + run), at(from + run), at(from + 2 * run),
                   spare_.data() + from, before);
      }
      std::swap(entries_, spare_);
    }
  }

  int order(const Entry& a, const Entry& b) {
    execution_.work(costs::kSortComparison);
    const int rising = order_of(execution_, key(a.index), key(b.index));
    return descends() ? -rising : rising;
  }

  // The VM's keysort may reorder a run of equal pairs that it starts on, if it has over three in
  // all. Elixir gives it a list from either end.
  void check_ends() {
    constexpr size_t kAlwaysStable = 3;
    if (entries_.size() <= kAlwaysStable) return;
    for (const size_t end : {size_t{0}, entries_.size() - 1}) {
      for (size_t steps = 1; steps < entries_.size(); ++steps) {
        const size_t other = end == 0 ? steps : end - steps;
        if (order_of(execution_, key(end), key(other)) != 0 ||
            order_of(execution_, element(end), element(other)) != 0)
          break;
        if (!are_interchangeable(execution_, element(end), element(other)))
          execution_.bail_out(BailoutReason::SortTie);
        execution_.work(costs::kTieCheck);
      }
    }
  }

  // Equal elements that cannot be told apart have only one order.
  void check_ties(bool ranked) {
    for_each_index(entries_.size(), 2, pacer_, [&](size_t i) {
      if (i == 0) return;
      const Entry& a = entries_[i - 1];
      const Entry& b = entries_[i];
      if (ranked ? a.rank != b.rank : order(a, b) != 0) return;
      if (!are_interchangeable(execution_, element(a.index), element(b.index)))
        execution_.bail_out(BailoutReason::SortTie);
      execution_.work();
    });
  }

  Term elements_in_order() {
    const auto piece = [this](int64_t first, int64_t count, Term tail) {
      return new_list(execution_.env, count, tail,
                      [&](int64_t i) { return element(entries_[first + i].index); });
    };
    return build_list(execution_, std::ssize(entries_), costs::kSortedElement, piece);
  }

  Execution& execution_;
  const Pacer pacer_ = [this](int64_t nanoseconds) { execution_.work({nanoseconds}); };
  int flags_;
  Root terms_{execution_, kNil};  // a term array
  const Term* flat_ = nullptr;
  int64_t flat_at_ = 0;
  size_t stride_;
  std::span<Entry> entries_;
  std::span<Entry> spare_;
};

}  // namespace

Pair builtins::sort(Execution& execution, Term list, Term flags) {
  return Sorter(execution, static_cast<int>(InlineTerms::value_of(flags))).sort(list);
}

}  // namespace pelemay::runtime
