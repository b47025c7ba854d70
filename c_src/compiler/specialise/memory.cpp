// This file builds the accesses to cells and objects, as program_abi.h lays them out.
#include "compiler/specialise/memory.hpp"

#include <cstddef>

#include "compiler/ir/runtime_calls.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

constexpr int kLastInPage = (1 << PELEMAY_PAGE_SHIFT) - 1;

Memory::Memory(TypedBuilder& out, const Signature& signature)
    : out_(out), portable_(signature.source == Source::PortableTerms), profile_(signature.profile) {
  out.materialise = [this](const Aggregate& aggregate) { return materialise(aggregate); };
}

void Memory::note(Value paths) {
  const Value notes = context(offsetof(PelemayContext, profile));
  const uint32_t origin = out_.location().origin;
  out_.effect(Op::Store, {notes, out_.apply(Op::Or, {load(notes, origin), paths})}, origin);
}

Lazy<Typed> Memory::on_path(Path which, const Lazy<Typed>& arm) {
  return [=, this] {
    if (profile_.empty()) note(out_.word(1 << static_cast<int>(which)));
    return has_path(which) ? arm() : out_.bail_out(BailoutReason::ProfileMiss);
  };
}

// If the profile has more than a few types, a runtime call reads each element.
Typed Memory::array_path(Value type, const std::function<Typed(std::vector<int>)>& then) {
  constexpr int kFirst = static_cast<int>(Path::Array);
  constexpr int kMostTypes = 3;
  static_assert(kFirst + PELEMAY_ELEMENT_TYPES <= 32);
  if (profile_.empty()) note(out_.apply(Op::Shl, {out_.word(1 << kFirst), type}));
  if (profile_.empty() || std::popcount(profile_.at(out_.location().origin) >> kFirst) > kMostTypes)
    return then({});

  const std::function<Typed(int)> from = [&](int each) {
    if (each == PELEMAY_ELEMENT_TYPES) return out_.bail_out(BailoutReason::ProfileMiss);
    const auto rest = [&] { return from(each + 1); };
    if (!has_path(static_cast<Path>(kFirst + each))) return rest();
    return out_.choose(out_.equals(type, each), [&] { return then({each}); }, rest);
  };
  return from(0);
}

Typed Memory::wide_integer(const Cell& halves) {
  return out_.integer(out_.make(Op::FromHalves, Type::Int, {halves.tag, halves.word}));
}

Memory::Cell Memory::call(PelemayRuntimeCall runtime_call, const std::vector<Cell>& operands) {
  allocations += kRuntimeCalls[runtime_call].allocates ? 1 : 0;
  Values words;
  for (const Cell& cell : operands) words.insert(words.end(), {cell.tag, cell.word});
  const auto [tag, result] = out_.call(runtime_call, words);
  return {tag, result};
}

Memory::Cell Memory::call_on_words(PelemayRuntimeCall runtime_call, const Values& words) {
  std::vector<Cell> cells;
  for (const Value word : words) cells.push_back(plain(word));
  return call(runtime_call, cells);
}

Memory::Cell Memory::choose(Value test, const Lazy<Cell>& then, const Lazy<Cell>& otherwise) {
  const auto words = [](const Cell& cell) { return Values{cell.tag, cell.word}; };
  const Values chosen =
      out_.branch(test, [&] { return words(then()); }, [&] { return words(otherwise()); });
  return {chosen[0], chosen[1]};
}

// Range analysis folds the test away, except in a kernel with 128-bit integers.
Memory::Cell Memory::integer_cell(Value integer) {
  const auto bits_from = [&](int lowest) { return out_.with(Op::Shr, integer, lowest); };
  const auto half = [&](Value value) {
    return out_.to_word(out_.with(Op::And, value, UINT32_MAX));
  };
  const auto big = [&] {
    return call_on_words(pelemay_big,
                         {out_.to_word(bits_from(64)), half(bits_from(32)), half(integer)});
  };
  const Value fits = out_.between(out_.whole(INT64_MIN), integer, out_.whole(INT64_MAX));
  return choose(fits, [&] { return plain(out_.to_word(integer)); }, big);
}

