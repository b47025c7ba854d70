// These are the builtins for maps. The VM makes a map's first few updates, since most maps get no
// more. One that does becomes a table, and its state counts the updates until then.
#include <algorithm>
#include <utility>

#include "compiler/ir/runtime_calls.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/builtins/table.hpp"
#include "runtime/builtins/term_cost.hpp"
#include "runtime/call/devices.hpp"
#include "runtime/terms/conversions.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {
namespace {

constexpr auto kPlain = static_cast<Word>(PELEMAY_PLAIN_MAP);

bool is_table(Word state) { return static_cast<int64_t>(state) >= 0; }

// The VM takes several times as long over a large map.
bool is_large(const Table& table) { return std::cmp_greater(table.count(), kLargestSmallMap); }

size_t size_of_map(Execution& execution, Term map) {
  size_t size = 0;
  if (enif_get_map_size(execution.env, map, &size) == 0) execution.bail_out(BailoutReason::Raises);
  return size;
}

// A map that these updates alone could have made is taken into the table, and any other is its
// base. So few entries do not make the table grow, and so nothing suspends.
Term as_table(Execution& execution, Term map) {
  constexpr size_t kMostTaken = -PELEMAY_PLAIN_MAP;
  if (size_of_map(execution, map) > kMostTaken) return Table::create(execution, map);
  Table table(execution, Table::create(execution, kNil), 0);
  const Term* value = InlineTerms::values_of_small_map(map).data();
  for (const Term key : InlineTerms::keys_of_small_map(map, execution.small_map_header))
    table.add(key, *value++, hash_of(execution, key), false);
  return table.changed().first;
}

// Where the two zeros are one key, Elixir's functions differ in which they keep. Hashing the key
// bails out on -0.0.
Term put_by_the_vm(Execution& execution, Term map, Term key, Term value) {
  if (!execution.facts.zeros_are_distinct) hash_of(execution, key);
  return put_in_map(execution, map, key, value);
}

// `with_table` runs `change` on the table of a map that is new or a table already.
template <typename Change>
Pair with_table(Execution& execution, Term holder, Word state, const Change& change) {
  Table table(execution, is_table(state) ? holder : Table::create(execution, kNil),
              is_table(state) ? static_cast<int64_t>(state) : 0);
  change(table);
  return table.changed();
}

constexpr int64_t kSideBySide = 16;

// The cells of different groups are mixed, so each misses the cache. Walking several groups side by
// side waits for those misses all at once.
void fetch_groups(Execution& execution, const Table& table, int64_t first) {
  constexpr int kMostSteps = 512;
  std::array<Term, kSideBySide> lists;
  for (int64_t i = 0; i < kSideBySide; ++i)
    lists[i] = first + i < table.count() ? table.value(first + i) : kNil;
  for (int step = 0; step < kMostSteps && std::ranges::any_of(lists, InlineTerms::is_cell);
       ++step) {
    for (Term& list : lists) list = InlineTerms::is_cell(list) ? InlineTerms::tail(list) : list;
    execution.count({kSideBySide});
  }
}

// Every function walks a small map in the order in which the VM stores it. A visitor is the Elixir
// function that walks it.
Term list_small_map(Execution& execution, Term map, std::string_view visitor) {
  std::array<std::array<Term, 2>, kLargestSmallMap> entries;
  int64_t size = 0;
  all_entries(execution.env, map,
              [&](Term key, Term value) { return entries[size++] = {key, value}, true; });
  execution.count(costs::kMapListing + costs::kListedEntry * size);
  const bool lists_keys = visitor == ":maps.keys";
  const bool lists_one = lists_keys || visitor == ":maps.values";
  return new_list(execution.env, size, kNil, [&](int64_t i) {
    if (lists_one) return entries[i][lists_keys ? 0 : 1];
    return new_tuple(execution.env, 2, [&](int64_t part) { return entries[i][part]; });
  });
}

// The order of a large map depends on the function that walks it, and on the release.
Term list_map(Execution& execution, Term map, std::string_view visitor) {
  if (size_of_map(execution, map) <= kLargestSmallMap)
    return list_small_map(execution, map, visitor);
  ErlNifEnv* const env = execution.env;
  const Term parts = execution.upcall(
      enif_make_tuple3(env, enif_make_atom(env, "entries"), map, make_text(env, visitor)));
  if (enif_is_list(execution.env, parts) == 0) execution.bail_out(BailoutReason::MapOrder);
  return parts;
}

// A struct's protocol decides what its elements are.
void bail_out_on_struct(Execution& execution, Term map) {
  static const Term kStruct = enif_make_atom(execution.env, "__struct__");
  static const Term kRange = enif_make_atom(execution.env, "Elixir.Range");
  const Term name = find_in_map(execution, map, kStruct);
  if (name != 0)
    execution.bail_out(name == kRange ? BailoutReason::OddRange : BailoutReason::OddSource);
}

}  // namespace

Term find_in_map(Execution& execution, Term map, Term key) {
  const std::span<const Term> keys =
      InlineTerms::keys_of_small_map(map, execution.small_map_header);
  const auto same_word = std::ranges::find(keys, key);
  if (same_word != keys.end())
    return InlineTerms::values_of_small_map(map)[same_word - keys.begin()];
  if (!keys.empty() && InlineTerms::is_immediate(key)) return 0;

  execution.count(costs::kFindInTerm);
  if (const auto known = execution.lookups.recall(map, key)) return *known;
  Term value = 0;
  counted(execution, key, [&] { return enif_get_map_value(execution.env, map, key, &value); });
  if (!execution.heap.may_be_taken_back(map) && !execution.heap.may_be_taken_back(key))
    execution.lookups.note(map, key, value);
  return value;
}

