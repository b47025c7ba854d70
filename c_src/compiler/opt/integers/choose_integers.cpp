// Range analysis and representation selection give each integer an interval, and the cheapest
// machine type that holds it. An operation gets an overflow check only if its interval does not
// fit.
//
//     %1:int = And %0 255:int              %1:i64 = And %0 255:i64
//     %2:int = Mul %1 %1           =>      %2:i64 = Mul %1 %1
//     %3:int = Mul %0 %2                   %3:i64 = Mul %0 %2
//                                          Check[too_wide] (that %3 did not overflow)
//
// A value that a loop carries starts with the interval of its initial value. The pass runs again,
// with widening, until every next value stays within its interval, and then once more to narrow
// them.
#include <utility>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/integers/integer_builder.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

// These are the ranges of the values that loops carry, from one attempt to the next.
struct CarriedRanges {
  static constexpr int kLastAttempt = 5;

  // A bound that `value` passes is widened as far as it can go. In the last attempt, all are.
  void cover(Value parameter, Range value) {
    Range& range = assumed.try_emplace(parameter, value).first->second;
    seen[parameter] = hull(seen.try_emplace(parameter, value).first->second, value);
    if (attempt >= kLastAttempt) range = kAnyRange;
    have_grown |= !value.within(range);
    if (value.low < range.low) range.low = value.is_natural() ? 0 : kWideMin;
    if (value.high > range.high) range.high = kWideMax;
  }

  int attempt = 0;
  std::map<Value, Range> assumed;
  std::map<Value, Range> seen;  // in this attempt
  bool have_grown = false;
};

class IntegerChoice : public Rewriter {
 public:
  IntegerChoice(const Function& function, const Signature& signature, CarriedRanges& carried)
      : Rewriter(function),
        definitions_(function),
        integers_(out_, signature.width,
                  contains(function.root, Op::Quot) || contains(function.root, Op::Rem) ||
                      contains(function.root, Op::Div)),
        chosen_(function.types.size()),
        carried_(carried) {
    integers_.is_program = signature.is_program();
  }

 private:
  void rewrite(const Instruction& instruction) override {
    const Values& operands = instruction.operands;
    if (instruction.op == Op::If) {
      const auto arm = [&](size_t side) -> std::function<Values()> {
        return [&, side] {
          rewrite_body(instruction.regions[side]);
          return instruction.regions[side].outputs;
        };
      };
      merge(instruction, arm(0), arm(1));
    } else if (instruction.op == Op::Vector) {
      integers_.in_vector = true;
      copy(instruction);
      integers_.in_vector = false;
    } else if (info(instruction.op).has(kCarries)) {
      repeat(instruction);
    } else if (instruction.op == Op::Variable && is_integer(instruction.result())) {
      rename(instruction.results,
             {out_.variable(integers_.as(integers_.word_type({kAnyRange}), of(operands[0])))});
    } else if (instruction.op == Op::Set && is_integer(operands[0])) {
      out_.set(renamed(operands[0]),
               integers_.as(integers_.word_type({kAnyRange}), of(operands[1])));
    } else if (instruction.op == Op::Select && is_integer(operands[1])) {
      merge(instruction, [&] { return Values{operands[1]}; }, [&] { return Values{operands[2]}; });
    } else if (!instruction.results.empty() && is_integer(instruction.result())) {
      chosen_[instruction.result().id] = define(instruction);
    } else if (!operands.empty() && is_integer(operands[0])) {
      consume(instruction);
    } else {
      copy(instruction);
    }
  }

  Integer define(const Instruction& instruction) {
    const Values& operands = instruction.operands;
    switch (instruction.op) {
      case Op::Const: return IntegerBuilder::constant(instruction.immediate);
      case Op::FromHalves: return integers_.from_halves(renamed(operands[0]), renamed(operands[1]));
      case Op::Convert:
        if (instruction.immediate != 0)
          return integers_.from_word(renamed(operands[0]), Format::of_code(instruction.immediate));
        return source_.type_of(operands[0]) == Type::F64
                   ? integers_.from_float(renamed(operands[0]), uncut(operands[0]))
                   : integers_.from_input(renamed(operands[0]));
      case Op::Get: {
        const Value value = out_.get(renamed(operands[0]));
        return {IntegerBuilder::limit(out_.type_of(value)), value};
      }
      case Op::Neg:
        return integers_.arithmetic(Op::Sub, IntegerBuilder::constant(0), of(operands[0]));
      default:
        return integers_.arithmetic(instruction.op, of(operands.front()), of(operands.back()));
    }
  }

