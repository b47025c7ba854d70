#include "compiler/lower/unrolling.hpp"

#include <algorithm>
#include <utility>

#include "compiler/analysis/range.hpp"
#include "compiler/refusals.hpp"

namespace pelemay {
namespace {

using namespace ir;

// This many iterations take the bits of a 32-bit number, one at a time.
constexpr int kMostIterations = 33;
// A TailCall must be small enough to be held as its fields.
constexpr size_t kMostArguments = 16;
// The analysis places the atoms above all the integers, so that one interval can hold any term.
constexpr Wide kFirstAtom = power_of_two(120);
constexpr Range kEitherTruth = {0, 1};

// Intervals is an abstract interpreter for one iteration. Its result need not be sound, because a
// bound that is too low costs only time. A Bool's interval is within kEitherTruth.
class Intervals {
 public:
  Intervals(const ElixirBuilder& out, std::map<Value, Range> parameters)
      : out_(out), ranges_(std::move(parameters)) {}

  // `run` returns the interval of a region's output, or nothing if the region raises.
  std::optional<Range> run(const Region& region) {
    for (const Instruction& each : region.body) {
      const auto result = each.results.empty() ? kAnyRange : evaluate(each);
      if (!result) return std::nullopt;
      if (!each.results.empty()) ranges_[each.result()] = *result;
    }
    return region.outputs.empty() ? kAnyRange : of(region.outputs[0]);
  }

  std::vector<Range> next;  // the arguments of the calls that may be reached, if there are any

 private:
  [[nodiscard]] Range of(Value value) const {
    if (const auto atom = out_.atom_of(value)) return {kFirstAtom + *atom, kFirstAtom + *atom};
    const bool is_bool = out_.type_of(value) == Type::Bool;
    if (const auto n = is_bool ? out_.constant_of(value) : out_.integer_of(value)) return {*n, *n};
    return ranges_.contains(value) ? ranges_.at(value) : is_bool ? kEitherTruth : kAnyRange;
  }

  static Range truth(bool must, bool may) { return {must ? 1 : 0, may ? 1 : 0}; }

  std::optional<Range> evaluate(const Instruction& each) {
    std::vector<Range> in;
    for (const Value operand : each.operands) in.push_back(of(operand));
    const Range a = in.empty() ? kAnyRange : in.front();
    const Range b = in.empty() ? kAnyRange : in.back();
    const bool is_bool = out_.type_of(each.result()) == Type::Bool;
    switch (each.op) {
      case Op::Raise: return std::nullopt;
      case Op::Guard: return run(each.regions[0]).value_or(Range{});
      case Op::If: {
        const auto then = a.high > 0 ? run(each.regions[0]) : std::nullopt;
        const auto otherwise = a.low == 0 ? run(each.regions[1]) : std::nullopt;
        return then && otherwise ? hull(*then, *otherwise) : then ? then : otherwise;
      }
      case Op::TailCall:
        if (next.empty()) next = in;
        std::ranges::transform(next, in, next.begin(), hull);
        return kAnyRange;
      case Op::Box: return a == kAnyRange ? a : Range{kFirstAtom + a.low, kFirstAtom + a.high};
      case Op::IsKind:
        return truth(KindSet::from_bits(each.immediate).has(Kind::Integer) && a.within(kWordRange),
                     true);
      case Op::Same:
      case Op::Equal: return truth(a.is_single() && a == b, a.low <= b.high && b.low <= a.high);
      case Op::Less: return truth(a.high < b.low, a.low < b.high);
      case Op::LessEqual: return truth(a.high <= b.low, a.low <= b.high);
      case Op::Not: return Range{1 - a.high, 1 - a.low};
      case Op::Or:
        return is_bool ? Range{a.low | b.low, a.high | b.high} : result_range(Op::Or, a, b);
      case Op::And:
        return is_bool ? Range{a.low & b.low, a.high & b.high} : result_range(Op::And, a, b);
      case Op::Neg: return result_range(Op::Sub, {}, a);
      default:
        return info(each.op).immediate == Immediate::Bits ? result_range(each.op, a, b)
                                                          : of(each.result());
    }
  }

