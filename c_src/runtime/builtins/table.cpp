#include "runtime/builtins/table.hpp"

#include <new>

#include "runtime/builtins/term_cost.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::runtime {
namespace {

constexpr int64_t kSmall = 1024;
constexpr int64_t kFirstCapacity = 32;
constexpr int64_t kBetweenPolls = 4096;

// A collision is a mispredicted branch, which a small table can afford the memory to avoid.
int64_t slots_for(int64_t capacity) { return capacity * (capacity <= kSmall ? 8 : 2); }

}  // namespace

Term Table::new_holder(Execution& execution, Header header, Term base, Term terms) {
  const int64_t slots = slots_for(header.capacity);
  header.slot_mask = slots - 1;
  uint8_t* bytes = nullptr;
  const Term binary = execution.new_binary(
      sizeof(Header) + header.capacity * (2 * sizeof(Term) + sizeof(uint32_t)) +
          slots * sizeof(uint32_t),
      bytes);
  new (bytes) Header(header);
  const std::array fields = {binary, InlineTerms::small(std::bit_cast<int64_t>(bytes)), base,
                             terms};
  return new_tuple(execution.env, kFields, [&](int64_t i) { return fields[i]; });
}

Term Table::create(Execution& execution, Term base) {
  const Header first{.capacity = kFirstCapacity, .name = execution.lookups.new_name()};
  const Term holder = new_holder(execution, first, base, kNil);
  std::fill_n(header_of(holder)->slots(), slots_for(kFirstCapacity), 0);
  return holder;
}

void Table::Header::index(int64_t entry) {
  uint64_t slot = hashes()[entry];
  while (slots()[slot & slot_mask] != 0) ++slot;
  slots()[slot & slot_mask] = static_cast<uint32_t>(entry + 1);
}

// An immediate is written too, so that the term before it can be collected.
void Table::set_in_terms(int64_t index, Term term) {
  Term terms = InlineTerms::fields(holder_)[kTerms];
  *TermArray::slot(execution_.env, execution_.collections, terms, index) = term;
  execution_.heap.pin();
  if (terms == InlineTerms::fields(holder_)[kTerms]) return;
  Term* const copy = new_copy(execution_.env, holder_, 1 + kFields);
  copy[1 + kTerms] = terms;
  holder_ = boxed_at(copy);
}

int64_t Table::search(Term key, uint64_t hash) {
  size_t collisions = 0;
  for (uint64_t slot = hash;; ++slot) {
    const int64_t index = int64_t{header_->slots()[slot & header_->slot_mask]} - 1;
    if (index < 0) return index;
    if (header_->hashes()[index] != static_cast<uint32_t>(hash)) continue;
    if (are_same(execution_, this->key(index), key)) {
      if (!execution_.heap.may_be_taken_back(key))
        execution_.lookups.note(header_->name, key, index);
      return index;
    }
    // All functions and native records have one hash, so many of them would take quadratic time.
    if (++collisions > kLargestSmallMap) execution_.bail_out(BailoutReason::KeyCollisions);
  }
}

void Table::add(Term key, Term value, uint64_t hash, bool is_in_base) {
  execution_.count(costs::kNewEntry);
  const int64_t index = header_->count++;
  std::fill_n(header_->words() + 2 * index, 2, kNil);
  set_word(2 * index, key);
  set_value(index, value);
  header_->hashes()[index] = static_cast<uint32_t>(hash);
  header_->index(index);
  header_->beyond_base += is_in_base ? 0 : 1;
  if (header_->count == header_->capacity) grow();
}

// The old binary is left with a version that no state has.
void Table::grow() {
  const Root old_holder(execution_, holder_);
  Header& old = *header_;
  Header larger = old;
  larger.capacity *= old.capacity < kSmall ? 4 : 2;
  if (larger.capacity > INT32_MAX) throw std::bad_alloc();
  holder_ = new_holder(execution_, larger, base(), InlineTerms::fields(holder_)[kTerms]);
  header_ = header_of(holder_);
  old.version = -1;

  for (int64_t from = 0; from <= header_->slot_mask; from += kBetweenPolls) {
    const int64_t some = std::min(kBetweenPolls, header_->slot_mask + 1 - from);
    std::fill_n(header_->slots() + from, some, 0);
    execution_.work(costs::kCopiedUnit * some);
  }
  for (int64_t entry = 0; entry < old.count; ++entry) {
    std::copy_n(old.words() + 2 * entry, 2, header_->words() + 2 * entry);
    header_->hashes()[entry] = old.hashes()[entry];
    header_->index(entry);
    execution_.work(costs::kMovedEntry);
  }
}

// A table that is stored many times must be one term, as the map would be.
Term Table::as_map() {
  const std::pair name = {header_->name, header_->version};
  const size_t place = header_->name / 4 % execution_.tables_of_maps.size();
  if (execution_.tables_of_maps[place] != name) {
    const Term map = make_map();
    execution_.lasting.maps[place] = map;
    execution_.tables_of_maps[place] = name;
    execution_.heap.pin();
    header_->has_been_a_map = true;
  }
  return execution_.lasting.maps[place];
}

// The VM cannot suspend while it hashes or compares the keys of a map, so an upcall makes a larger
// one.
Term Table::make_map() {
  constexpr int64_t kLargestAtOnce = 512;
  ErlNifEnv* const env = execution_.env;
  if (base() != kNil) {
    Root map(execution_, base());
    for (int64_t i = 0; i < count(); ++i) {
      map = put_in_map(execution_, map, key(i), value(i));
      execution_.work(costs::kKeyOfNewMap);
    }
    return map;
  }

  int64_t time_left = 100'000;
  std::array<Term, kLargestAtOnce> keys;
  std::array<Term, kLargestAtOnce> values;
  int64_t cheap = 0;
  for (; count() <= kLargestAtOnce && cheap < count(); ++cheap) {
    const auto cost = cost_of(execution_, keys[cheap] = key(cheap), Use::Reading, time_left);
    if (!cost) break;
    time_left -= *cost;
    values[cheap] = value(cheap);
    execution_.count(costs::kKeyOfNewMap + costs::Cost{*cost, *cost});
  }
  if (Term map = 0; cheap == count()) {
    if (enif_make_map_from_arrays(env, keys.data(), values.data(), cheap, &map) == 0)
      execution_.bail_out(BailoutReason::MapRefused);
    return map;
  }

  const auto piece = [this](int64_t first, int64_t some, Term tail) {
    return new_list(execution_.env, some, tail, [&](int64_t i) {
      return new_tuple(execution_.env, 2,
                       [&](int64_t part) { return word(2 * (first + i) + part); });
    });
  };
  const Term pairs = build_list(execution_, count(), costs::kKeyOfNewMap, piece);
  return execution_.upcall(make_tagged(execution_.env, "map", pairs));
}

}  // namespace pelemay::runtime
