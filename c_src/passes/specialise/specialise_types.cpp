#include "passes/passes.hpp"
#include "passes/specialise/arithmetic.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Every old value becomes Parts, so a Bool or a typed constant is already boxed.
class Specialiser {
 public:
  Specialiser(const Function& source, Specialisation& specialisation)
      : source_(source),
        specialisation_(specialisation),
        arithmetic_(out_, specialisation.vm),
        values_(source.types.size()) {}

  Function run() {
    region(source_.root);
    return out_.finish();
  }

 private:
  Parts region(const Region& region) {
    for (const Instruction& instruction : region.body) {
      out_.set_line(instruction.line);
      const Parts result = specialise(instruction);
      if (!instruction.results.empty()) values_[instruction.result().id] = result;
    }
    return region.yields.empty() ? Parts{} : values_[region.yields[0].id];
  }

  Parts specialise(const Instruction& instruction) {
    std::vector<Parts> in;
    for (const Value operand : instruction.operands) in.push_back(values_[operand.id]);
    const auto inner = [&](size_t index) {
      return [&, index] { return region(instruction.regions[index]); };
    };
    const Op op = instruction.op;
    const Wide immediate = instruction.immediate;
    if (!in.empty() && op != Op::If && op != Op::Box && is_bool(instruction.operands[0])) {
      return logic(op, in);
    }

    switch (op) {
      case Op::Const: return constant(source_.type_of(instruction.result()), immediate);
      case Op::Box: return in[0];
      case Op::Atom: return atom(immediate);
      case Op::Input: return capture(immediate);
      case Op::Element: return element();
      case Op::If: return out_.choose(out_.payload(Kind::Boolean, in[0]), inner(0), inner(1));
      case Op::Guard: return boolean(out_.guard(inner(0)));
      case Op::Raise: return out_.raise();
      case Op::EachElement: return each_element(instruction.regions[0]);
      case Op::Emit: return emit(in[0]);
      case Op::Sum: return sum(in[0]);
      case Op::IsKind:
        return boolean(out_.is(KindSet::from_bits(static_cast<unsigned>(immediate)), in[0]));
      case Op::Same: return boolean(arithmetic_.same(in[0], in[1]));
      case Op::Member: return member(immediate, in[0]);
      case Op::ListMember:
        return capture_type_of(immediate) == CaptureType::List ? member(immediate, in[0])
                                                               : out_.give_up();
      case Op::Less:
      case Op::LessEqual:
      case Op::Equal: return boolean(arithmetic_.compare(op, in[0], in[1]));
      case Op::Add:
      case Op::Sub:
      case Op::Mul: return arithmetic_.add_sub_mul(op, in[0], in[1]);
      case Op::Div: return arithmetic_.divide(in[0], in[1]);
      case Op::Quot:
      case Op::Rem:
      case Op::And:
      case Op::Or:
      case Op::Xor:
      case Op::Shl:
      case Op::Shr: return arithmetic_.on_integers(op, in[0], in[1]);
      case Op::Neg:
      case Op::Abs:
      case Op::Plus: return arithmetic_.change_sign(op, in[0]);
      case Op::Math: return arithmetic_.math(instruction.math(), in);
      case Op::ToFloat: return arithmetic_.to_float(in[0]);
      case Op::ToInteger: return arithmetic_.to_integer(in[0]);
      case Op::RoundDecimal: return arithmetic_.round_decimal(instruction.math(), in[0], in[1]);
      default: throw InternalError("cannot specialise " + std::string(info(op).name));
    }
  }

  [[nodiscard]] bool is_bool(Value value) const { return source_.type_of(value) == Type::Bool; }
  Parts boolean(Value value) { return out_.only(Kind::Boolean, value); }

  Parts logic(Op op, const std::vector<Parts>& operands) {
    Values truths;
    for (const Parts& operand : operands) truths.push_back(out_.payload(Kind::Boolean, operand));
    return boolean(out_.apply(op, truths));
  }

  Parts constant(Type type, Wide immediate) {
    const Value value = out_.constant(type, immediate);
    if (type == Type::Bool) return boolean(value);
    return out_.only(type == Type::F64 ? Kind::Float : Kind::Integer, value);
  }

  Parts atom(Wide index) {
    if (index <= kTrueAtom) return boolean(out_.truth(index == kTrueAtom));
    return out_.only(Kind::Atom, out_.constant(Type::I64, index));
  }

  Parts element() {
    const Signature& signature = specialisation_.signature;
    return out_.from_word(signature.elements,
                          out_.make(Op::Element, Type::I64, {}, signature.range ? 1 : 0),
                          out_.make(Op::ElementKind, Type::I64));
  }

  [[nodiscard]] CaptureType capture_type_of(Wide input) const {
    return specialisation_.signature.captures.at(static_cast<size_t>(input - 1));
  }

  Value capture_word(Wide input, int index) {
    return out_.make(Op::Capture, Type::I64, {}, (input - 1) * kWordsPerCapture + index);
  }

  Parts capture(Wide input) {
    if (input == 0) return {};  // The runtime reads the source.
    for (const Kind kind : kKinds) {
      if (capture_type_of(input) == capture_type(kind)) {
        return out_.from_word({kind}, capture_word(input, 0), {});
      }
    }
    return out_.give_up();
  }

  Parts member(Wide input, const Parts& element) {
    const auto word = [&](int index) { return capture_word(input, index); };
    const auto number = [&](int index) { return out_.make(Op::Convert, Type::Int, {word(index)}); };
    switch (capture_type_of(input)) {
      case CaptureType::List:
        return boolean(arithmetic_.in_tables(element, word(0), word(1), word(2)));
      case CaptureType::Range:
        return boolean(arithmetic_.in_range(element, number(0), number(1), number(2)));
      default: return out_.give_up();
    }
  }

  Parts each_element(const Region& body) {
    out_.open();
    region(body);
    std::vector<Region> regions;
    regions.push_back(out_.close());
    out_.nest(Op::EachElement, {}, std::move(regions));
    return {};
  }

  Parts emit(const Parts& value) {
    specialisation_.results = value.kinds;
    out_.effect(Op::Emit, {out_.word_of(value)});
    if (value.kinds.size() > 1) out_.effect(Op::EmitKind, {out_.kind_of(value)});
    return {};
  }

  // A sum of mixed numbers changes type on the way, so the runtime folds it.
  Parts sum(Parts value) {
    out_.require(out_.is(kNumbers, value));
    value.kinds = KindSet::from_bits(value.kinds.bits() & kNumbers.bits());
    if (value.kinds.size() != 1) return emit(value);
    specialisation_.results = value.kinds;
    out_.effect(Op::Sum, {out_.payload(value.kinds.first(), value)});
    return {};
  }

  const Function& source_;
  Specialisation& specialisation_;
  PartsBuilder out_;
  Arithmetic arithmetic_;
  std::vector<Parts> values_;
};

}  // namespace

Function specialise_types(const Function& function, Specialisation& specialisation) {
  return Specialiser(function, specialisation).run();
}

}  // namespace pelemay