  const ElixirBuilder& out_;
  std::map<Value, Range> ranges_;
};

// `count_iterations` takes each argument that is no literal to be a natural number of `bits` bits.
// It runs the iteration until no call is reached. Intervals cannot show that a halving stops at 1,
// so it also accepts the iteration at which a shrinking argument is left with one value.
std::optional<int> count_iterations(const ElixirBuilder& out, const Region& iteration,
                                    const Values& parameters, const Values& arguments, int bits) {
  const Range any = {0, power_of_two(bits) - 1};
  std::map<Value, Range> now;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto literal = out.integer_of(arguments[i]);
    now[parameters[i]] = literal ? Range{*literal, *literal} : any;
  }
  std::optional<int> used_up;
  for (int count = 1; count <= kMostIterations; ++count) {
    Intervals intervals(out, now);
    intervals.run(iteration);
    if (intervals.next.empty()) return count;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Range before = std::exchange(now[parameters[i]], intervals.next[i]);
      const bool shrinks = !before.is_single() && before.high < any.high;
      if (shrinks && intervals.next[i] == Range{} && count < kMostIterations) used_up = count + 1;
    }
  }
  return used_up;
}

size_t count_in_tail_position(const Region& region) {
  if (region.body.empty() || region.body.back().results != region.outputs) return 0;
  const auto& sides = region.body.back().regions;
  if (sides.size() == 2) return count_in_tail_position(sides[0]) + count_in_tail_position(sides[1]);
  return region.body.back().op == Op::TailCall ? 1 : 0;
}

}  // namespace

Value Unroller::call(const Node& definition, const Partials& arguments, const Inliner& body) {
  // A function among the arguments has no value, so nil stands for it.
  const auto values_of = [this](const Partials& all) {
    Values values;
    for (const Partial& each : all)
      values.push_back(each.as<Value>() != nullptr ? *each.as<Value>() : out_.atom(kNilAtom));
    return values;
  };
  if (definition_ == &definition)
    return nests_ ? iterate(arguments, body) : out_.term(Op::TailCall, values_of(arguments));
  if (definition_ != nullptr) refuse_size(definition.line);

  // One iteration is lowered for any arguments. It is analysed, and then thrown away.
  definition_ = &definition;
  nests_ = false;
  Partials parameters = arguments;
  for (Partial& parameter : parameters) {
    if (parameter.as<Value>() != nullptr) parameter = out_.parameter(Type::Term);
  }
  out_.open();
  const Region iteration = out_.close({force(out_, body(parameters))});
  const auto count = [&](int bits) {
    return count_iterations(out_, iteration, values_of(parameters), values_of(arguments), bits);
  };
  const auto for_narrow_inputs = count(kNarrowInputBits);
  iterations_left_ = for_narrow_inputs ? *for_narrow_inputs : count(32).value_or(0);
  const size_t calls = count_instructions(iteration, Op::TailCall);
  nests_ = calls <= 1;
  const bool bounces =
      calls == count_in_tail_position(iteration) && arguments.size() <= kMostArguments;
  if (iterations_left_ == 0 || (!nests_ && !bounces)) refuse_size(definition.line);

  const Value result = iterate(arguments, body);
  definition_ = nullptr;
  return result;
}

Value Unroller::iterate(const Partials& arguments, const Inliner& body) {
  if (iterations_left_-- <= 0) return out_.term(Op::TooDeep);
  const Value result = force(out_, body(arguments));
  if (nests_) return result;
  // A TailCall cannot carry a function, which `force` refuses.
  const size_t arity = force_each(out_, arguments).size();
  const auto go_on = [&] {
    Partials next;
    for (size_t i = 0; i < arity; ++i) next.emplace_back(out_.term(Op::Argument, {result}, i));
    return iterate(next, body);
  };
  return out_.choose(out_.apply(Op::IsTailCall, {result}), go_on,
                     [&] { return out_.term(Op::Returned, {result}); });
}

}  // namespace pelemay