Memory::Cell Memory::to_cell(const Typed& value, const std::function<Cell(Value)>& of_bits) {
  std::vector<std::pair<Value, Lazy<Cell>>> arms;
  const auto when = [&](KindSet kinds, const Lazy<Cell>& arm) {
    if ((value.kinds & kinds).size() > 0) arms.emplace_back(out_.is(kinds, value), arm);
  };
  when({Kind::Term}, [&] { return of_bits(bits_of(value)); });
  when({Kind::Float}, [&] {
    return Cell{out_.word(PELEMAY_FLOAT), out_.bits_of_float(out_.payload(Kind::Float, value))};
  });
  when({Kind::Integer}, [&] { return integer_cell(out_.integer_of(value)); });
  when(kAtoms, [&] { return of_term(atom_bits(value)); });
  when({Kind::Object}, of_object(out_.payload(Kind::Object, value)));
  for (const Aggregate& each : value.aggregates)
    arms.emplace_back(each.test, [&] { return of_object(materialise(each)); });

  const std::function<Cell(size_t)> from = [&](size_t index) {
    if (index + 1 >= arms.size()) return arms.empty() ? plain(out_.word(0)) : arms[index].second();
    return choose(arms[index].first, arms[index].second, [&] { return from(index + 1); });
  };
  return from(0);
}

Memory::Cell Memory::loose(const Typed& value) {
  return to_cell(value, [this](Value bits) { return of_term(bits); });
}

// The profiling kernel runs too seldom to repay more code, so it leaves `new_handle` and
// `new_cells` to runtime calls.
Memory::Cell Memory::new_handle(Value bits) {
  const auto by_runtime_call = [&] { return call(pelemay_keep, {of_term(bits)}); };
  if (portable_ || profile_.empty()) return by_runtime_call();
  const Value handle = context(offsetof(PelemayContext, next_handle));
  const Value slot = out_.with(Op::And, handle, kLastInPage);
  const Value tag = out_.word(PELEMAY_HANDLE);
  const auto in_line = [&] {
    out_.effect(Op::Store, {indexed(context(offsetof(PelemayContext, open_page)), slot, 3), bits});
    const Value next = out_.with(Op::Add, handle, 1);
    out_.effect(Op::SetContext, {next}, offsetof(PelemayContext, next_handle));
    return Cell{tag, handle};
  };
  return {tag, choose(out_.equals(slot, kLastInPage), by_runtime_call, in_line).word};
}

Value Memory::new_cells(size_t count) {
  const auto by_runtime_call = [&] { return call_on_words(pelemay_allocate, {out_.word(count)}); };
  if (profile_.empty()) return by_runtime_call().word;
  const Value header = context(offsetof(PelemayContext, arena_top));
  const Value top = out_.with(Op::Add, header, (Wide{count} + 1) * sizeof(PelemayCell));
  const auto in_line = [&] {
    out_.effect(Op::SetContext, {top}, offsetof(PelemayContext, arena_top));
    store_cell(header, 0, {out_.word(PELEMAY_HEADER | count << PELEMAY_COUNT_SHIFT), out_.word(0)});
    return plain(out_.with(Op::Add, header, sizeof(PelemayCell)));
  };
  const Value is_full = out_.less(context(offsetof(PelemayContext, arena_end)), top);
  return choose(is_full, by_runtime_call, in_line).word;
}

Memory::Cell Memory::kept(const Typed& value) {
  return to_cell(value, [this](Value bits) {
    if (portable_) return new_handle(bits);
    const Value stays = out_.masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_IMMEDIATE_TAG);
    return choose(stays, of_term(bits), [&] { return new_handle(bits); });
  });
}

