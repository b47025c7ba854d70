// The result builder makes terms of a program's values. Terms that are made and not yet used wait
// on `Execution::held`.
#include <algorithm>
#include <functional>

#include "runtime/blocks/block_runner.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/builtins/table.hpp"
#include "runtime/builtins/term_cost.hpp"
#include "runtime/heap/heap_reservation.hpp"
#include "support/wide.hpp"

namespace pelemay::runtime {
namespace {

class TermMaker {
 public:
  // In the Result, what two values share, their terms share too. An object remembers its term by a
  // handle, which is safe only once nothing will be released or changed.
  enum class Purpose : uint8_t { Result, Large, Small };

  TermMaker(Execution& execution, Purpose purpose)
      : execution_(execution), held_(execution.held), purpose_(purpose) {}

  Term make(Cell value) {
    if (value.tag != PELEMAY_OBJECT) return make_leaf(value);
    const Term flat = make_flat(value);
    return flat != 0 ? flat : make_object(value);
  }

  Term make_map(std::span<const Table::Entry> entries,
                const std::function<Cell(size_t)>& value_at) {
    // The VM cannot suspend while it makes a map, so an upcall makes a larger one.
    constexpr size_t kLargestAtOnce = 512;
    if (entries.size() > kLargestAtOnce) return map_by_upcall(entries, value_at);
    const size_t start = held_.size();
    for (const Table::Entry& entry : entries) hold(entry.key);
    if (!are_cheap(std::span(held_).subspan(start))) {
      held_.resize(start);
      return map_by_upcall(entries, value_at);
    }
    for (size_t i = 0; i < entries.size(); ++i) hold(value_at(i));
    work(70 * std::ssize(entries));
    Term map = 0;
    Term* const keys = held_.data() + start;
    if (enif_make_map_from_arrays(execution_.env, keys, keys + entries.size(), entries.size(),
                                  &map) == 0)
      execution_.bail_out(BailoutReason::MapRefused);
    held_.resize(start);
    return map;
  }

 private:
  // The VM hashes or compares all the keys of a map in one call.
  bool are_cheap(std::span<const Term> keys) {
    constexpr int64_t kCostliest = 100'000;
    int64_t total = 0;
    for (const Term key : keys) {
      const auto cost = cost_of(execution_, key, Use::Reading, kCostliest - total);
      if (!cost) return false;
      total += *cost;
    }
    execution_.count({total, total});
    return true;
  }

  [[gnu::always_inline]] Term make_leaf(Cell value) {
    if (value.tag == PELEMAY_FLOAT) return make_float(value);
    if (value.tag == PELEMAY_TERM) return value.word;
    if (value.tag == PELEMAY_HANDLE) return execution_.handles.at(value.word);
    return make_integer(execution_.env, execution_.facts.inline_terms, as_integer(value));
  }

  // Most tuples and records hold no objects, and so are made with no suspension and nothing held.
  // `make_flat` returns 0 for anything else. They are too many to each have a handle, and small
  // enough to be made again after a suspension. So a header holds the term itself, under the number
  // of suspensions so far.
  [[gnu::always_inline]] Term make_flat(Cell object) {
    constexpr size_t kMostCells = 17;
    const bool is_tuple = is_object(object, PELEMAY_TUPLE);
    if (!is_tuple && !is_object(object, PELEMAY_RECORD)) return 0;
    Cell* const cells = cells_of(object);
    const auto count = static_cast<size_t>(count_of(object));
    const uint64_t age = execution_.suspends() - first_suspensions_ + 1;
    const bool shares = purpose_ == Purpose::Result && age >> (64 - kAddressBits) == 0;
    if (shares && cells[-1].word >> kAddressBits == age)
      return cells[-1].word - (age << kAddressBits);
    if (count == 0 || count > kMostCells) return 0;
    for (size_t i = 0; i < count; ++i) {
      if (cells[i].tag == PELEMAY_OBJECT) return 0;
    }

    std::array<Term, kMostCells> terms;
    for (size_t i = 0; i < count; ++i) terms[i] = make_leaf(cells[i]);
    const Term term = is_tuple ? enif_make_tuple_from_array(execution_.env, terms.data(), count)
                               : updated({terms.data(), count});
    count_time(6 * static_cast<int64_t>(count + 1));
    if (shares && term >> kAddressBits == 0) cells[-1].word = age << kAddressBits | term;
    return term;
  }

