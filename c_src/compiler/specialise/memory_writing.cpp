// This file builds the code that writes terms on the heap, by term_layout.h.
#include "compiler/specialise/memory.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

Value Memory::allocate(Value words) {
  ++allocations;
  return out_.apply(Op::Allocate, {words});
}

Value Memory::new_words(const Values& words) {
  const Value address = allocate(out_.word(std::ssize(words)));
  for (size_t i = 0; i < words.size(); ++i) out_.effect(Op::Store, {address, words[i]}, i);
  return address;
}

Value Memory::new_boxed(const Values& words) {
  return ref_of(out_.with(Op::Add, new_words(words), PELEMAY_BOXED_TAG));
}

Value Memory::empty_list() { return out_.constant(Type::Ref, PELEMAY_NIL); }
Value Memory::new_cell(Value head, Value tail) { return new_words({head, tail}); }
Value Memory::list_at(Value address) {
  return ref_of(out_.with(Op::Add, address, PELEMAY_CELL_TAG));
}

// Range analysis often folds the test away.
Value Memory::stored_integer(Value integer) {
  constexpr Wide kSmalls = power_of_two(63 - PELEMAY_SMALL_SHIFT);
  const auto bits_from = [&](int lowest) { return out_.with(Op::Shr, integer, lowest); };
  const auto half = [&](Value value) {
    return out_.to_word(out_.with(Op::And, value, UINT32_MAX));
  };
  const auto small = [&] {
    const Value shifted = out_.with(Op::Shl, out_.to_word(integer), PELEMAY_SMALL_SHIFT);
    return ref_of(out_.with(Op::Or, shifted, PELEMAY_SMALL_TAG));
  };
  const auto big = [&] {
    const Values parts = {out_.to_word(bits_from(64)), half(bits_from(32)), half(integer)};
    return call_for_term(pelemay_big, parts).first;
  };
  return out_.choose_value(out_.between(out_.whole(-kSmalls), integer, out_.whole(kSmalls - 1)),
                           small, big);
}

Value Memory::stored(const Typed& value) {
  std::vector<std::pair<Value, Lazy<Value>>> arms;
  const auto when = [&](KindSet kinds, const Lazy<Value>& arm) {
    if ((value.kinds & kinds).size() > 0) arms.emplace_back(out_.is(kinds, value), arm);
  };
  when({Kind::Term}, out_.payload(Kind::Term, value));
  when({Kind::Float}, [&] {
    return new_boxed({out_.word(PELEMAY_FLOAT_HEADER), out_.payload(Kind::Float, value)});
  });
  when({Kind::Integer}, [&] { return stored_integer(out_.integer_of(value)); });
  when(kAtoms, [&] { return ref_of(atom_bits(value)); });
  for (const Aggregate& each : value.aggregates)
    arms.emplace_back(each.test, [&] { return materialise(each); });

  const std::function<Value(size_t)> from = [&](size_t index) {
    if (index + 1 >= arms.size()) return arms.empty() ? empty_list() : arms[index].second();
    return out_.choose_value(arms[index].first, arms[index].second,
                             [&] { return from(index + 1); });
  };
  return from(0);
}

// A small map is copied with its tuple of keys shared, as the VM does.
Value Memory::new_record(const Aggregate& record) {
  const std::vector<int>& keys = record.layout.keys;
  const Typed base = out_.term(stored(record.fields[0]));
  const auto key = [&](size_t index) { return out_.only(Kind::Atom, out_.word(keys[index])); };
  Values values;
  for (size_t i = 0; i < keys.size(); ++i) values.push_back(stored(record.fields[i + 1]));
  std::vector<KeyCache> caches;
  Value all_hit = out_.truth(true);
  for (size_t i = 0; i < keys.size(); ++i)
    all_hit = out_.both(all_hit, caches.emplace_back(probe_key(base, key(i))).hits);

  const auto copied = [&] {
    const Value words = out_.with(Op::Add, small_map_size(base), PELEMAY_SMALL_MAP_VALUES);
    const Value address = allocate(words);
    out_.effect(Op::CopyWords, {address, boxed_address(base), words});
    for (size_t i = 0; i < keys.size(); ++i) {
      out_.effect(Op::Store, {indexed(address, caches[i].index, 3), values[i]},
                  PELEMAY_SMALL_MAP_VALUES);
    }
    return ref_of(out_.with(Op::Add, address, PELEMAY_BOXED_TAG));
  };
  return out_.choose_value(all_hit, copied, [&] {
    Value map = out_.payload(Kind::Term, base);
    for (size_t i = 0; i < keys.size(); ++i) {
      refill(caches[i], base, key(i));
      map = call_for_term(pelemay_update_map, {map, atom_bits(key(i)), values[i]}).first;
    }
    return map;
  });
}

Value Memory::materialise(const Aggregate& aggregate) {
  const auto& [layout, test, fields] = aggregate;
  const auto made_by = [this](PelemayRuntimeCall maker, Values operands) {
    return call_for_term(maker, std::move(operands)).first;
  };
  Values parts;
  const auto store_fields = [&] {
    for (const Typed& field : aggregate.fields) parts.push_back(stored(field));
  };
  switch (layout.tag) {
    case Tag::Bits:
    case Tag::Packed: return materialise_bits(aggregate);
    case Tag::Record: return new_record(aggregate);
    case Tag::Map:
      return made_by(pelemay_map_term,
                     {out_.payload(Kind::Term, fields[0]), out_.payload(Kind::Atom, fields[1])});
    case Tag::Window: return store_fields(), made_by(pelemay_take, parts);
    case Tag::Range: return store_fields(), made_by(pelemay_new_range, parts);
    case Tag::Tuple:
      // The VM has just one empty tuple.
      if (fields.empty()) return made_by(pelemay_list_to_tuple, {empty_list()});
      parts.push_back(out_.word(fields.size() << PELEMAY_SIZE_SHIFT | PELEMAY_TUPLE_SUBTAG));
      return store_fields(), new_boxed(parts);
    // Lowering lets no array's cursor or writer escape, so this code never runs.
    default: return out_.bail_out(BailoutReason::OddArray), empty_list();
  }
}

}  // namespace pelemay