Typed Memory::by_tag(const Cell& cell, KindSet kinds, const Lazy<Typed>& of_term) {
  const auto when = [&](Kind kind, PelemayTag tag, const Lazy<Typed>& arm,
                        const Lazy<Typed>& rest) {
    return kinds.has(kind) ? out_.choose(out_.equals(cell.tag, tag), arm, rest) : rest();
  };
  const auto object = on_path(Path::ObjectCell, out_.object(cell.word));
  const auto real = on_path(Path::FloatCell, [&] { return out_.float_of_bits(cell.word); });
  const auto integer = on_path(Path::IntegerCell, [&] { return out_.integer_of_word(cell.word); });
  const auto no_float = [&] { return when(Kind::Integer, PELEMAY_INTEGER, integer, of_term); };
  const auto no_object = [&] { return when(Kind::Float, PELEMAY_FLOAT, real, no_float); };
  return when(Kind::Object, PELEMAY_OBJECT, object, no_object);
}

Typed Memory::from_loose(const Cell& cell, KindSet kinds) {
  return by_tag(cell, kinds, on_path(Path::TermCell, [&] { return term(cell.word); }));
}

Typed Memory::from_kept(const Cell& cell, KindSet kinds) {
  const auto resolve = on_path(Path::HandleCell, [&] {
    const Value page = out_.with(Op::Shr, cell.word, PELEMAY_PAGE_SHIFT);
    const Value slot = out_.with(Op::And, cell.word, kLastInPage);
    const Value pages = context(offsetof(PelemayContext, pages));
    return term(load(indexed(load(indexed(pages, page, 3)), slot, 3)));
  });
  const auto immediate = [&] { return from_loose(cell, {Kind::Term}); };
  return by_tag(cell, kinds, [&] {
    return out_.choose(out_.equals(cell.tag, PELEMAY_HANDLE), resolve, immediate);
  });
}

Memory::Cell Memory::load_cell(Value address, int index) {
  return {load(address, Wide{2} * index), load(address, 2 * index + 1)};
}

void Memory::store_cell(Value address, int index, const Cell& cell) {
  out_.effect(Op::Store, {address, cell.tag}, Wide{2} * index);
  out_.effect(Op::Store, {address, cell.word}, 2 * index + 1);
}

Value Memory::object_is(int tag, const Typed& value, int mask) {
  const Value has_tag = out_.masked_equals(out_.payload(Kind::Object, value), mask, tag);
  return out_.both(out_.is({Kind::Object}, value), has_tag);
}

Value Memory::new_object(PelemayObjectTag tag, const std::vector<Cell>& cells) {
  const Value address = new_cells(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) store_cell(address, static_cast<int>(i), cells[i]);
  return out_.with(Op::Add, address, tag);
}

Value Memory::materialise(const Aggregate& aggregate) {
  const auto& [layout, test, fields] = aggregate;
  if (layout.tag == Tag::Bits || layout.tag == Tag::Packed) return materialise_bits(aggregate);
  if (layout.tag == Tag::Window)
    return call(pelemay_take, {loose(fields[0]), loose(fields[1])}).word;
  // Lowering lets no array's cursor or writer escape, so only a range gets here at run time.
  if (layout.tag != Tag::Tuple && layout.tag != Tag::Record) {
    out_.bail_out(BailoutReason::StoredRange);
    return out_.word(0);
  }

  std::vector<Cell> cells;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (layout.tag == Tag::Record && i > 0)
      cells.push_back(kept(out_.only(Kind::Atom, out_.word(layout.keys[i - 1]))));
    cells.push_back(kept(fields[i]));
  }
  if (layout.tag == Tag::Tuple) return new_object(PELEMAY_TUPLE, cells);

  // A record on a record would make each lookup longer than the last.
  const Cell record = of_object(new_object(PELEMAY_RECORD, cells));
  const auto flattened = [&] { return call(pelemay_flatten_record, {record}); };
  return choose(out_.is({Kind::Object}, fields[0]), flattened, record).word;
}

}  // namespace pelemay