  // `terms` has a map, and then keys with their values. An update keeps the map's tuple of keys.
  Term updated(std::span<const Term> terms) {
    Term map = terms[0];
    for (size_t i = 1; i < terms.size(); i += 2) {
      if (enif_make_map_update(execution_.env, map, terms[i], terms[i + 1], &map) == 0)
        execution_.bail_out(BailoutReason::MapRefused);
    }
    return map;
  }

  [[gnu::always_inline]] void hold(Cell value) {
    const Term term = value.tag == PELEMAY_OBJECT ? make(value) : make_leaf(value);
    held_.push_back(term);
  }

  Term pop() {
    const Term term = held_.back();
    held_.pop_back();
    return term;
  }

  // The program's fuel has the BEAM's time for building terms.
  void count_time(int64_t nanoseconds) {
    spent_ += nanoseconds;
    execution_.garbage_bytes += nanoseconds;
    execution_.count({nanoseconds});
  }

  // After `work`, any term that is not on `held_` is stale.
  void work(int64_t nanoseconds) {
    constexpr int64_t kLongestSmall = 200'000;
    count_time(nanoseconds);
    if (purpose_ != Purpose::Small) return execution_.work();
    if (spent_ > kLongestSmall) execution_.bail_out(BailoutReason::TooLarge);
  }

  // A constant, or the greatest so far, is often the same as the float before it.
  Term make_float(Cell value) {
    if (last_float_ == 0 || value.word != last_bits_ ||
        execution_.suspends() != last_suspensions_) {
      last_float_ = enif_make_double(execution_.env, as_float(value));
      last_bits_ = value.word;
      last_suspensions_ = execution_.suspends();
    }
    return last_float_;
  }

  static std::optional<uint64_t> known_handle(const Cell* first) {
    const bool known = (first[-1].tag & PELEMAY_HEADER) != 0 && first[-1].word != 0;
    return known ? std::optional(first[-1].word - 1) : std::nullopt;
  }

  void remember(Cell* first, Term term) {
    if (purpose_ == Purpose::Result && (first[-1].tag & PELEMAY_HEADER) != 0) {
      first[-1].word = execution_.handles.add(execution_.env, term) + 1;
    }
  }

  Term make_object(Cell object) {
    if (is_object(object, PELEMAY_EMPTY)) return execution_.facts.empty_list;
    if (is_object(object, PELEMAY_BIG) && cells_of(object)->tag == 0)
      return enif_make_uint64(execution_.env, cells_of(object)->word);
    if (is_object(object, PELEMAY_TABLE)) Table::of(execution_, object);
    Cell* const first = cells_of(object);
    if (const auto handle = known_handle(first)) return execution_.handles.at(*handle);
    if (++depth_ > kDeepestValue) execution_.bail_out(BailoutReason::TooDeep);
    work(35);

    Term term = 0;
    switch (object.word & PELEMAY_OBJECT_TAG_MASK) {
      case PELEMAY_LIST: term = make_list(first); break;
      case PELEMAY_TUPLE: term = make_tuple({first, static_cast<size_t>(count_of(object))}); break;
      case PELEMAY_RECORD:
        term = make_record({first, static_cast<size_t>(count_of(object))});
        break;
      case PELEMAY_TABLE: term = make_table(Table::of(execution_, object)); break;
      case PELEMAY_BITS: term = make_bits(bits_of(object)); break;
      default: term = make_big(*first);
    }
    if (!is_object(object, PELEMAY_LIST)) remember(first, term);
    --depth_;
    return term;
  }