  void repeat(const Instruction& owner) {
    const Values& parameters = owner.parameters;
    std::vector<Type> types;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Value parameter = parameters[i];
      if (is_integer(parameter)) carried_.cover(parameter, of(owner.operands[i]).range);
      types.push_back(is_integer(parameter) ? integers_.word_type({carried_.assumed[parameter]})
                                            : source_.type_of(parameter));
    }
    std::vector<Builder::Body> bodies;
    for (const Region& region : owner.regions) {
      bodies.emplace_back([&](const Values& now) {
        receive(parameters, parameters, now);
        const Values outputs = rewrite_body(region);
        return &region == &owner.regions.back() ? pass(region.outputs, parameters, types) : outputs;
      });
    }
    receive(owner.results, parameters,
            out_.carry(owner.op, pass(owner.operands, parameters, types), bodies));
  }

  // This gives the new values to carry in `parameters`.
  Values pass(const Values& old, const Values& parameters, const std::vector<Type>& types) {
    Values now = renamed(old);
    for (size_t i = 0; i < old.size(); ++i) {
      if (!is_integer(old[i])) continue;
      carried_.cover(parameters[i], of(old[i]).range);
      now[i] = integers_.as(types[i], of(old[i]));
    }
    return now;
  }

  void receive(const Values& old, const Values& parameters, const Values& now) {
    rename(old, now);
    for (size_t i = 0; i < old.size(); ++i) {
      if (!is_integer(old[i])) continue;
      const Range bounds = IntegerBuilder::limit(out_.type_of(now[i]));
      chosen_[old[i].id] = {clamp(carried_.assumed[parameters[i]], bounds), now[i]};
    }
  }

  // A conversion cuts the fraction off by itself, and rounding is that after adding almost a half.
  Value uncut(Value whole) {
    const Instruction& math = definitions_.of(whole);
    if (math.op != Op::Math) return renamed(whole);
    const Value real = renamed(math.operands[0]);
    if (math.math() == MathFn::Trunc) return real;
    if (math.math() != MathFn::Round) return renamed(whole);
    const Value half = out_.apply(Op::CopySign, {out_.real(0x1.fffffffffffffp-2), real});
    return out_.apply(Op::Add, {real, half});
  }

  void consume(const Instruction& instruction) {
    const Integer& a = of(instruction.operands[0]);
    if (instruction.op == Op::Sum) {
      integers_.add_to_sum(a);
    } else if (instruction.op == Op::Wrap) {
      rename(instruction.results, {integers_.wrapped(a)});
    } else if (instruction.op != Op::Convert) {
      rename(instruction.results,
             {integers_.compare(instruction.op, a, of(instruction.operands[1]))});
    } else if (source_.type_of(instruction.result()) == Type::F64) {
      rename(instruction.results, {integers_.to_float(a)});
    } else {
      rename(instruction.results, {integers_.as(Type::I64, a)});
    }
  }

  // This rewrites an If or a Select. Each arm rewrites its code and gives its old values. The two
  // sides of an integer result are then converted to one representation, each inside its own arm.
  void merge(const Instruction& choice, const Builder::Arm& then, const Builder::Arm& otherwise) {
    const Value test = renamed(choice.operands[0]);
    const Values& results = choice.results;
    if (const auto known = out_.constant_of(test)) {
      const Values taken = *known != 0 ? then() : otherwise();
      rename(results, renamed(taken));
      for (size_t i = 0; i < results.size(); ++i) chosen_[results[i].id] = of(taken[i]);
      return;
    }

    out_.open();
    const Values left = then();
    Region left_region = out_.close();
    out_.open();
    const Values right = otherwise();
    Region right_region = out_.close();

    const auto finish = [&](Region region, const Values& side) {
      out_.open(std::move(region));
      Values outputs;
      for (size_t i = 0; i < side.size(); ++i) {
        outputs.push_back(
            is_integer(side[i])
                ? integers_.as(integers_.common_type(of(left[i]), of(right[i])), of(side[i]))
                : renamed(side[i]));
      }
      return out_.close(std::move(outputs));
    };
    left_region = finish(std::move(left_region), left);
    right_region = finish(std::move(right_region), right);
    rename(results, out_.join(test, std::move(left_region), std::move(right_region)));

    for (size_t i = 0; i < results.size(); ++i) {
      const Value value = renamed(results[i]);
      const Range bounds = IntegerBuilder::limit(out_.type_of(value));
      chosen_[results[i].id] = {clamp(hull(of(left[i]).range, of(right[i]).range), bounds), value};
    }
  }

  [[nodiscard]] bool is_integer(Value old) const { return source_.type_of(old) == Type::Int; }
  [[nodiscard]] const Integer& of(Value old) const { return chosen_[old.id]; }

  Definitions definitions_;
  IntegerBuilder integers_;
  std::vector<Integer> chosen_;
  CarriedRanges& carried_;
};

}  // namespace

Function choose_integers(const Function& function, const Specialisation& specialisation) {
  // Each attempt takes as long as the first, which only small code that will run often repays.
  constexpr size_t kMostInstructions = 4000;
  const bool infers = specialisation.options.runs("infer_loop_ranges") &&
                      specialisation.kernel != kProfilingKernel &&
                      count_instructions(function.root) <= kMostInstructions;
  bool may_narrow = infers;
  for (CarriedRanges carried{infers ? 0 : CarriedRanges::kLastAttempt};;) {
    Function chosen = IntegerChoice(function, specialisation.signature, carried).run(kMachine);
    const bool narrows =
        !carried.have_grown && std::exchange(may_narrow, false) && carried.seen != carried.assumed;
    if (!carried.have_grown && !narrows) return chosen;
    carried = {carried.attempt + 1, narrows ? carried.seen : carried.assumed};
  }
}

}  // namespace pelemay
