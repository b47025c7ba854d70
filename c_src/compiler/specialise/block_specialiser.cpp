#include <set>

#include "compiler/specialise/specialiser.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

class BlockSpecialiser : public Specialiser {
 public:
  BlockSpecialiser(const Function& source, Specialisation& specialisation)
      : Specialiser(source, specialisation.vm), specialisation_(specialisation) {
    walk(source.root, [this](const Instruction& each) {
      used_.insert(each.operands.begin(), each.operands.end());
      for (const Region& inner : each.regions)
        used_.insert(inner.outputs.begin(), inner.outputs.end());
    });
  }

 private:
  Typed specialise_other(const Instruction& instruction, const Operands& in) override {
    const Wide immediate = instruction.immediate;
    switch (instruction.op) {
      case Op::Input: return capture(immediate, instruction.result());
      case Op::Element: return element();
      case Op::EachElement: return each_element(instruction.regions[0]);
      case Op::Emit: return emit(in[0]);
      case Op::Sum: return sum(in[0]);
      case Op::TooDeep: out_.check(out_.truth(false), BailoutReason::TooWide); return {};
      case Op::IsKind:
        return boolean(out_.is(KindSet::from_bits(static_cast<unsigned>(immediate)), in[0]));
      case Op::Is: return boolean(out_.truth(false));  // A block holds only numbers and atoms.
      case Op::Same: return boolean(arithmetic_.same(in[0], in[1]));
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal: return boolean(arithmetic_.compare(instruction.op, in[0], in[1]));
      case Op::Member: return member(immediate, in[0]);
      case Op::ListMember:
        return capture_type_of(immediate) == CaptureType::List ? member(immediate, in[0])
                                                               : out_.bail_out();
      default: throw InternalError("a block cannot have " + std::string(info(instruction.op).name));
    }
  }

  Typed element() {
    const Signature& signature = specialisation_.signature;
    return out_.from_word(signature.elements,
                          out_.make(Op::Element, Type::I64, {},
                                    {0, signature.source == Source::Range ? kOfRange : 0}),
                          out_.make(Op::ElementKind, Type::I64));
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
      if (capture_type_of(input) == capture_type(kind)) {
        return out_.from_word({kind}, capture_word(input, 0), {});
      }
    }
    // A list or a range, which only `in` can use.
    misuses_capture_ |= used_.contains(old);
    return {};
  }

  Typed member(Wide input, const Typed& element) {
    const auto word = [&](int index) { return capture_word(input, index); };
    const auto number = [&](int index) { return out_.make(Op::Convert, Type::Int, {word(index)}); };
    switch (capture_type_of(input)) {
      case CaptureType::List:
        return boolean(arithmetic_.in_tables(element, word(0), word(1), word(2)));
      case CaptureType::Range:
        return boolean(arithmetic_.in_range(element, number(0), number(1), number(2)));
      default: return out_.bail_out();
    }
  }

  Typed each_element(const Region& body) {
    out_.open();
    if (misuses_capture_) out_.bail_out();
    region(body);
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
    out_.require(out_.is(kNumbers, value));
    value.kinds = KindSet::from_bits(value.kinds.bits() & kNumbers.bits());
    if (value.kinds.size() != 1 ||
        (specialisation_.signature.lists_floats && value.kinds.has(Kind::Float)))
      return emit(value);
    specialisation_.results = value.kinds;
    out_.effect(Op::Sum, {out_.payload(value.kinds.first(), value)});
    return {};
  }

  Specialisation& specialisation_;
  std::set<Value> used_;
  bool misuses_capture_ = false;
};

}  // namespace

Function specialise_block(const Function& function, Specialisation& specialisation) {
  return BlockSpecialiser(function, specialisation).run();
}

}  // namespace pelemay
