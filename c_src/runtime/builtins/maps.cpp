// These are the builtins for maps. A map is a term, a record of changes to a term, or a table that
// may add to a term.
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

constexpr Cell kNotFound = {PELEMAY_NOT_FOUND, 0};

// The VM takes several times as long over a large map.
bool is_large(const Table& table) { return table.entries().size() > kLargestSmallMap; }

// A record's changes are the keys and values that follow its map.
std::span<Cell> changes_of(Cell record) {
  return {cells_of(record) + 1, static_cast<size_t>(count_of(record) - 1)};
}

// `find_in_term` also takes handles.
Cell find_in_term(Execution& execution, Cell map, Cell key) {
  const Term sought = small_term(execution, execution.loosen(key));
  const Term whole = execution.loosen(map).word;
  if (execution.facts.inline_terms) {
    const std::span<const Term> keys =
        InlineTerms::keys_of_small_map(whole, execution.facts.small_map_header);
    const auto same_word = std::ranges::find(keys, sought);
    if (same_word != keys.end())
      return term_cell(InlineTerms::values_of_small_map(whole)[same_word - keys.begin()]);
  }
  execution.count(costs::kFindInTerm);
  auto found = execution.lookups.recall(whole, sought);
  if (Term value = 0; !found) {
    const bool has_key = counted(execution, sought, [&] {
                           return enif_get_map_value(execution.env, whole, sought, &value);
                         }) != 0;
    found = execution.lookups.note(whole, sought, has_key ? value : 0);
  }
  return *found != 0 ? term_cell(*found) : kNotFound;
}

Cell as_table(Execution& execution, Cell map) {
  if (is_object(map, PELEMAY_TABLE)) return map;
  if (is_object(map, PELEMAY_RECORD)) {
    Cell table = Table::create(execution, cells_of(map)[0]);
    const std::span<Cell> changes = changes_of(map);
    for (size_t i = 0; i < changes.size(); i += 2)
      table = builtins::put(execution, table, changes[i], changes[i + 1]);
    return table;
  }
  size_t size = 0;
  if (map.tag != PELEMAY_TERM || enif_get_map_size(execution.env, map.word, &size) == 0)
    execution.bail_out(BailoutReason::Raises);
  return Table::create(execution, size == 0 ? Cell{} : execution.keep(map));
}

// A visitor is the Elixir function that walks a map, and it takes one of these parts of each entry.
enum class Part : uint8_t { Both, Key, Value };

Part part_for(Cell visitor) {
  const std::string_view name = ir::kMapVisitors.at(visitor.word);
  return name == ":maps.keys" ? Part::Key : name == ":maps.values" ? Part::Value : Part::Both;
}

// The key, the value and the result are kept cells.
Cell part_of_entry(Execution& execution, Part part, Cell key, Cell value) {
  if (part != Part::Both) return part == Part::Key ? key : value;
  const std::span<Cell> fields = new_run(execution, 2);
  fields[0] = key;
  fields[1] = value;
  return object_cell(fields.data(), PELEMAY_TUPLE);
}

// Every function walks a small map in the order in which the VM stores it.
Cell list_small_map(Execution& execution, Term map, int64_t size, Part part) {
  const std::span<Cell> parts = new_run(execution, size);
  all_entries(execution.env, map, [&, next = parts.data()](Term key, Term value) mutable {
    *next++ = part_of_entry(execution, part, execution.keep(term_cell(key)),
                            execution.keep(term_cell(value)));
    return true;
  });
  execution.work(costs::kMapListing + costs::kListedEntry * size);
  return list_of(parts);
}

// The order of a large map depends on the function that walks it, and on the release.
Cell list_map(Execution& execution, Term map, Cell visitor) {
  const int64_t size = as_integer(builtins::map_size(execution, term_cell(map)));
  if (std::cmp_less_equal(size, kLargestSmallMap))
    return list_small_map(execution, map, size, part_for(visitor));
  const Term name = make_text(execution.env, ir::kMapVisitors.at(visitor.word));
  const Term parts = execution.upcall(
      enif_make_tuple3(execution.env, enif_make_atom(execution.env, "entries"), map, name));
  if (enif_is_list(execution.env, parts) == 0) execution.bail_out(BailoutReason::MapOrder);
  return term_cell(parts);
}

