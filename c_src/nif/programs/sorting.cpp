// Stable sorts that pause as they go, and take their memory from the arena.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "nif/programs/services.hpp"

namespace pelemay::nif {
namespace {

constexpr size_t kBetweenPauses = 4096;

struct Entry {
  uint64_t rank;  // rises with the key, if every key is a number
  uint64_t index;
};

class Sorter {
 public:
  Sorter(Machine& machine, Cell list, int flags)
      : machine_(machine),
        flags_(flags),
        cells_(gather(machine, list)),
        stride_((flags & PELEMAY_KEYED) != 0 ? 2 : 1),
        entries_(new_entries()),
        spare_(new_entries()) {}

  Cell sort() {
    constexpr size_t kWorthCounting = 256;
    const bool ranked = rank();
    if (ranked && entries_.size() >= kWorthCounting) {
      radix_sort();
    } else if (ranked) {
      merge_sort([](const Entry& a, const Entry& b) { return a.rank < b.rank; });
    } else {
      merge_sort([this](const Entry& a, const Entry& b) { return order(a, b) < 0; });
    }
    if ((flags_ & PELEMAY_UNSTABLE) != 0) check_ties(ranked);
    return elements_in_order();
  }

 private:
  std::span<Entry> new_entries() {
    const size_t count = cells_.size() / stride_;
    return {machine_.arena.allocate_array<Entry>(count), count};
  }

  [[nodiscard]] Cell key(size_t index) const { return cells_[index * stride_]; }
  [[nodiscard]] Cell element(size_t index) const { return cells_[index * stride_ + stride_ - 1]; }
  [[nodiscard]] bool descends() const { return (flags_ & PELEMAY_DESCENDING) != 0; }

  template <typename Step>
  void for_each_place(int64_t nanoseconds, const Step& step) {
    for (size_t from = 0; from < entries_.size(); from += kBetweenPauses) {
      const size_t to = std::min(entries_.size(), from + kBetweenPauses);
      for (size_t place = from; place < to; ++place) step(place);
      machine_.work(nanoseconds * static_cast<int64_t>(to - from), 0);
    }
  }

  // Gives whether every key is a number, and one word can stand for each.
  bool rank() {
    constexpr int64_t kExactInFloats = int64_t{1} << 53;
    constexpr uint64_t kSign = uint64_t{1} << 63;
    bool numbers = true;
    bool floats = false;
    bool wide = false;
    for_each_place(3, [&](size_t place) {
      const Cell number = service::open(machine_, key(place));
      numbers &= number.tag <= PELEMAY_FLOAT;
      floats |= number.tag == PELEMAY_FLOAT;
      wide |= number.tag == PELEMAY_INTEGER &&
              (as_integer(number) > kExactInFloats || as_integer(number) < -kExactInFloats);
      entries_[place] = {number.word, place};
      spare_[place].rank = number.tag;
    });
    // The BEAM merges, at about this much for each comparison.
    machine_.work(0, 12 * std::ssize(entries_) * std::bit_width(entries_.size()));
    if (!numbers || (floats && wide)) return false;

    const uint64_t flip = descends() ? ~uint64_t{0} : 0;
    for_each_place(1, [&](size_t place) {
      const Cell number = {static_cast<int64_t>(spare_[place].rank), entries_[place].rank};
      uint64_t bits = number.word;
      if (floats) {
        // Adding zero makes the two zeros one.
        bits = std::bit_cast<uint64_t>((number.tag == PELEMAY_FLOAT
                                            ? as_float(number)
                                            : static_cast<double>(as_integer(number))) +
                                       0.0);
        if ((bits & kSign) != 0) bits ^= ~kSign;
      }
      entries_[place].rank = bits ^ kSign ^ flip;
    });
    return true;
  }

  // From the lowest digit, over the bits in which ranks differ.
  void radix_sort() {
    constexpr int kDigitBits = 11;
    constexpr uint64_t kDigits = uint64_t{1} << kDigitBits;
    uint64_t differing = 0;
    for_each_place(1, [&](size_t place) { differing |= entries_[place].rank ^ entries_[0].rank; });

    while (differing != 0) {
      const int shift = std::countr_zero(differing);
      differing &= ~((kDigits - 1) << shift);
      const auto digit = [&](size_t place) {
        return entries_[place].rank >> shift & (kDigits - 1);
      };
      std::array<uint32_t, kDigits> starts{};
      for_each_place(1, [&](size_t place) { ++starts[digit(place)]; });
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
      for_each_place(4, [&](size_t place) { spare_[starts[digit(place)]++] = entries_[place]; });
      std::swap(entries_, spare_);
    }
  }

  template <typename Before>
  void merge_sort(const Before& before) {
    for (size_t run = 1; run < entries_.size(); run *= 2) {
      for (size_t from = 0; from < entries_.size(); from += 2 * run) {
        const auto at = [&](size_t place) {
          return entries_.data() + std::min(place, entries_.size());
        };
        std::merge(at(from), at(from + run), at(from + run), at(from + 2 * run),
                   spare_.data() + from, before);
      }
      std::swap(entries_, spare_);
    }
  }

  int order(const Entry& a, const Entry& b) {
    machine_.work(12, 5);
    const int rising = order_of(machine_, key(a.index), key(b.index));
    return descends() ? -rising : rising;
  }

  // Equal elements that cannot be told apart have only one order.
  void check_ties(bool ranked) {
    for_each_place(2, [&](size_t place) {
      if (place == 0) return;
      const Entry& a = entries_[place - 1];
      const Entry& b = entries_[place];
      if (ranked ? a.rank != b.rank : order(a, b) != 0) return;
      if (!are_interchangeable(machine_, element(a.index), element(b.index))) machine_.give_up();
    });
  }

  Cell elements_in_order() {
    const std::span<Cell> sorted = new_run(machine_, std::ssize(entries_));
    for_each_place(4, [&](size_t place) { sorted[place] = element(entries_[place].index); });
    return list_of(sorted);
  }

  Machine& machine_;
  int flags_;
  std::span<Cell> cells_;
  size_t stride_;
  std::span<Entry> entries_;
  std::span<Entry> spare_;
};

}  // namespace

Cell service::sort(Machine& machine, Cell list, Cell flags) {
  return Sorter(machine, list, static_cast<int>(as_integer(open(machine, flags)))).sort();
}

}  // namespace pelemay::nif
