// Cells and objects, as program_abi.h lays them out.
#include "compiler/specialise/memory.hpp"

#include <cstddef>

#include "compiler/ir/runtime_calls.hpp"
#include "compiler/specialise/type_switch.hpp"
#include "erts/term_layout.h"

namespace pelemay {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

Memory::Memory(TypedBuilder& out, const Signature& signature)
    : out_(out), portable_(signature.source == Source::PortableTerms), profile_(signature.profile) {
  out.materialise = [this](const Aggregate& aggregate) { return materialise(aggregate); };
}

void Memory::note(Value profile) {
  const Value notes = context(offsetof(PelemayContext, profile));
  out_.effect(Op::Store,
              {notes, out_.apply(Op::Or, {load(notes, out_.location().origin), profile})},
              out_.location().origin);
}

// Past a few types, each element is read by a runtime call.
Typed Memory::array_path(Value type, const std::function<Typed(std::optional<int>)>& then) {
  constexpr int kFirst = static_cast<int>(Path::Array);
  constexpr int kMostTypes = 3;
  static_assert(kFirst + PELEMAY_ELEMENT_TYPES <= 32);
  if (profile_.empty()) note(out_.apply(Op::Shl, {word(1 << kFirst), type}));
  if (profile_.empty() || std::popcount(profile_.at(out_.location().origin) >> kFirst) > kMostTypes)
    return then(std::nullopt);

  const std::function<Typed(int)> from = [&](int each) {
    const auto which = static_cast<Path>(kFirst + each);
    if (each == PELEMAY_ELEMENT_TYPES) return path(which, {});
    return out_.choose(
        has_path(which) ? equals(type, each) : out_.truth(false), [&] { return then(each); },
        [&] { return from(each + 1); });
  };
  return from(0);
}

Typed Memory::path(Path which, const TypedBuilder::Lazy& then) {
  if (profile_.empty()) {
    note(word(1 << static_cast<int>(which)));
  } else if (!has_path(which)) {
    out_.check(out_.truth(false), BailoutReason::ProfileMiss);
    return {};
  }
  return then();
}

Value Memory::indexed(Value address, Value index, int shift) {
  return offset(address, out_.apply(Op::Shl, {index, word(shift)}));
}

Value Memory::context(size_t field_offset) {
  return out_.make(Op::Context, Type::I64, {}, field_offset);
}

Value Memory::and_then(Value test, const std::function<Value()>& next) {
  return out_.branch(
      test, [&] { return Values{next()}; }, [&] { return Values{out_.truth(false)}; })[0];
}

Typed Memory::integer(Value bits) {
  return out_.only(Kind::Integer, out_.make(Op::Convert, Type::Int, {bits}));
}

Typed Memory::wide_integer(const Cell& halves) {
  return out_.only(Kind::Integer, out_.make(Op::FromHalves, Type::Int, {halves.tag, halves.word}));
}

Memory::Cell Memory::call(PelemayRuntimeCall runtime_call, const std::vector<Cell>& operands) {
  allocations_ += ir::kRuntimeCalls[runtime_call].allocates ? 1 : 0;
  Values words;
  for (const Cell& cell : operands) words.insert(words.end(), {cell.tag, cell.word});
  const auto [tag, result] = out_.call(runtime_call, words);
  return {tag, result};
}

Memory::Cell Memory::choose(Value test, const std::function<Cell()>& then,
                            const std::function<Cell()>& otherwise) {
  const auto arm = [](const std::function<Cell()>& make) {
    return [&make] {
      const Cell cell = make();
      return Values{cell.tag, cell.word};
    };
  };
  const Values chosen = out_.branch(test, arm(then), arm(otherwise));
  return {chosen[0], chosen[1]};
}

// Ranges fold the test away, except in a kernel with 128-bit integers.
Memory::Cell Memory::integer_cell(Value integer) {
  const auto whole = [this](Wide value) { return out_.constant(Type::Int, value); };
  const auto as_word = [this](Value value) {
    return plain(out_.make(Op::Convert, Type::I64, {value}));
  };
  const auto bits_from = [&](int lowest) { return out_.apply(Op::Shr, {integer, whole(lowest)}); };
  const auto half = [&](Value value) {
    return as_word(out_.apply(Op::And, {value, whole(UINT32_MAX)}));
  };
  const Value fits = out_.both(out_.apply(Op::LessEqual, {whole(INT64_MIN), integer}),
                               out_.apply(Op::LessEqual, {integer, whole(INT64_MAX)}));
  return choose(
      fits, [&] { return as_word(integer); },
      [&] {
        return call(pelemay_big, {as_word(bits_from(64)), half(bits_from(32)), half(integer)});
      });
}

Memory::Cell Memory::to_cell(const Typed& value, const std::function<Cell(Value)>& of_bits) {
  std::vector<std::pair<Value, std::function<Cell()>>> ways;
  const auto way = [&](KindSet kinds, std::function<Cell()> make) {
    if ((value.kinds & kinds).size() > 0) ways.emplace_back(out_.is(kinds, value), std::move(make));
  };
  way({Kind::Term}, [&] { return of_bits(bits_of(value)); });
  way({Kind::Float}, [&] {
    return Cell{word(PELEMAY_FLOAT),
                out_.make(Op::Bitcast, Type::I64, {out_.payload(Kind::Float, value)})};
  });
  way({Kind::Integer}, [&] { return integer_cell(out_.payload(Kind::Integer, value)); });
  way(kAtoms, [&] { return of_term(atom_bits(value)); });
  way({Kind::Object},
      [&] { return Cell{word(PELEMAY_OBJECT), out_.payload(Kind::Object, value)}; });
  for (const Aggregate& aggregate : value.aggregates) {
    ways.emplace_back(aggregate.test,
                      [&] { return Cell{word(PELEMAY_OBJECT), materialise(aggregate)}; });
  }

  const std::function<Cell(size_t)> from = [&](size_t index) {
    if (index + 1 >= ways.size()) return ways.empty() ? plain(word(0)) : ways[index].second();
    return choose(ways[index].first, ways[index].second, [&] { return from(index + 1); });
  };
  return from(0);
}

Memory::Cell Memory::loose(const Typed& value) {
  return to_cell(value, [this](Value bits) { return of_term(bits); });
}

// The profiling kernel, which runs too seldom to repay more code, leaves these two to the runtime
// calls.
Memory::Cell Memory::new_handle(Value bits) {
  constexpr int kLastPlace = (1 << PELEMAY_PAGE_SHIFT) - 1;
  const auto by_runtime_call = [&] { return call(pelemay_keep, {of_term(bits)}); };
  if (portable_ || profile_.empty()) return by_runtime_call();
  const Value handle = context(offsetof(PelemayContext, next_handle));
  const Value place = out_.apply(Op::And, {handle, word(kLastPlace)});
  const auto by_itself = [&] {
    out_.effect(Op::Store, {indexed(context(offsetof(PelemayContext, open_page)), place, 3), bits});
    out_.effect(Op::SetContext, {offset(handle, word(1))}, offsetof(PelemayContext, next_handle));
    return Cell{word(PELEMAY_HANDLE), handle};
  };
  return {word(PELEMAY_HANDLE), choose(equals(place, kLastPlace), by_runtime_call, by_itself).word};
}

Value Memory::new_cells(size_t count) {
  const auto by_runtime_call = [&] { return call(pelemay_allocate, {plain(word(count))}); };
  if (profile_.empty()) return by_runtime_call().word;
  const Value header = context(offsetof(PelemayContext, arena_top));
  const Value top = offset(header, word((Wide{count} + 1) * sizeof(PelemayCell)));
  const auto by_itself = [&] {
    out_.effect(Op::SetContext, {top}, offsetof(PelemayContext, arena_top));
    store_cell(header, 0, {word(PELEMAY_HEADER | count << PELEMAY_COUNT_SHIFT), word(0)});
    return plain(offset(header, word(sizeof(PelemayCell))));
  };
  const Value is_full = out_.apply(Op::Less, {context(offsetof(PelemayContext, arena_end)), top});
  return choose(is_full, by_runtime_call, by_itself).word;
}

Memory::Cell Memory::kept(const Typed& value) {
  return to_cell(value, [this](Value bits) {
    const Value stays = portable_
                            ? out_.truth(false)
                            : masked_equals(bits, PELEMAY_PRIMARY_MASK, PELEMAY_IMMEDIATE_TAG);
    return choose(stays, [&] { return of_term(bits); }, [&] { return new_handle(bits); });
  });
}

// `otherwise` is for the tag of a term.
Typed Memory::by_tag(const Cell& cell, KindSet kinds, const TypedBuilder::Lazy& otherwise) {
  const auto unless = [&](Kind kind, PelemayTag tag, Path which, const TypedBuilder::Lazy& then,
                          const TypedBuilder::Lazy& rest) {
    return out_.choose(
        kinds.has(kind) ? equals(cell.tag, tag) : out_.truth(false),
        [&] { return path(which, then); }, rest);
  };
  const auto real = [&] {
    return out_.only(Kind::Float, out_.make(Op::Bitcast, Type::F64, {cell.word}));
  };
  return unless(
      Kind::Object, PELEMAY_OBJECT, Path::ObjectCell, [&] { return object(cell.word); },
      [&] {
        return unless(Kind::Float, PELEMAY_FLOAT, Path::FloatCell, real, [&] {
          return unless(
              Kind::Integer, PELEMAY_INTEGER, Path::IntegerCell, [&] { return integer(cell.word); },
              otherwise);
        });
      });
}

Typed Memory::from_loose(const Cell& cell, KindSet kinds) {
  return by_tag(cell, kinds, [&] { return path(Path::TermCell, [&] { return term(cell.word); }); });
}

Typed Memory::from_kept(const Cell& cell, KindSet kinds) {
  const auto resolve = [&] {
    const Value page = out_.apply(Op::Shr, {cell.word, word(PELEMAY_PAGE_SHIFT)});
    const Value place = out_.apply(Op::And, {cell.word, word((1 << PELEMAY_PAGE_SHIFT) - 1)});
    const Value pages = context(offsetof(PelemayContext, pages));
    return term(load(indexed(load(indexed(pages, page, 3)), place, 3)));
  };
  return by_tag(cell, kinds, [&] {
    return out_.choose(
        equals(cell.tag, PELEMAY_HANDLE), [&] { return path(Path::HandleCell, resolve); },
        [&] { return from_loose(cell, {Kind::Term}); });
  });
}

Memory::Cell Memory::load_cell(Value address, int index) {
  const Value tag = load(address, Wide{2} * index);
  return {tag, load(address, 2 * index + 1)};
}

void Memory::store_cell(Value address, int index, const Cell& cell) {
  out_.effect(Op::Store, {address, cell.tag}, Wide{2} * index);
  out_.effect(Op::Store, {address, cell.word}, 2 * index + 1);
}

Value Memory::address_of(Value object) {
  return out_.apply(Op::And, {object, word(~PELEMAY_OBJECT_TAG_MASK)});
}

Typed Memory::materialise_list(const Typed& value) {
  const auto itself = [&](Kind kind) {
    return [&, kind] { return out_.only(kind, out_.payload(kind, value)); };
  };
  return TypeSwitch(out_, value)
      .when(Kind::Term, itself(Kind::Term))
      .when(Kind::Object, itself(Kind::Object))
      .when(Layout::Tag::Window,
            [this](const Aggregate& window) { return object(materialise(window)); })
      .choose();
}

Value Memory::new_object(PelemayObjectTag tag, const std::vector<Cell>& cells) {
  const Value address = new_cells(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) store_cell(address, static_cast<int>(i), cells[i]);
  return offset(address, word(tag));
}

Value Memory::materialise(const Aggregate& aggregate) {
  const auto& [layout, test, fields] = aggregate;
  if (layout.tag == Layout::Tag::Bits || layout.tag == Layout::Tag::Packed)
    return materialise_bits(aggregate);
  if (layout.tag == Layout::Tag::Range || layout.tag == Layout::Tag::Array ||
      layout.tag == Layout::Tag::Writer) {
    out_.bail_out();
    return word(0);
  }
  if (layout.tag == Layout::Tag::Window)
    return call(pelemay_take, {loose(fields[0]), loose(fields[1])}).word;

  std::vector<Cell> cells;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (layout.tag == Layout::Tag::Record && i > 0)
      cells.push_back(kept(out_.only(Kind::Atom, word(layout.keys[i - 1]))));
    cells.push_back(kept(fields[i]));
  }
  if (layout.tag == Layout::Tag::Tuple) return new_object(PELEMAY_TUPLE, cells);

  // Records on records would make each lookup longer than the last.
  const Cell record = {word(PELEMAY_OBJECT), new_object(PELEMAY_RECORD, cells)};
  return choose(
             out_.is({Kind::Object}, fields[0]),
             [&] { return call(pelemay_flatten_record, {record}); }, [&] { return record; })
      .word;
}

}  // namespace pelemay