// Only the keys become terms. The VM puts them in order, each with its index in the table.
Cell list_table(Execution& execution, const Table& table, Cell visitor) {
  const std::span<const Table::Entry> entries = table.entries();
  const Part part = part_for(visitor);
  const Cell in_order = list_map(execution, map_of_indices(execution, table), visitor);
  if (part == Part::Key) return in_order;
  const std::span<Cell> parts = gather(execution, in_order);
  for (Cell& each : parts) {
    const Cell number = part == Part::Value
                            ? each
                            : builtins::field(execution, execution.loosen(each), integer_cell(1));
    const uint64_t index = unbox(execution, number).word;
    if (index >= entries.size()) execution.bail_out(BailoutReason::MapOrder);
    each = part_of_entry(execution, part, entries[index].key, entries[index].value);
    execution.work(costs::kListedEntry);
  }
  return list_of(parts);
}

// A struct's protocol decides what its elements are.
void bail_out_on_struct(Execution& execution, Cell map) {
  static const Term kStruct = enif_make_atom(execution.env, "__struct__");
  static const Term kRange = enif_make_atom(execution.env, "Elixir.Range");
  const Cell name = builtins::find(execution, map, term_cell(kStruct));
  if (name.tag == PELEMAY_NOT_FOUND) return;
  const bool is_range = name.tag == PELEMAY_TERM && name.word == kRange;
  execution.bail_out(is_range ? BailoutReason::OddRange : BailoutReason::OddSource);
}

}  // namespace

