#include "compiler/opt/lanes/lane_iteration.hpp"

#include <algorithm>
#include <utility>

#include "compiler/analysis/outcomes.hpp"
#include "compiler/opt/branches/if_converter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay::ir {
namespace {

struct Unfit {};

// A lane whose check fails only stops, and scalar code then takes over, so no check has a reason.
constexpr BailoutReason kStops = BailoutReason::None;

class LaneConverter : public IfConverter {
 public:
  // `read` gives a parameter of the loop, or a value from before it.
  LaneConverter(Builder& out, const InnerLoop& inner, bool is_narrow, const Lookup& read)
      : IfConverter(inner.source, out,
                    [&out, inner, read](Value old) {
                      const auto constant = inner.definitions.constant(old);
                      return constant ? out.constant(inner.source.type_of(old), *constant)
                                      : read(old);
                    }),
        definitions_(inner.definitions),
        is_narrow_(is_narrow),
        outcomes_(inner.definitions) {
    const Instruction& loop = inner.loop;
    const Value test = loop.regions[0].outputs[0];
    goes_on_ = loop.next().at(std::ranges::find(loop.parameters, test) - loop.parameters.begin());
    outcomes_.assume(test, true);
    rewrite_body(loop.regions[1]);
    stop_unless(decided(goes_on_));
    outcomes_.assume(goes_on_, true);
    for (size_t i = 0; i < loop.parameters.size(); ++i)
      next[loop.parameters[i]] = decided(loop.next()[i]);
    if (sum_) stop_unless(out_.apply(Op::IsFinite, {*sum_}));
    if (outside_) stop_unless(out_.apply(Op::LessEqual, {out_.word(0), *outside_}));
  }

