#include "compiler/opt/lanes/lane_iteration.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

struct Unfit {};

class Walker {
 public:
  // `read` gives what a variable holds at the start of the round, or a value from before the loop.
  Walker(Builder& out, const Function& source, const Instruction& loop, bool narrow,
         std::function<Value(Value)> read)
      : out_(out),
        source_(source),
        goes_on_(loop.regions[0].body.at(0).operands.at(0)),
        narrow_(narrow),
        read_(std::move(read)),
        taken_(out.truth(true)) {
    for (const Instruction& each : source.root.body) {
      if (each.op == Op::Const) constants_[each.result()] = each.immediate;
    }
    body(loop.regions[1]);
    require(get(goes_on_));
    if (sum_) require(out_.apply(Op::IsFinite, {*sum_}));
    if (outside_) require(out_.apply(Op::LessEqual, {word(0), *outside_}));
    std::erase_if(held, [this](const auto& each) { return own_.contains(each.first); });
  }

  std::map<Value, Value> held;  // by the variables from before the loop that it sets
  Wide spent = 0;
  bool needs_words = false;

 private:
  Values body(const Region& region) {
    for (const Instruction& instruction : region.body) step(instruction);
    return of(region.outputs);
  }

  void step(const Instruction& instruction) {
    const Values& old = instruction.operands;
    switch (instruction.op) {
      case Op::If: return branch(instruction);
      case Op::Spend: spent += out_.constant_of(taken_) ? instruction.immediate : 0; return;
      case Op::Variable:
        own_.insert(instruction.result());
        held[instruction.result()] = of(old[0]);
        return;
      case Op::Get: values_[instruction.result()] = get(old[0]); return;
      case Op::Set: held[old[0]] = of(old[1]); return;
      case Op::Check:
        if (finite_.contains(old[0]) && out_.constant_of(taken_)) {
          // One test will do for all: the sum is not finite if any is not, and seldom otherwise.
          sum_ = sum_ ? out_.apply(Op::Add, {*sum_, finite_[old[0]]}) : finite_[old[0]];
          return;
        }
        if (!narrow_ || instruction.bailout().reason != BailoutReason::TooWide ||
            constants_.contains(old[0]))
          require(of(old[0]));
        return;
      default: values_[instruction.result()] = compute(instruction);
    }
  }

  Value compute(const Instruction& instruction) {
    const Op op = instruction.op;
    if (info(op).effect != Effect::None || instruction.calls_library() || op == Op::IsAligned ||
        op == Op::HasRoom)
      throw Unfit{};
    const Type type = source_.type_of(instruction.result());
    const Values in = of(instruction.operands);
    if (op == Op::Quot || op == Op::Rem) {
      const Wide divisor = out_.constant_of(in[1]).value_or(0);
      if (divisor <= 0 || (divisor & (divisor - 1)) != 0) throw Unfit{};
    }

    constexpr std::array kNarrow = {Op::Add,   Op::Sub,    Op::And,          Op::Or,
                                    Op::Xor,   Op::Not,    Op::Less,         Op::LessEqual,
                                    Op::Equal, Op::Select, Op::AddOverflows, Op::SubOverflows,
                                    Op::Filter};
    needs_words |= std::ranges::find(kNarrow, op) == kNarrow.end() || type == Type::F64;

    const Value result = out_.make(op, type, in, instruction.attributes());
    if (op == Op::IsFinite && instruction.immediate == 0) finite_[instruction.result()] = in[0];
    // Negative outside the window. A lane that leaves it on a side not taken only stops early.
    if (narrow_ && (op == Op::Add || op == Op::Sub)) {
      const Value shifted = out_.apply(Op::Sub, {result, word(-kLaneWindow)});
      outside_ = outside_ ? out_.apply(Op::Or, {*outside_, shifted}) : shifted;
    }
    return result;
  }

  [[nodiscard]] bool goes_on_in(const Region& region) const {
    bool found = false;
    walk(region, [&](const Instruction& each) {
      found |= each.op == Op::Set && each.operands[0] == goes_on_;
    });
    return found;
  }