  Term make_big(Cell halves) {
    const Wide value = Wide{halves.tag} * power_of_two(64) + halves.word;
    std::array<uint8_t, sizeof(Wide)> bytes{};
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<uint8_t>(magnitude(value) >> 8 * i);
    return make_big_integer(execution_.env, value < 0, bytes);
  }

  // As in the VM, a long part is a sub-binary, and a short one is a copy that keeps nothing alive.
  Term make_bits(const PelemayBits& bits) {
    auto& store = *static_cast<Store*>(bits.store);
    const int64_t size = bits.to - bits.from;
    const bool is_long = size > 8 * kLargestHeapBinary;
    if (purpose_ == Purpose::Result && is_long && !store.term) share(store, size);
    if (store.term && bits.from == store.begin && bits.to == store.end)
      return execution_.loosen(*store.term).word;

    const int64_t offset = bits.from - store.begin;
    const int64_t from = bits.from + store.moved_by;
    if (size % 8 != 0 && size <= kLongestDecoded) return decode_odd_bits(from, size);
    if (!store.term || !is_long || (offset % 8 != 0 && size <= kLongestDecoded))
      return part_of(copy_of(from, size), 0, size);
    const Term whole = execution_.loosen(*store.term).word;
    return part_of(
        enif_make_sub_binary(execution_.env, whole, offset / 8, (offset % 8 + size + 7) / 8),
        offset % 8, size);
  }

  // `share` makes one term of all that the program has written in a store, for its parts to share.
  void share(Store& store, int64_t part_size) {
    if (!store.buffer && (store.used < 0 || store.used - store.begin == part_size)) return;
    store.end = store.used < 0 ? store.limit : (store.used + 7) / 8 * 8;
    const int64_t size = store.end - store.begin;
    const Term whole = store.buffer
                           ? execution_.buffers.to_term(execution_.env, *store.buffer, size / 8)
                           : copy_of(store.begin, size);
    store.term = execution_.keep(term_cell(whole));
    if (ErlNifBinary binary;
        store.buffer && enif_inspect_binary(execution_.env, whole, &binary) != 0)
      store.moved_by = bit_address(binary.data) - store.begin;
  }

  Term copy_of(int64_t from, int64_t size) {
    constexpr int64_t kMostAtOnce = int64_t{8} << 20;
    if (size > kMostAtOnce) execution_.bail_out(BailoutReason::TooLarge);
    work(size / (from % 8 == 0 ? 32 : 2));
    Term copy = 0;
    move_bits(bit_address(enif_make_new_binary(execution_.env, (size + 7) / 8, &copy)), from, size);
    return copy;
  }

  // erl_nif makes a bitstring of an odd size only from the external term format.
  [[gnu::noinline]] Term decode_odd_bits(int64_t from, int64_t size) {
    constexpr uint8_t kVersion = 131;
    constexpr uint8_t kBitBinary = 77;
    constexpr size_t kHead = 7;
    work(40 + size / 4);
    const int64_t bytes = (size + 7) / 8;
    std::array<uint8_t, kHead + kLongestDecoded / 8> encoded = {kVersion, kBitBinary};
    encoded[4] = static_cast<uint8_t>(bytes >> 8);
    encoded[5] = static_cast<uint8_t>(bytes);
    encoded[6] = static_cast<uint8_t>(size % 8);
    move_bits(bit_address(&encoded[kHead]), from, size);
    Term term = 0;
    if (enif_binary_to_term(execution_.env, encoded.data(), kHead + bytes, &term, 0) == 0)
      execution_.bail_out(BailoutReason::OutOfMemory);
    return term;
  }

  // A sub-binary from erl_nif has only whole bytes.
  Term part_of(Term binary, int64_t offset, int64_t size) {
    if ((offset | size) % 8 == 0) return binary;
    return upcall("bits",
                  enif_make_tuple3(execution_.env, binary, enif_make_int64(execution_.env, offset),
                                   enif_make_int64(execution_.env, size)));
  }