  std::map<Value, Value> next;  // by the loop's parameters
  Wide spent = 0;
  bool needs_words = false;
  bool divides = false;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::If) return branch(instruction);
    if (instruction.op == Op::Check) return check(instruction);
    if (instruction.op == Op::Spend && instruction.operands.empty())
      return IfConverter::rewrite(instruction);
    const Value result = compute(instruction);
    rename(instruction.results, {result});
  }

  void spend(Wide nanoseconds) override { spent += nanoseconds; }

  // A side that leaves the loop or the kernel is left to the scalar code.
  void branch(const Instruction& instruction) {
    const Value test = decided(instruction.operands[0]);
    std::array sides = {outcomes_, outcomes_};
    const auto leaves = [&](size_t side) {
      sides[side].assume(instruction.operands[0], side == 0);
      return sides[side].of(goes_on_) == false ||
             std::ranges::any_of(instruction.regions[side].body, [this](const Instruction& each) {
               return each.op == Op::RuntimeCall ||
                      (each.op == Op::Check && definitions_.constant(each.operands[0]));
             });
    };
    const bool then_leaves = leaves(0);
    if (then_leaves == leaves(1) || out_.constant_of(test)) {
      open_.push_back(&instruction);
      convert(instruction, test);
      return open_.pop_back();
    }
    stop_unless(then_leaves ? out_.negated(test) : test);
    outcomes_ = sides[then_leaves ? 1 : 0];
    follow(instruction, !then_leaves);
  }

  Values rewrite_side(const Region& side) override {
    const Outcomes outer = outcomes_;
    outcomes_.assume(open_.back()->operands[0], mask_.back().second);
    const Values outputs = rewrite_body(side);
    outcomes_ = outer;
    return outputs;
  }

  void check(const Instruction& instruction) {
    const Instruction& test = definitions_.of(instruction.operands[0]);
    if (test.op == Op::IsFinite && test.immediate == 0 && mask_.empty()) {
      // One test will do for all: the sum is not finite if any term is not, and seldom otherwise.
      const Value term = renamed(test.operands[0]);
      sum_ = sum_ ? out_.apply(Op::Add, {*sum_, term}) : term;
    } else if (!is_narrow_ || instruction.bailout().reason != BailoutReason::TooWide ||
               test.op == Op::Const) {
      stop_unless(renamed(instruction.operands[0]));
    }
  }

  Value compute(const Instruction& instruction) {
    const Op op = instruction.op;
    if (!info(op).is_pure() || instruction.calls_library() || op == Op::IsAligned ||
        op == Op::HasRoom)
      throw Unfit{};
    const Type type = source_.type_of(instruction.result());
    Values in;
    for (const Value operand : instruction.operands) in.push_back(decided(operand));
    constexpr std::array kNarrow = {Op::Add,   Op::Sub,    Op::And,          Op::Or,
                                    Op::Xor,   Op::Not,    Op::Less,         Op::LessEqual,
                                    Op::Equal, Op::Select, Op::AddOverflows, Op::SubOverflows,
                                    Op::Filter};
    needs_words |= std::ranges::count(kNarrow, op) == 0 || type == Type::F64;
    if (type == Type::I128) throw Unfit{};

    const auto divisor = static_cast<uint64_t>(out_.constant_of(in.back()).value_or(0));
    if ((op == Op::Quot || op == Op::Rem) && !std::has_single_bit(divisor)) return divide(op, in);
    const Value result = out_.make(op, type, in, instruction.attributes());
    // This is negative outside the window. A lane that leaves it on a side not taken only stops
    // early.
    if (is_narrow_ && (op == Op::Add || op == Op::Sub)) {
      const Value shifted = out_.apply(Op::Sub, {result, out_.word(-kLaneWindow)});
      outside_ = outside_ ? out_.apply(Op::Or, {*outside_, shifted}) : shifted;
    }
    return result;
  }

  // No vector unit divides integers. Below 2^51, a quotient of doubles is further from the next
  // whole number than rounding can move it, so cutting off its fraction gives the exact one.
  Value divide(Op op, const Values& in) {
    divides = true;
    Values reals;
    for (const Value operand : in) {
      const Value shifted = out_.apply(Op::Sub, {operand, out_.word(-power_of_two(50))});
      const Value beyond = out_.apply(Op::And, {shifted, out_.word(-power_of_two(51))});
      stop_unless(out_.apply(Op::Equal, {beyond, out_.word(0)}));
      reals.push_back(out_.make(Op::ConvertSmall, Type::F64, {operand}));
    }
    Value result = out_.math(MathFn::Trunc, {out_.apply(Op::Div, reals)});
    if (op == Op::Rem)
      result = out_.apply(Op::ExactMulAdd, {result, out_.apply(Op::Neg, {reals[1]}), reals[0]});
    return out_.make(Op::ConvertSmall, Type::I64, {result});
  }

  // A test that has been checked, or that masks the code in hand, is a constant there.
  Value decided(Value old) {
    const auto outcome = source_.type_of(old) == Type::Bool ? outcomes_.of(old) : std::nullopt;
    return outcome ? out_.truth(*outcome) : renamed(old);
  }

  void stop_unless(Value holds) {
    if (mask_.empty() && out_.constant_of(holds) == 0) throw Unfit{};
    require(holds, kStops);
  }

  const Definitions& definitions_;
  bool is_narrow_;
  Value goes_on_;      // the old value that says whether there is another iteration
  Outcomes outcomes_;  // of the old tests, in the code in hand
  std::vector<const Instruction*> open_;  // the branches that are being converted
  std::optional<Value> outside_;
  std::optional<Value> sum_;
};

// The constants that matter are those that are left once the checks for overflow have gone.
bool has_wide_constant(const InnerLoop& inner, LaneIteration plan) {
  Builder out;
  plan.lane_bits = 32;
  out.nest(Op::LaneLoop, {}, make_lane_iteration(out, inner, plan, [&](Value old) {
             return out.make(Op::Column, inner.source.type_of(old), {}, kMostColumns + old.id);
           }));
  return any_of(remove_dead_code(out.finish()).root, [](const Instruction& each) {
    return each.op == Op::Const && (each.immediate < -kLaneWindow || each.immediate >= kLaneWindow);
  });
}