  [[nodiscard]] bool fails(const Region& region) const {
    return std::ranges::any_of(region.body, [this](const Instruction& each) {
      return each.op == Op::RuntimeCall ||
             (each.op == Op::Check && constants_.contains(each.operands[0]));
    });
  }

  // The way out of the loop is left to the code that runs one element at a time.
  void branch(const Instruction& instruction) {
    const Value test = of(instruction.operands[0]);
    const auto& sides = instruction.regions;
    const auto only = [&](bool way) {
      require(way ? test : out_.negated(test));
      const Values outputs = body(sides[way ? 0 : 1]);
      for (size_t i = 0; i < outputs.size(); ++i) values_[instruction.results[i]] = outputs[i];
    };
    if (const auto known = out_.constant_of(test)) return only(*known != 0);
    if (fails(sides[0]) != fails(sides[1])) return only(fails(sides[1]));
    const auto ends = [&](size_t side) {
      return !goes_on_in(sides[side]) && sets_outer_variable(sides[side]);
    };
    if (ends(0) != ends(1)) return only(ends(1));

    const Value outer = taken_;
    const std::map<Value, Value> before = held;
    taken_ = out_.both(outer, test);
    const Values then = body(sides[0]);
    const std::map<Value, Value> after_then = std::exchange(held, before);
    taken_ = out_.both(outer, out_.negated(test));
    const Values otherwise = body(sides[1]);
    taken_ = outer;

    for (auto& [variable, value] : held) {
      if (!after_then.contains(variable) && !own_.contains(variable))
        value = out_.select(test, read_(variable), value);
    }
    for (const auto& [variable, value] : after_then) {
      if (!own_.contains(variable) || before.contains(variable))
        held[variable] = out_.select(test, value, get(variable));
    }
    for (size_t i = 0; i < then.size(); ++i)
      values_[instruction.results[i]] = out_.select(test, then[i], otherwise[i]);
  }

  [[nodiscard]] bool sets_outer_variable(const Region& region) const {
    std::set<Value> own = own_;
    bool found = false;
    walk(region, [&](const Instruction& each) {
      if (each.op == Op::Variable) own.insert(each.result());
      found |= each.op == Op::Set && !own.contains(each.operands[0]);
    });
    return found;
  }

  void require(Value holds) {
    const Value needed = out_.either(out_.negated(taken_), holds);
    if (out_.constant_of(needed) == 0) throw Unfit{};
    out_.check(needed, BailoutReason::Unsupported);
  }

  Value word(Wide value) { return out_.constant(Type::I64, value); }
  Value get(Value variable) { return held.contains(variable) ? held[variable] : read_(variable); }

  Value of(Value old) {
    if (constants_.contains(old)) return out_.constant(source_.type_of(old), constants_[old]);
    return values_.contains(old) ? values_[old] : read_(old);
  }

  Values of(const Values& old) {
    Values now;
    for (const Value value : old) now.push_back(of(value));
    return now;
  }

  Builder& out_;
  const Function& source_;
  Value goes_on_;
  bool narrow_;
  std::function<Value(Value)> read_;
  Value taken_;
  std::optional<Value> outside_;
  std::optional<Value> sum_;
  std::map<Value, Value> finite_;  // the float, by the old result of its IsFinite
  std::map<Value, Wide> constants_;
  std::map<Value, Value> values_;
  std::set<Value> own_;
};

// Among what is left of the round once it has no checks for an overflow of 64 bits.
bool has_wide_constant(const Function& source, const Instruction& loop, LaneIteration plan) {
  Builder out;
  plan.lane_bits = 32;
  std::vector<Region> iteration;
  iteration.push_back(make_lane_iteration(out, source, loop, plan, [&](Value old) {
    return out.make(Op::Input, source.type_of(old), {}, old.id);
  }));
  out.nest(Op::LaneLoop, {}, std::move(iteration[0]));
  return std::ranges::any_of(remove_dead_code(out.finish()).root.body, [](const Instruction& each) {
    return each.op == Op::Const && (each.immediate < -kLaneWindow || each.immediate >= kLaneWindow);
  });
}

