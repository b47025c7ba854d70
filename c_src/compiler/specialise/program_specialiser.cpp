#include "compiler/specialise/program_specialiser.hpp"

#include <algorithm>

#include "compiler/analysis/costs.hpp"
#include "compiler/refusals.hpp"
#include "compiler/specialise/type_switch.hpp"
#include "support/errors.hpp"

namespace pelemay {

using namespace ir;
using Tag = Layout::Tag;

ProgramSpecialiser::ProgramSpecialiser(const Function& source, const Specialisation& specialisation,
                                       Shapes& shapes)
    : Specialiser(source, specialisation.vm),
      memory_(out_, specialisation.signature),
      bits_(out_, memory_, specialisation.vm),
      containers_(out_, memory_, arithmetic_, bits_),
      shapes_(shapes),
      is_wide_(specialisation.signature.width == Width::Double) {
  walk(source.root, [this](const Instruction& each) {
    if (each.op == Op::Recursion && contains(each.regions[0], Op::Recur)) {
      const std::set<Value> outer = free_values(each);
      of_recursions_.insert(outer.begin(), outer.end());
    }
    if (!info(each.op).has(kNumeric) && each.op != Op::Less && each.op != Op::LessEqual) return;
    for (const Value operand : each.operands) numbers_[operand] = {};
  });
}

std::optional<Function> ProgramSpecialiser::attempt() {
  Function typed = run();
  shapes_.values_made += typed.types.size();
  // Other variables may have been widened for levels of a tree that are now stored.
  if (are_shapes_stale_) {
    for (auto& [variable, place] : shapes_.variables) place.shape = {};
    return std::nullopt;
  }
  return shapes_held_ ? std::optional(std::move(typed)) : std::nullopt;
}

Typed ProgramSpecialiser::specialise_other(const Instruction& instruction, const Operands& in) {
  const Values& old = instruction.operands;
  const auto opener = [&](size_t operand) { return number(old[operand]); };
  const Wide immediate = instruction.immediate;
  switch (instruction.op) {
    case Op::Input:
      return memory_.term_at(memory_.context(offsetof(PelemayContext, inputs)), immediate);
    case Op::Loop: loop(instruction); return {};
    case Op::Recursion: recursion(instruction.regions[0]); return {};
    case Op::Recur:
      escapes_to(recursions_.rbegin()[static_cast<ptrdiff_t>(immediate)]);
      out_.effect(Op::Recur, {}, immediate);
      return {};
    case Op::Invoke:
      return invoke(shapes_.interfaces[static_cast<size_t>(immediate)], immediate, in);
    case Op::Parameter: return parameter();
    case Op::Return: out_.effect(Op::Return, send(*shapes_.own, parameters_, in[0])); return {};
    case Op::Unbox: return containers_.unboxed(in[0], static_cast<Use>(immediate));
    case Op::Variable: declare(instruction.result(), in.empty() ? Typed{} : in[0]); return {};
    case Op::Get: return get(variables_.at(old[0]));
    case Op::Set: set(old[0], in[1], !instruction.has(kHoldsNothingNewer)); return {};

    case Op::IsKind:
      return boolean(containers_.is_kind(KindSet::from_bits(immediate), in[0], opener));
    case Op::Is: return boolean(containers_.is(static_cast<PelemayClass>(immediate), in[0]));
    case Op::IsRange: return boolean(out_.has_tag(Tag::Range, in[0]));
    case Op::HasNext: return boolean(containers_.has_next(in[0]));
    case Op::Same:
    case Op::Equal:
    case Op::Less:
    case Op::LessEqual: return boolean(containers_.compare(instruction.op, in[0], in[1], opener));

    case Op::Tuple: return out_.aggregate(Tag::Tuple, in);
    case Op::TupleSize: return containers_.tuple_size(in[0]);
    case Op::Field: return containers_.field(in[0], out_.integer_of(opener(1)));
    case Op::Lookup: return containers_.lookup(in[0], in[1]);
    case Op::Update: return containers_.update(in[0], std::span(in).subspan(1));
    case Op::Range: return containers_.range(opener(0), opener(1), opener(2));
    case Op::RangeField: return containers_.range_field(in[0], static_cast<size_t>(immediate));
    case Op::EmptyList: return out_.term(memory_.empty_list());
    case Op::Cons: return containers_.cons(in[0], in[1]);
    case Op::Window: return containers_.window(in[0], out_.integer_of(opener(1)));
    case Op::Items: return containers_.items(in[0], static_cast<int>(immediate));
    case Op::Head: return containers_.head(in[0]);
    case Op::Tail: return containers_.tail(in[0]);
    case Op::RuntimeCall:
      return containers_.runtime_call(static_cast<PelemayRuntimeCall>(immediate), in);

    case Op::ListStart:
      lists_[instruction.result()] = {containers_.start_list(), escapes_.size()};
      return {};
    case Op::ListEnd: return containers_.end_list(lists_.at(old[0]).first, in[1]);
    case Op::ListAppend:
      containers_.append(lists_.at(old[0]).first, in[1]);
      escapes_to(lists_.at(old[0]).second);
      return {};
    default: return on_bitstrings(instruction, in);
  }
}

Typed ProgramSpecialiser::on_bitstrings(const Instruction& instruction, const Operands& in) {
  const Values& old = instruction.operands;
  const auto count = [&] { return out_.integer_of(number(old.back())); };
  const Format format = Format::of_code(instruction.immediate);
  switch (instruction.op) {
    case Op::IsArray: return boolean(out_.has_tag(Tag::Array, in[0]));
    case Op::SkipElements: {
      const auto skip = [&](const Aggregate& array) { return bits_.skip_elements(array, count()); };
      return TypeSwitch(out_, in[0]).when(Tag::Array, skip).choose();
    }
    case Op::View: {
      Typed view = bits_.view(in[0]);
      if (instruction.has(kBinaryOnly))
        out_.check(bits_.is(PELEMAY_IS_BINARY, view), BailoutReason::OddBits);
      return view;
    }
    case Op::BitSize: return bits_.bit_size(in[0]);
    case Op::HasBits: return bits_.has_bits(in[0], count());
    case Op::SkipBits:
    case Op::TakeBits: return bits_.slice(instruction.op, in[0], count());
    case Op::ReadBits: return bits_.read(in[0], count(), format);
    case Op::Bytes: return bits_.bytes(in[0]);
    case Op::Writer: return bits_.writer(in[0]);
    case Op::IsWriter: return boolean(out_.has_tag(Tag::Writer, in[0]));
    case Op::Write: return bits_.write(in[0], in[1], [&] { return number(old[1]); });
    case Op::WriteBits: return bits_.write_integer(in[0], number(old[1]), count(), format);
    case Op::Written: return bits_.written(in[0]);
    case Op::Pack: {
      std::vector<std::pair<Typed, Format>> numbers;
      for (size_t i = 0; i < in.size(); i += 2) {
        const Wide code = out_.constant_of(out_.integer_of(in[i + 1])).value_or(0);
        numbers.emplace_back(number(old[i]), Format::of_code(code));
      }
      return bits_.pack(numbers);
    }
    default: throw InternalError("a program cannot have " + std::string(info(instruction.op).name));
  }
}

// A value is opened where it is defined, so that happens once, and outside any loop that uses it.
void ProgramSpecialiser::defined(Value old) {
  if (numbers_.contains(old)) numbers_[old] = memory_.opened(values_[old.id]);
}

Typed ProgramSpecialiser::number(Value old) {
  return numbers_.contains(old) ? numbers_.at(old) : memory_.opened(values_[old.id]);
}

void ProgramSpecialiser::begin_region(const Region& region) {
  out_.effect(Op::Spend, {}, fuel_for(region));
}

void ProgramSpecialiser::declare(Value old, const Typed& first) {
  Variable variable{cover(old, first), {}, escapes_.size()};
  for (const Value part : out_.flatten(variable.shape, first))
    variable.parts.push_back(out_.variable(part));
  variables_[old] = std::move(variable);
}

Typed ProgramSpecialiser::get(const Variable& variable) {
  Values parts;
  for (const Value part : variable.parts) parts.push_back(out_.get(part));
  std::span<const Value> all = parts;
  return out_.unflatten(variable.shape, all);
}

void ProgramSpecialiser::set(Value old, const Typed& value, bool may_be_newer) {
  const Variable& variable = variables_.at(old);
  if (cover(old, value) != variable.shape) {
    shapes_held_ = false;
    return;
  }
  const Values parts = out_.flatten(variable.shape, value);
  for (size_t i = 0; i < parts.size(); ++i) out_.set(variable.parts[i], parts[i]);
  if (may_be_newer && variable.shape.may_hold(Kind::Term)) escapes_to(variable.depth);
}

// The nodes of a tree are stored in the end, and carrying a few levels of them only costs moves.
bool Place::cover(const Typed& value) {
  const size_t before = stored.size();
  while (const auto layout = recursive_layout(without(stored, shape_of(value))))
    stored.insert(*layout);
  shape = widen(without(stored, shape), without(stored, shape_of(value)));
  return stored.size() > before;
}

bool Place::store_all() {
  const size_t before = stored.size();
  for (const auto& [layout, fields] : shape.layouts) {
    if (layout.tag > Tag::Writer) stored.insert(layout);
  }
  shape = widen({}, without(stored, shape));
  return stored.size() > before;
}

const Shape& ProgramSpecialiser::cover(Value variable, const Typed& value) {
  Place& place = shapes_.variables[variable];
  are_shapes_stale_ |= place.cover(value);
  // A recursion that takes terms of some layout gains nothing by passing others apart.
  if (of_recursions_.contains(variable) && place.shape.kinds.has(Kind::Term))
    are_shapes_stale_ |= place.store_all();
  return place.shape;
}

void ProgramSpecialiser::escapes_to(size_t depth) {
  for (; depth < escapes_.size(); ++depth) escapes_[depth] = true;
}

void ProgramSpecialiser::recursion(const Region& body) {
  recursions_.push_back(escapes_.size());
  out_.open();
  region(body);
  recursions_.pop_back();
  out_.nest(Op::Recursion, {}, out_.close());
}

// An iteration gives its words back to the heap at its end, unless a variable or a list from
// outside the loop may hold one of its terms.
void ProgramSpecialiser::loop(const Instruction& instruction) {
  constexpr size_t kTop = offsetof(PelemayContext, heap_top);
  constexpr size_t kEpoch = offsetof(PelemayContext, epoch);
  escapes_.push_back(false);
  out_.open();
  Region test = out_.close({out_.payload(Kind::Boolean, region(instruction.regions[0]))});
  const int allocations = memory_.allocations;
  out_.open();
  region(instruction.regions[1]);
  Region body = out_.close();

  if (!escapes_.back() && memory_.allocations > allocations) {
    out_.open();
    const Value top = memory_.context(kTop);
    const Value epoch = memory_.context(kEpoch);
    Region marked = out_.close();
    std::ranges::move(body.body, std::back_inserter(marked.body));
    out_.open(std::move(marked));
    out_.when(out_.equal(memory_.context(kEpoch), epoch),
              [&] { out_.effect(Op::SetContext, {top}, kTop); });
    body = out_.close();
  }
  escapes_.pop_back();
  out_.loop(std::move(test), std::move(body));
}

Function until_shapes_hold(const Function& function, Shapes& shapes,
                           const std::function<std::optional<Function>()>& attempt) {
  constexpr int kMostAttempts = 48;
  constexpr size_t kMostValues = 400'000;
  for (int tried = 0; tried < kMostAttempts && shapes.values_made < kMostValues; ++tried) {
    if (auto typed = attempt()) return std::move(*typed);
  }
  refuse_size(function.line());
}

}  // namespace pelemay