// This notes the parameters that an iteration leaves constant, and says whether one is new.
bool learn_constants(LaneIteration& plan, const InnerLoop& inner, const LaneConverter& converter,
                     const Builder& out) {
  const size_t known = plan.constants.size();
  for (const auto& [parameter, value] : converter.next) {
    const auto constant = out.constant_of(value);
    if (plan.constants.contains(parameter) && constant != plan.constants[parameter]) throw Unfit{};
    const Type type = inner.source.type_of(parameter);
    if (constant && type != Type::F64 && type != Type::Ref) plan.constants[parameter] = *constant;
  }
  return plan.constants.size() > known;
}

// The parameters that an iteration changes are the first columns. Any other value that `code`
// reads is a column if it differs between lanes, and is shared if it does not.
void choose_columns(LaneIteration& plan, const LaneConverter& converter, const Function& code,
                    std::map<Value, Value>& read, const std::function<bool(Value)>& varies) {
  for (const auto& [parameter, value] : converter.next) {
    if (!plan.constants.contains(parameter) && read[parameter] != value)
      plan.columns.push_back(parameter);
  }
  plan.changed = plan.columns.size();
  std::set<Value> used;
  for (const Value column : plan.columns) used.insert(converter.next.at(column));
  walk(code.root,
       [&](const Instruction& each) { used.insert(each.operands.begin(), each.operands.end()); });
  for (const auto& [old, value] : read) {
    if (std::ranges::count(plan.columns, old) == 0 && used.contains(value))
      (varies(old) ? plan.columns : plan.shared).push_back(old);
  }
}

}  // namespace

// Each constant that it finds may decide a branch, and so show another.
std::optional<LaneIteration> plan_lane_iteration(const InnerLoop& inner,
                                                 const std::function<bool(Value)>& varies) try {
  const Values& parameters = inner.loop.parameters;
  if (std::ranges::count(parameters, inner.loop.regions[0].outputs[0]) == 0 ||
      !inner.loop.regions[0].body.empty())
    return std::nullopt;
  const auto has = [&](const Values& values, Type type) {
    return std::ranges::any_of(values,
                               [&](Value each) { return inner.source.type_of(each) == type; });
  };

  for (LaneIteration plan;;) {
    Builder out;
    std::map<Value, Value> read;
    const LaneConverter converter(out, inner, false, [&](Value old) {
      const Type type = inner.source.type_of(old);
      if (plan.constants.contains(old)) return out.constant(type, plan.constants[old]);
      return read.try_emplace(old, out.parameter(type)).first->second;
    });

    if (learn_constants(plan, inner, converter, out)) continue;
    choose_columns(plan, converter, out.finish(), read, varies);

    const auto any_is = [&](Type type) {
      return has(plan.columns, type) || has(plan.shared, type);
    };
    if (plan.changed == 0 || plan.columns.size() > kMostColumns || any_is(Type::Ref) ||
        any_is(Type::I128))
      return std::nullopt;
    const bool is_wide =
        converter.needs_words || any_is(Type::F64) || has_wide_constant(inner, plan);
    plan.lane_bits = is_wide ? 64 : 32;
    if (converter.divides) plan.least_lanes = 8;
    plan.spent = converter.spent;
    return plan;
  }
} catch (const Unfit&) {
  return std::nullopt;
}

Region make_lane_iteration(Builder& out, const InnerLoop& inner, const LaneIteration& plan,
                           const Rewriter::Lookup& shared) {
  const auto read = [&](Value old) {
    const Type type = inner.source.type_of(old);
    const auto column = std::ranges::find(plan.columns, old);
    if (column != plan.columns.end())
      return out.make(Op::Column, type, {}, column - plan.columns.begin());
    if (std::ranges::count(plan.shared, old) > 0) return shared(old);
    // Any other value only passes through.
    return out.constant(type, plan.constants.contains(old) ? plan.constants.at(old) : 0);
  };
  out.open();
  const LaneConverter converter(out, inner, plan.lane_bits == 32, read);
  for (size_t i = 0; i < plan.changed; ++i) {
    read(plan.columns[i]);
    out.effect(Op::SetColumn, {converter.next.at(plan.columns[i])}, i);
  }
  return out.close();
}

}  // namespace pelemay::ir