Term put_in_map(Execution& execution, Term map, Term key, Term value) {
  const auto put = [&] { return enif_make_map_put(execution.env, map, key, value, &map); };
  if (counted(execution, key, put) == 0) execution.bail_out(BailoutReason::Raises);
  execution.count(costs::kPutInMap);
  return map;
}

namespace builtins {

// Threads share the word, so it is written only when that will help.
Pair key_place(Execution& execution, Term term, Term atom, Word address) {
  execution.count(costs::kKeySearch);
  const std::span<const Term> keys =
      InlineTerms::keys_of_small_map(term, execution.small_map_header);
  if (const auto found = std::ranges::find(keys, atom); found != keys.end())
    std::atomic_ref(*std::bit_cast<int64_t*>(address))
        .store(found - keys.begin(), std::memory_order_relaxed);
  return {};
}

Pair update_map(Execution& execution, Term map, Term key, Term value) {
  return put_in_map(execution, map, key, value);
}

Pair new_map(Execution& execution) { return {enif_make_new_map(execution.env), kPlain}; }

Pair find(Execution& execution, Term holder, Word state, Term key) {
  if (!is_table(state)) return find_in_map(execution, holder, key);
  Table table(execution, holder, static_cast<int64_t>(state));
  const int64_t index = table.find(key).index;
  execution.count(is_large(table) ? costs::kFindInLargeTable : costs::kFindInTable);
  if (index >= 0) return table.value(index);
  return table.base() != kNil ? find_in_map(execution, table.base(), key) : 0;
}

Pair put(Execution& execution, Term holder, Word state, Term key, Term value) {
  if (static_cast<int64_t>(state) < -1)
    return {put_by_the_vm(execution, holder, key, value), state + 1};
  if (!is_table(state)) {
    holder = as_table(execution, holder);
    state = Table::version_of(holder);
  }
  Table table(execution, holder, static_cast<int64_t>(state));
  // A map that is stored as it grows is left to the VM for long enough to repay the next table.
  if (table.has_been_a_map()) {
    const Root kept_key(execution, key);
    const Root kept_value(execution, value);
    const Term map = table.as_map();
    return {put_by_the_vm(execution, map, kept_key, kept_value), 4 * (kPlain - table.count())};
  }

  const auto [index, hash] = table.find(key);
  execution.count(is_large(table) ? costs::kPutInLargeTable : costs::kPutInTable);
  if (index >= 0) {
    table.set_value(index, value);
  } else {
    const Term base = table.base();
    table.add(key, value, hash, base != kNil && find_in_map(execution, base, key) != 0);
  }
  return table.changed();
}

Pair map_size(Execution& execution, Term holder, Word state) {
  if (!is_table(state)) return size_of_map(execution, holder);
  const Table table(execution, holder, static_cast<int64_t>(state));
  return table.keys_beyond_base() +
         (table.base() != kNil ? size_of_map(execution, table.base()) : 0);
}

Pair map_term(Execution& execution, Term holder, Word state) {
  return is_table(state) ? Table(execution, holder, static_cast<int64_t>(state)).as_map() : holder;
}

Pair count_key(Execution& execution, Term holder, Word state, Term key) {
  execution.count(costs::kCountKey);
  return with_table(execution, holder, state, [&](Table& table) {
    const auto [index, hash] = table.find(key);
    if (index < 0) return table.add(key, InlineTerms::small(1), hash, false);
    table.set_value(index, InlineTerms::small(InlineTerms::value_of(table.value(index)) + 1));
  });
}

// Until `end_groups`, each key's members are in reverse order.
Pair add_to_group(Execution& execution, Term holder, Word state, Term key, Term member) {
  execution.count(costs::kAddToGroup);
  return with_table(execution, holder, state, [&](Table& table) {
    const auto [index, hash] = table.find(key);
    const Term members = new_cell(execution.env, member, index < 0 ? kNil : table.value(index));
    if (index < 0) return table.add(key, members, hash, false);
    table.set_value(index, members);
  });
}

Pair end_groups(Execution& execution, Term holder, Word state) {
  if (!is_table(state)) return {holder, state};
  return with_table(execution, holder, state, [&](Table& table) {
    for (int64_t i = 0; i < table.count(); ++i) {
      if (i % kSideBySide == 0) fetch_groups(execution, table, i);
      table.set_value(i, reverse(execution, table.value(i), kNil).first);
      execution.work(costs::kEndGroup);
    }
  });
}

Pair enumerate(Execution& execution, Term value, Word visitor) {
  if (is_array_on_device(execution.env, value))
    value = execution.upcall(make_tagged(execution.env, "to_host", value));
  if (enif_is_map(execution.env, value) == 0) execution.bail_out(BailoutReason::OddSource);
  if (const auto array = open_array(execution, value, view_of)) return opened(execution, *array);
  if (const auto range = read_range_struct(execution.env, value)) {
    std::ranges::copy(std::array{range->first, range->last, range->step}, execution.results);
    return {kNil, PELEMAY_RANGE};
  }
  bail_out_on_struct(execution, value);
  return {list_map(execution, value, ir::kMapVisitors.at(visitor)), PELEMAY_LIST};
}

}  // namespace builtins
}  // namespace pelemay::runtime