  // `hold_small_integers` holds nothing, and returns false, unless all the cells are small
  // integers.
  bool hold_small_integers(std::span<const Cell> cells) {
    constexpr size_t kWorthTrying = 16;
    if (!execution_.facts.inline_terms || cells.size() < kWorthTrying ||
        cells[0].tag != PELEMAY_INTEGER)
      return false;
    std::array<Term, kBetweenPolls> words;
    int64_t tags = PELEMAY_INTEGER;
    for (size_t i = 0; i < cells.size(); ++i) {
      tags |= cells[i].tag;
      words[i] = cells[i].word;
    }
    const std::span<Term> terms = std::span(words).first(cells.size());
    const bool are_small = tags == PELEMAY_INTEGER && InlineTerms::make_all_small(terms);
    if (are_small) held_.insert(held_.end(), terms.begin(), terms.end());
    return are_small;
  }

  // `hold_floats` holds the floats that the cells start with, and returns how many.
  size_t hold_floats(std::span<const Cell> cells) {
    constexpr size_t kWorthTrying = 8;
    if (cells.size() < kWorthTrying || cells[0].tag != PELEMAY_FLOAT) return 0;
    const size_t start = held_.size();
    held_.resize(start + cells.size());
    Term* const terms = held_.data() + start;
    ErlNifEnv* const env = execution_.env;
    terms[0] = make_float(cells[0]);
    size_t count = 1;
    for (; count < cells.size() && cells[count].tag == PELEMAY_FLOAT; ++count) {
      terms[count] = cells[count].word == cells[count - 1].word
                         ? terms[count - 1]
                         : enif_make_double(env, as_float(cells[count]));
    }
    held_.resize(start + count);
    return count;
  }

  void hold_all(std::span<const Cell> cells) {
    for (size_t from = 0; from < cells.size(); from += kBetweenPolls) {
      const auto some = cells.subspan(from, std::min(kBetweenPolls, cells.size() - from));
      if (!hold_small_integers(some)) {
        for (const Cell& cell : some.subspan(hold_floats(some))) hold(cell);
      }
      work(5 * std::ssize(some));
    }
  }

  // All that is held is handed over at each suspension, so an upcall makes a very large tuple.
  Term make_tuple(std::span<const Cell> fields) {
    if (fields.size() > kMostHeld) {
      return upcall("tuple", make_list_of(fields));
    }
    const size_t start = held_.size();
    hold_all(fields);
    const Term tuple =
        enif_make_tuple_from_array(execution_.env, held_.data() + start, fields.size());
    held_.resize(start);
    return tuple;
  }

  Term make_record(std::span<const Cell> cells) {
    const size_t start = held_.size();
    hold_all(cells);
    work(8 * std::ssize(cells));
    const Term map = updated(std::span(held_).subspan(start));
    held_.resize(start);
    return map;
  }

  Term make_table(const Table& table) {
    const std::span<const Table::Entry> entries = table.entries();
    if (!table.base()) return make_map(entries, [entries](size_t i) { return entries[i].value; });
    hold(*table.base());
    for (const Table::Entry& entry : entries) {
      hold(entry.key);
      const Term value = make(entry.value);
      const Term key = pop();
      counted(execution_, key, [&] {
        return enif_make_map_put(execution_.env, held_.back(), key, value, &held_.back());
      });
      work(120);
    }
    return pop();
  }

  Term map_by_upcall(std::span<const Table::Entry> entries,
                     const std::function<Cell(size_t)>& value_at) {
    held_.push_back(execution_.facts.empty_list);
    for (size_t i = 0; i < entries.size(); ++i) {
      hold(entries[i].key);
      const Term value = make(value_at(i));
      const Term pair = enif_make_tuple2(execution_.env, pop(), value);
      held_.back() = enif_make_list_cell(execution_.env, pair, held_.back());
      work(90);
    }
    return upcall("map", pop());
  }

  Term upcall(const char* what, Term about) {
    if (purpose_ == Purpose::Small) execution_.bail_out(BailoutReason::TooLarge);
    return execution_.upcall(
        enif_make_tuple2(execution_.env, enif_make_atom(execution_.env, what), about));
  }

