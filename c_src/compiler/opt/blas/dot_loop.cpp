#include "compiler/opt/blas/dot_loop.hpp"

#include <map>
#include <stdexcept>

#include "compiler/ir/kinds.hpp"
#include "pelemay/program_abi.h"

namespace pelemay {
namespace {

using namespace ir;

struct Symbol {
  enum class As : uint8_t {
    Truth,  // These three have a `number`.
    Integer,
    Atom,
    Tuple,
    Cursor,  // These four have a `variable` from before the loop.
    Head,
    Tail,
    Start,
    Product,  // This multiplies the heads of `variable` and `other`.
    Sum,      // This adds a Start and a Product, which are its fields.
  };
  As as = As::Truth;
  Wide number = 0;
  Value variable;
  Value other;
  std::vector<Symbol> fields;
};
using As = Symbol::As;

struct IsNoDot {};

// An Iteration runs the loop once on symbols, as if both enumerables had an element.
class Iteration {
 public:
  explicit Iteration(const Definitions& definitions) : definitions_(definitions) {}

  Symbol run(const Region& region) {
    for (const Instruction& each : region.body) {
      Symbol result = evaluate(each);
      if (!each.results.empty()) symbols_[each.result()] = std::move(result);
    }
    return region.outputs.empty() ? Symbol{} : of(region.outputs[0]);
  }

  std::map<Value, Symbol> changed;  // the variables from before the loop

 private:
  static Symbol expect(const Symbol& symbol, As as) {
    if (symbol.as != as) throw IsNoDot{};
    return symbol;
  }
  static Symbol truth(bool holds) { return {As::Truth, holds ? 1 : 0}; }

  Symbol of(Value value) {
    if (symbols_.contains(value)) return symbols_[value];
    const Instruction& definition = definitions_.of(value);
    if (definition.op != Op::Const && definition.op != Op::Box && definition.op != Op::Atom)
      throw IsNoDot{};
    return evaluate(definition);
  }

  Symbol get(Value variable) {
    if (symbols_.contains(variable)) return symbols_[variable];
    if (changed.contains(variable)) return changed[variable];
    const Values& first = definitions_.of(variable).operands;
    if (first.empty()) throw IsNoDot{};
    const Instruction& start = definitions_.of(first[0]);
    const bool is_stop_flag = start.op == Op::Atom && start.immediate == kFalseAtom;
    if (is_stop_flag) return evaluate(start);
    return {start.op == Op::Items ? As::Cursor : As::Start, 0, variable};
  }

  Symbol evaluate(const Instruction& each) {
    const Values& old = each.operands;
    switch (each.op) {
      case Op::RunAhead:
      case Op::Spend: return {};
      case Op::Get: return get(old[0]);
      case Op::Set: return (symbols_.contains(old[0]) ? symbols_ : changed)[old[0]] = of(old[1]);
      case Op::Variable: return old.empty() ? Symbol{} : of(old[0]);
      case Op::If: return run(each.regions[of(old[0]).number != 0 ? 0 : 1]);
      case Op::Const: return {As::Integer, each.immediate};
      case Op::Atom: return {As::Atom, each.immediate};
      default: break;
    }
    std::vector<Symbol> in;
    for (const Value operand : old) in.push_back(of(operand));
    return compute(each, in);
  }

  static Symbol compute(const Instruction& each, std::vector<Symbol> in) {
    switch (each.op) {
      case Op::Box: return in[0].as == As::Truth ? Symbol{As::Atom, in[0].number} : in[0];
      case Op::Not: return truth(in[0].number == 0);
      case Op::And: return truth((expect(in[0], As::Truth).number & in[1].number) != 0);
      case Op::Or: return truth((expect(in[0], As::Truth).number | in[1].number) != 0);
      case Op::Same:
        if (in[0].as > As::Atom || in[0].as != in[1].as) throw IsNoDot{};
        return truth(in[0].number == in[1].number);
      case Op::HasNext: return expect(in[0], As::Cursor), truth(true);
      case Op::Head: return {As::Head, 0, expect(in[0], As::Cursor).variable};
      case Op::Tail: return {As::Tail, 0, expect(in[0], As::Cursor).variable};
      case Op::Tuple: return {As::Tuple, 0, {}, {}, std::move(in)};
      case Op::Is: return expect(in[0], As::Tuple), truth(each.immediate == PELEMAY_IS_TUPLE);
      case Op::TupleSize: return {As::Integer, std::ssize(expect(in[0], As::Tuple).fields)};
      case Op::Field: return expect(in[0], As::Tuple).fields.at(expect(in[1], As::Integer).number);
      case Op::Mul:
        return {As::Product, 0, expect(in[0], As::Head).variable, expect(in[1], As::Head).variable};
      case Op::Plus: return expect(in[0], As::Product);
      case Op::Add:
        if (in[0].as == As::Product) std::swap(in[0], in[1]);
        return {As::Sum, 0, {}, {}, {expect(in[0], As::Start), expect(in[1], As::Product)}};
      default: throw IsNoDot{};
    }
  }

  const Definitions& definitions_;
  std::map<Value, Symbol> symbols_;
};

}  // namespace

std::optional<DotLoop> as_dot_loop(const Instruction& loop, const Definitions& definitions) try {
  Iteration iteration(definitions);
  if (iteration.run(loop.regions[0]).number == 0) return std::nullopt;
  iteration.run(loop.regions[1]);

  for (const auto& [variable, last] : iteration.changed) {
    if (last.as != As::Sum || last.fields[0].variable != variable || iteration.changed.size() != 3)
      continue;
    DotLoop dot{{last.fields[1].variable, last.fields[1].other}, variable};
    if (dot.enumerables[0] == dot.enumerables[1]) return std::nullopt;
    for (Value& cursor : dot.enumerables) {
      const Symbol& moved = iteration.changed.at(cursor);
      if (moved.as != As::Tail || moved.variable != cursor) return std::nullopt;
      cursor = definitions.of(definitions.of(cursor).operands[0]).operands[0];
    }
    return dot;
  }
  return std::nullopt;
} catch (const IsNoDot&) {
  return std::nullopt;
} catch (const std::out_of_range&) {
  return std::nullopt;
}

}  // namespace pelemay
