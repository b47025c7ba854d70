// A BlockSpecialiser types a block kernel, in which every value is a number or an atom.
#include <algorithm>

#include "compiler/specialise/specialiser.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

class BlockSpecialiser : public Specialiser {
 public:
  BlockSpecialiser(const Function& source, Specialisation& specialisation)
      : Specialiser(source, specialisation.vm), specialisation_(specialisation) {}

 private:
  Typed specialise_other(const Instruction& instruction, const Operands& in) override {
    const Wide immediate = instruction.immediate;
    switch (instruction.op) {
      case Op::Input: return capture(immediate, instruction.result());
      case Op::Element: return element();
      case Op::EachElement: return each_element(instruction);
      case Op::Emit: return emit(in[0]);
      case Op::Sum: return sum(in[0]);
      // The program takes over from a block whose integers are too wide for its unrolled code.
      case Op::TooDeep: return out_.bail_out(BailoutReason::TooWide);
      case Op::TailCall: return out_.aggregate(Layout::Tag::Tuple, in);
      case Op::IsTailCall: return boolean(out_.has_tag(Layout::Tag::Tuple, in[0]));
      case Op::Argument: return in[0].aggregates.at(0).fields.at(immediate);
      case Op::Returned: return in[0].narrowed(kScalars);
      case Op::IsKind: return boolean(out_.is(KindSet::from_bits(immediate), in[0]));
      case Op::Is: return boolean(out_.truth(false));
      case Op::Same:
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal: return boolean(arithmetic_.compare(instruction.op, in[0], in[1]));
      case Op::Member:
      case Op::ListMember: return member(instruction.op, immediate, in[0]);
      default: throw InternalError("a block cannot have " + std::string(info(instruction.op).name));
    }
  }

  Typed element() {
    const Signature& signature = specialisation_.signature;
    const Value kind = out_.make(Op::ElementKind, Type::I64);
    const Attributes flags = {0, signature.source == Source::Range ? kOfRange : 0};
    return out_.from_word(signature.elements, out_.make(Op::Element, Type::I64, {}, flags), kind);
  }

  [[nodiscard]] CaptureType capture_type_of(Wide input) const {
    return specialisation_.signature.captures.at(static_cast<size_t>(input - 1));
  }

  Value capture_word(Wide input, int index) {
    return out_.make(Op::Capture, Type::I64, {}, (input - 1) * kWordsPerCapture + index);
  }

  Typed capture(Wide input, Value old) {
    if (input == 0) return {};  // The runtime reads the source.
    for (const Kind kind : kScalarKinds) {
      if (capture_type_of(input) == capture_type(kind))
        return out_.from_word({kind}, capture_word(input, 0), {});
    }
    collections_.push_back(old);
    return {};
  }

  Typed member(Op op, Wide input, const Typed& element) {
    const auto word = [&](int index) { return capture_word(input, index); };
    const auto number = [&](int index) { return out_.make(Op::Convert, Type::Int, {word(index)}); };
    if (capture_type_of(input) == CaptureType::List)
      return boolean(arithmetic_.in_tables(element, word(0), word(1), word(2)));
    if (op == Op::ListMember) return out_.raise();
    if (capture_type_of(input) != CaptureType::Range)
      return out_.bail_out(BailoutReason::OddSource);
    return boolean(arithmetic_.in_range(element, number(0), number(1), number(2)));
  }

  Typed each_element(const Instruction& loop) {
    out_.open();
    const std::set<Value> used = free_values(loop);
    if (std::ranges::any_of(collections_, [&](Value each) { return used.contains(each); }))
      out_.bail_out(BailoutReason::NeedsProgram);
    region(loop.regions[0]);
    out_.nest(Op::EachElement, {}, out_.close());
    return {};
  }

  Typed emit(const Typed& value) {
    specialisation_.results = value.kinds;
    out_.effect(Op::Emit, {out_.word_of(value)});
    if (value.kinds.size() > 1) out_.effect(Op::EmitKind, {out_.kind_of(value)});
    return {};
  }

  // A sum of mixed numbers changes type on the way, so the runtime folds it.
  Typed sum(Typed value) {
    out_.raise_unless(out_.is(kNumbers, value));
    value = value.narrowed(kNumbers);
    if (value.kinds.size() != 1 ||
        (specialisation_.signature.lists_floats && value.kinds.has(Kind::Float)))
      return emit(value);
    specialisation_.results = value.kinds;
    out_.effect(Op::Sum, {out_.payload(value.kinds.first(), value)});
    return {};
  }

  Specialisation& specialisation_;
  Values collections_;  // the inputs that are lists or ranges, which only `in` can use
};

}  // namespace

Function specialise_block(const Function& function, Specialisation& specialisation) {
  return BlockSpecialiser(function, specialisation).run();
}

}  // namespace pelemay
