// Check hoisting with loop versioning removes a Vector's checks on floats where its inputs are too
// small to fail them: a 16-bit sample times a moderate gain is finite and small. Each value gets a
// bound on its magnitude, which the same steps work out before the loop. Rounding keeps order, so
// no value passes its bound.
//
//     Vector {                           %b = Mul 65536:f64 (Abs %gain)
//       %1 = Mul %sample %gain           If (IsFinite %b) {
//       Check (IsFinite %1)       =>       Vector { %1 = Mul %sample %gain }
//     }                                  } { (the Vector with its checks) }
#include <map>
#include <set>

#include "compiler/ir/formats.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class Bounding : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::Vector) return vector(instruction);
    if (instruction.op != Op::Check || !proved_.contains(instruction.operands[0]))
      copy(instruction);
  }

  // The version with every check is for a gain so large that the bounds prove nothing.
  void vector(const Instruction& loop) {
    inside_ = {loop.parameters.begin(), loop.parameters.end()};
    bounds_.clear();
    std::set<Value> provable;
    Value all_hold = out_.truth(true);
    for (const Instruction& each : loop.regions[0].body) {
      if (each.op == Op::Check && bounds_.contains(each.operands[0])) {
        provable.insert(each.operands[0]);
        all_hold = out_.both(all_hold, bounds_.at(each.operands[0]));
      }
      if (const auto bound = each.results.size() == 1 ? bound_of(each) : std::nullopt)
        bounds_[each.result()] = *bound;
      inside_.insert(each.results.begin(), each.results.end());
    }
    const auto version = [&](const std::set<Value>& proved) {
      return [&, proved] {
        proved_ = proved;
        copy(loop);
        proved_.clear();
        return renamed(loop.results);
      };
    };
    rename(loop.results, out_.branch(all_hold, version(provable), version({})));
  }

  // A Bool's bound is a test before the loop that holds only if the Bool always does.
  std::optional<Value> bound_of(const Instruction& each) {
    constexpr int kWidestInteger = 24;
    if (each.op == Op::LoadBytes) {
      const Format format = Format::of_code(each.immediate);
      if (format.size > kWidestInteger) return std::nullopt;
      return out_.real(static_cast<double>(power_of_two(format.size)));
    }
    if (each.operands.empty()) return std::nullopt;
    const Value last = each.operands.back();
    const auto a = size_of(each.operands[each.op == Op::Select ? 1 : 0]);
    const auto b = size_of(last);
    const bool is_outer_word = source_.type_of(last) == Type::I64 && !inside_.contains(last);
    const Wide natural = is_outer_word ? out_.constant_of(renamed(last)).value_or(-1) : -1;
    if (each.op == Op::And && natural >= 0) return b;
    if (each.op == Op::Shr && natural >= 0 && natural < each.immediate)
      return out_.real(
          static_cast<double>(power_of_two(static_cast<int>(each.immediate - natural))));
    if (!a || !b) return std::nullopt;
    return source_.type_of(each.result()) == Type::Bool ? test_of(each, *a)
                                                        : size_after(each, *a, *b);
  }

  std::optional<Value> test_of(const Instruction& each, Value size) {
    const Value last = each.operands.back();
    if (each.op == Op::IsFinite) return out_.apply(Op::IsFinite, {size}, each.immediate);
    const bool is_limit =
        each.op == Op::Less && source_.type_of(last) == Type::F64 && !inside_.contains(last);
    return is_limit ? std::optional(out_.apply(Op::Less, {size, renamed(last)})) : std::nullopt;
  }

  // Past 2^53, an integer's bound may have been rounded down.
  std::optional<Value> size_after(const Instruction& each, Value a, Value b) {
    const bool is_real = source_.type_of(each.result()) == Type::F64;
    const auto with_margin = [&](Value size) {
      return is_real ? size : out_.apply(Op::Mul, {size, out_.real(1 + 0x1p-50)});
    };
    switch (each.op) {
      case Op::Add:
      case Op::Sub:
      case Op::Select: return with_margin(out_.apply(Op::Add, {a, b}));
      case Op::Mul: return with_margin(out_.apply(Op::Mul, {a, b}));
      case Op::Div:
        return inside_.contains(each.operands[1]) ? std::nullopt
                                                  : std::optional(out_.apply(Op::Div, {a, b}));
      case Op::Neg:
      case Op::Abs:
      case Op::CopySign: return a;
      case Op::Convert: return is_real ? std::optional(a) : std::nullopt;
      case Op::Math:
        return rounds_to_integer(each.math()) ? std::optional(out_.math(MathFn::Ceil, {a}))
                                              : std::nullopt;
      default: return std::nullopt;
    }
  }

  std::optional<Value> size_of(Value old) {
    const Type type = source_.type_of(old);
    if (type != Type::F64 && type != Type::I64) return std::nullopt;
    if (bounds_.contains(old)) return bounds_.at(old);
    if (inside_.contains(old)) return std::nullopt;
    const Value value = renamed(old);
    return out_.apply(Op::Abs,
                      {type == Type::F64 ? value : out_.make(Op::Convert, Type::F64, {value})});
  }

  std::set<Value> inside_;
  std::map<Value, Value> bounds_;
  std::set<Value> proved_;
};

}  // namespace

Function hoist_float_checks(const Function& function) { return Bounding(function).run(); }

}  // namespace pelemay