  Term make_list_of(std::span<const Cell> cells) {
    held_.push_back(execution_.facts.empty_list);
    for (size_t i = cells.size(); i-- > 0;) {
      const Term element = make(cells[i]);
      held_.back() = enif_make_list_cell(execution_.env, element, held_.back());
      work(15);
    }
    return pop();
  }

  // A list is built from its end, so its runs are found first. Each is cells side by side.
  Term make_list(Cell* first) {
    auto& runs = execution_.runs;
    const size_t bottom = runs.size();
    Cell rest = object_cell(first, PELEMAY_LIST);
    int64_t length = 0;
    while (is_object(rest, PELEMAY_LIST) && !known_handle(cells_of(rest))) {
      Cell* const start = cells_of(rest);
      const int64_t count = skip_run(rest);
      runs.push_back({start, count});
      length += count;
      work(count / 4 + 30);
    }

    if (purpose_ == Purpose::Result && depth_ == 1)
      reserve_heap_for(execution_, object_cell(first, PELEMAY_LIST), length);
    hold(rest);
    while (runs.size() > bottom) prepend_runs(bottom);
    return pop();
  }

  // One call makes a list several times faster than a call for each cell, but it takes no tail.
  void prepend_runs(size_t bottom) {
    auto& runs = execution_.runs;
    const bool at_once = held_.back() == execution_.facts.empty_list;
    const size_t top = runs.size();
    size_t from = top - 1;
    for (int64_t count = runs[from].count;
         at_once && from > bottom && (runs[from].first[-1].tag & PELEMAY_HEADER) == 0; --from) {
      count += runs[from - 1].count;
      if (count > static_cast<int64_t>(kMostHeld)) break;
    }

    const size_t start = held_.size();
    for (size_t i = from; i < top; ++i)
      hold_all({runs[i].first, static_cast<size_t>(runs[i].count)});
    Term& list = held_[start - 1];
    if (at_once)
      list = enif_make_list_from_array(execution_.env, held_.data() + start, held_.size() - start);
    for (size_t i = held_.size(); !at_once && i-- > start;)
      list = enif_make_list_cell(execution_.env, held_[i], list);
    remember(runs[from].first, list);
    held_.resize(start);
    runs.resize(from);
  }

  static constexpr int64_t kLongestDecoded = int64_t{8} * 256;
  static constexpr size_t kBetweenPolls = 512;
  static constexpr size_t kMostHeld = size_t{160} << 10;

  Execution& execution_;
  std::vector<Term>& held_;
  Purpose purpose_;
  uint64_t first_suspensions_ = execution_.suspends();
  int depth_ = 0;
  int64_t spent_ = 0;
  Term last_float_ = 0;
  uint64_t last_bits_ = 0;
  uint64_t last_suspensions_ = 0;
};

}  // namespace

Term small_term(Execution& execution, Cell value) {
  execution.garbage_bytes +=
      value.tag == PELEMAY_FLOAT || (value.tag == PELEMAY_INTEGER && !is_narrow(as_integer(value)))
          ? 16
          : 0;
  return value.tag == PELEMAY_TERM ? value.word
                                   : TermMaker(execution, TermMaker::Purpose::Small).make(value);
}

Term any_term(Execution& execution, Cell value) {
  return TermMaker(execution, TermMaker::Purpose::Large).make(value);
}

Term map_of_indices(Execution& execution, const Table& table) {
  const auto index_of = [](size_t index) { return integer_cell(static_cast<int64_t>(index)); };
  return TermMaker(execution, TermMaker::Purpose::Large).make_map(table.entries(), index_of);
}

Cell builtins::finish(Execution& execution, Cell value) {
  execution.stopwatch->enter(Phase::Building);
  execution.is_building = true;
  // A list does this once it has counted its elements.
  if (value.tag == PELEMAY_OBJECT && !is_object(value, PELEMAY_LIST))
    reserve_heap_for(execution, value);
  execution.result = TermMaker(execution, TermMaker::Purpose::Result).make(value);
  return {};
}

}  // namespace pelemay::runtime