namespace builtins {

Cell new_map(Execution& execution) { return Table::create(execution, {}); }

Cell find(Execution& execution, Cell map, Cell key) {
  if (is_object(map, PELEMAY_TABLE)) {
    Table& table = Table::of(execution, map);
    const Table::Entry* entry = table.find(execution, unbox(execution, key)).entry;
    execution.count(is_large(table) ? costs::kFindInLargeTable : costs::kFindInTable);
    if (entry != nullptr) return execution.loosen(entry->value);
    return table.base() ? find_in_term(execution, *table.base(), key) : kNotFound;
  }
  if (is_object(map, PELEMAY_RECORD)) {
    const std::span<const Cell> changes = changes_of(map);
    for (size_t i = 0; i < changes.size() && key.tag == PELEMAY_TERM; i += 2) {
      if (changes[i].word == key.word) return execution.loosen(changes[i + 1]);
    }
    return find_in_term(execution, cells_of(map)[0], key);
  }
  return map.tag == PELEMAY_TERM ? find_in_term(execution, map, key) : kNotFound;
}

// `put` also takes handles for the key and the value.
Cell put(Execution& execution, Cell map, Cell key, Cell value) {
  // A number needs no handle, and a key that is there already needs none either.
  key = unbox(execution, key);
  value = execution.keep(value);
  if (!is_object(map, PELEMAY_TABLE)) {
    key = execution.keep(key);
    map = as_table(execution, map);
  }
  Table& table = Table::of(execution, map);
  const auto [entry, hash] = table.find(execution, execution.loosen(key));
  if (entry != nullptr) {
    entry->value = value;
  } else {
    const bool is_in_base =
        table.base() && find_in_term(execution, *table.base(), key).tag != PELEMAY_NOT_FOUND;
    table.add(execution, {execution.keep(key), value, hash}, is_in_base);
  }
  execution.work(is_large(table) ? costs::kPutInLargeTable : costs::kPutInTable);
  return table.next_version(execution);
}

Cell map_size(Execution& execution, Cell map) {
  size_t size = 0;
  if (is_object(map, PELEMAY_TABLE)) {
    const Table& table = Table::of(execution, map);
    const int64_t in_base = table.base() ? as_integer(map_size(execution, *table.base())) : 0;
    return integer_cell(in_base + static_cast<int64_t>(table.keys_beyond_base()));
  }
  const Cell term = execution.loosen(is_object(map, PELEMAY_RECORD) ? cells_of(map)[0] : map);
  if (term.tag != PELEMAY_TERM || enif_get_map_size(execution.env, term.word, &size) == 0)
    execution.bail_out(BailoutReason::Raises);
  return integer_cell(static_cast<int64_t>(size));
}

Cell flatten_record(Execution& execution, Cell record) {
  Cell under = cells_of(record)[0];
  const std::span<const Cell> changes = changes_of(record);
  if (is_object(under, PELEMAY_TABLE)) {
    for (size_t i = 0; i < changes.size(); i += 2)
      under = put(execution, under, changes[i], changes[i + 1]);
    return under;
  }

  const std::span<const Cell> older = changes_of(under);
  Cell* const merged = new_run(execution, 1 + std::ssize(changes) + std::ssize(older)).data();
  merged[0] = cells_of(under)[0];
  Cell* end = std::ranges::copy(changes, merged + 1).out;
  for (size_t i = 0; i < older.size(); i += 2) {
    bool replaced = false;
    for (size_t k = 0; k < changes.size(); k += 2) replaced |= changes[k].word == older[i].word;
    if (!replaced) end = std::ranges::copy(older.subspan(i, 2), end).out;
  }
  merged[-1] = header_cell(end - merged);
  return object_cell(merged, PELEMAY_RECORD);
}

Cell count_key(Execution& execution, Cell map, Cell key) {
  Table& table = Table::of(execution, map);
  key = unbox(execution, key);
  if (const auto [entry, hash] = table.find(execution, key); entry != nullptr) {
    ++entry->value.word;
  } else {
    table.add(execution, {execution.keep(key), integer_cell(1), hash}, false);
  }
  execution.work(costs::kCountKey);
  return map;
}

// Until `end_groups`, a key's value is three plain words: its list's first, free and last cells.
Cell add_to_group(Execution& execution, Cell map, Cell key, Cell member) {
  Table& table = Table::of(execution, map);
  key = unbox(execution, key);
  member = execution.keep(member);
  auto [entry, hash] = table.find(execution, key);
  if (entry == nullptr) {
    Cell* const list = execution.arena.allocate(2);
    list[0] = list[1] = begin_list(execution);
    table.add(execution, {execution.keep(key), integer_cell(std::bit_cast<int64_t>(list)), hash},
              false);
    entry = &table.entries().back();
  }
  Cell& ends = std::bit_cast<Cell*>(entry->value.word)[1];
  if (static_cast<uint64_t>(ends.tag) == ends.word)
    ends = grow_list(execution, {PELEMAY_INTEGER, ends.word});
  *std::bit_cast<Cell*>(ends.tag) = member;
  ends.tag += sizeof(Cell);
  execution.work(costs::kAddToGroup);
  return map;
}

Cell end_groups(Execution& execution, Cell map) {
  for (Table::Entry& entry : Table::of(execution, map).entries()) {
    const auto* const list = std::bit_cast<const Cell*>(entry.value.word);
    entry.value =
        end_list(execution, integer_cell(list[0].tag), integer_cell(list[1].tag), kEmptyList);
    execution.work(costs::kEndGroup);
  }
  return map;
}

Cell enumerate(Execution& execution, Cell value, Cell visitor) {
  if (value.tag == PELEMAY_TERM && is_array_on_device(execution.env, value.word))
    value.word = execution.upcall(make_tagged(execution.env, "to_host", value.word));
  if (const auto array = open_array(execution, value, builtins::open_bits)) return *array;
  if (is_object(value, PELEMAY_TABLE) && !Table::of(execution, value).base()) {
    bail_out_on_struct(execution, value);
    return list_table(execution, Table::of(execution, value), visitor);
  }

  if (value.tag == PELEMAY_OBJECT && (value.word & PELEMAY_RECORD) == 0)
    execution.bail_out(BailoutReason::OddSource);
  const Term term = any_term(execution, value);
  if (enif_is_map(execution.env, term) == 0) execution.bail_out(BailoutReason::OddSource);
  const auto range = read_range_struct(execution.env, term);
  if (!range) {
    bail_out_on_struct(execution, term_cell(term));
    return list_map(execution, term, visitor);
  }

  const std::span<Cell> fields = new_run(execution, 3);
  std::ranges::transform(std::array{range->first, range->last, range->step}, fields.begin(),
                         integer_cell);
  return object_cell(fields.data(), PELEMAY_TUPLE);
}

}  // namespace builtins
}  // namespace pelemay::runtime