// False if a variable that was taken for a constant is none.
bool note_constants(LaneIteration& plan, const Function& source, const Builder& out,
                    const Walker& walker) {
  for (const auto& [variable, value] : walker.held) {
    const auto constant = out.constant_of(value);
    if (plan.constants.contains(variable) && constant != plan.constants[variable]) return false;
    if (constant && source.type_of(variable) != Type::F64 && source.type_of(variable) != Type::Ref)
      plan.constants[variable] = *constant;
  }
  return true;
}

void choose_columns(LaneIteration& plan, const Walker& walker, const std::map<Value, Value>& read,
                    const std::function<bool(Value)>& varies) {
  for (const auto& [variable, value] : walker.held) {
    if (!plan.constants.contains(variable) &&
        (!read.contains(variable) || read.at(variable) != value))
      plan.columns.push_back(variable);
  }
  plan.changed = plan.columns.size();
  for (const auto& [old, value] : read) {
    if (std::ranges::find(plan.columns, old) == plan.columns.end())
      (varies(old) ? plan.columns : plan.shared).push_back(old);
  }
}

}  // namespace

// Each constant that it finds may settle a branch, and so show another.
std::optional<LaneIteration> plan_lane_iteration(const Function& source, const Instruction& loop,
                                                 const std::function<bool(Value)>& varies) try {
  const Region& test = loop.regions[0];
  if (test.body.size() != 1 || test.body[0].op != Op::Get) return std::nullopt;

  for (LaneIteration plan;;) {
    Builder out;
    std::map<Value, Value> read;
    const Walker walker(out, source, loop, false, [&](Value old) {
      const Type type = source.type_of(old);
      if (plan.constants.contains(old)) return out.constant(type, plan.constants[old]);
      return read[old] = out.make(Op::Column, type, {}, old.id);
    });

    const size_t known = plan.constants.size();
    if (!note_constants(plan, source, out, walker)) return std::nullopt;
    if (plan.constants.size() > known) continue;

    choose_columns(plan, walker, read, varies);

    const auto has = [&](const Values& values, Type type) {
      return std::ranges::any_of(values,
                                 [&](Value value) { return source.type_of(value) == type; });
    };
    const auto any_is = [&](Type type) {
      return has(plan.columns, type) || has(plan.shared, type);
    };
    if (plan.changed == 0 || plan.columns.size() > kMostColumns || any_is(Type::Ref) ||
        any_is(Type::I128))
      return std::nullopt;
    if (std::ranges::count(out.finish().types, Type::I128) > 0) return std::nullopt;
    plan.lane_bits =
        walker.needs_words || any_is(Type::F64) || has_wide_constant(source, loop, plan) ? 64 : 32;
    plan.spent = walker.spent;
    return plan;
  }
} catch (const Unfit&) {
  return std::nullopt;
}

Region make_lane_iteration(Builder& out, const Function& source, const Instruction& loop,
                           const LaneIteration& plan, const std::function<Value(Value)>& shared) {
  out.open();
  const Walker walker(out, source, loop, plan.lane_bits == 32, [&](Value old) {
    if (plan.constants.contains(old))
      return out.constant(source.type_of(old), plan.constants.at(old));
    const auto column = std::ranges::find(plan.columns, old);
    return column == plan.columns.end()
               ? shared(old)
               : out.make(Op::Column, source.type_of(old), {}, column - plan.columns.begin());
  });
  for (size_t i = 0; i < plan.changed; ++i) {
    out.make(Op::Column, source.type_of(plan.columns[i]), {}, i);
    out.effect(Op::SetColumn, {walker.held.at(plan.columns[i])}, i);
  }
  return out.close({out.constant(Type::I64, 0)});
}

}  // namespace pelemay
