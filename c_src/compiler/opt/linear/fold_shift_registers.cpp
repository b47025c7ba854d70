#include <algorithm>
#include <utility>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/linear/evaluation.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;
using namespace linear;

// One input's share of a word: the bits that only move, and what each of the others flips.
struct Share {
  int shift = 0;
  int64_t moved = 0;
  std::map<int, int64_t> flips;
};

Share share_of(const Word& word, size_t input) {
  std::map<int, int64_t> columns;
  std::map<int, int64_t> moved_by;
  for (int bit = 0; bit < kInputBits; ++bit) {
    const auto flips = static_cast<uint64_t>(column(word, input * kInputBits + bit));
    if (flips != 0) columns[bit] = static_cast<int64_t>(flips);
    if (std::has_single_bit(flips)) moved_by[std::countr_zero(flips) - bit] |= int64_t{1} << bit;
  }
  Share share;
  for (const auto& [shift, bits] : moved_by) {
    if (std::popcount<uint64_t>(bits) > std::popcount<uint64_t>(share.moved)) share = {shift, bits};
  }
  std::erase_if(columns, [&](const auto& each) { return (share.moved >> each.first & 1) != 0; });
  share.flips = std::move(columns);
  return share;
}

class Folding : public Rewriter {
 public:
  explicit Folding(const Function& function) : Rewriter(function) { search(function.root, {}); }

 private:
  void search(const Region& region, std::map<Value, Wide> constants) {
    for (const Instruction& each : region.body) {
      if (each.op == Op::Loop || each.op == Op::Recursion) {
        auto outcome = evaluate(source_, each, constants);
        if (outcome && pays(*outcome)) outcomes_[&each] = std::move(*outcome);
      }
      forget_what_is_set(each, constants);
      for (const Region& inner : each.regions) {
        if (!outcomes_.contains(&each)) search(inner, constants);
      }
      note(each, constants);
    }
  }

  // A Recur may set any variable.
  void forget_what_is_set(const Instruction& owner, std::map<Value, Wide>& constants) const {
    const auto forget = [&](const Instruction& each) {
      if (each.op == Op::Set) constants.erase(each.operands[0]);
      if (each.op == Op::Recur)
        std::erase_if(constants,
                      [this](const auto& entry) { return variables_.contains(entry.first); });
    };
    forget(owner);
    for (const Region& inner : owner.regions) walk(inner, forget);
  }

  void note(const Instruction& each, std::map<Value, Wide>& constants) {
    if (each.op == Op::Const) constants[each.result()] = each.immediate;
    if (each.op != Op::Set && each.op != Op::Variable) return;
    const Value variable = each.op == Op::Set ? each.operands[0] : each.result();
    variables_.insert(variable);
    if (constants.contains(each.operands.back()))
      constants[variable] = constants.at(each.operands.back());
  }

  [[nodiscard]] bool pays(const Outcome& outcome) const {
    constexpr int kLeastIterations = 3;
    const auto is_short = [&](const auto& each) {
      const auto& [variable, word] = each;
      size_t flips = 0;
      for (size_t input = 0; input < kMostInputs; ++input)
        flips += share_of(word, input).flips.size();
      return source_.type_of(variable) == Type::I64
                 ? std::cmp_less_equal(flips, 2 * outcome.iterations + 2)
                 : is_known(word[0]);
    };
    return outcome.iterations >= kLeastIterations && std::ranges::all_of(outcome.held, is_short);
  }

  void rewrite(const Instruction& instruction) override {
    if (!outcomes_.contains(&instruction)) return copy(instruction);
    const Outcome& outcome = outcomes_.at(&instruction);
    Values inputs;
    Value all = word(0);
    for (const auto& [value, is_variable] : outcome.inputs) {
      inputs.push_back(is_variable ? out_.get(renamed(value)) : renamed(value));
      all = out_.apply(Op::Or, {all, inputs.back()});
    }
    const auto at_once = [&] {
      out_.effect(Op::Spend, {}, outcome.spent);
      for (const auto& [variable, formulas] : outcome.held) {
        out_.set(renamed(variable), source_.type_of(variable) == Type::Bool
                                        ? out_.truth(formulas[0][kOne])
                                        : written_out(formulas, inputs));
      }
      return Values{};
    };
    out_.branch(out_.apply(Op::Equal, {shifted(all, -kInputBits), word(0)}), at_once,
                [&] { return copy(instruction), Values{}; });
  }

  Value written_out(const Word& formulas, const Values& inputs) {
    Values terms = {word(column(formulas, kOne))};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Share share = share_of(formulas, i);
      terms.push_back(shifted(out_.apply(Op::And, {inputs[i], word(share.moved)}), share.shift));
      for (const auto& [bit, flips] : share.flips) {
        const Value everywhere = shifted(shifted(inputs[i], kBits - 1 - bit), 1 - kBits);
        terms.push_back(out_.apply(Op::And, {everywhere, word(flips)}));
      }
    }
    // As a tree, so that the XORs do not wait for each other.
    for (size_t next = 0; next + 1 < terms.size(); next += 2)
      terms.push_back(out_.apply(Op::Xor, {terms[next], terms[next + 1]}));
    return terms.back();
  }

  Value word(Wide value) { return out_.constant(Type::I64, value); }
  Value shifted(Value value, int left) {
    return out_.apply(left < 0 ? Op::Shr : Op::Shl, {value, word(std::abs(left))});
  }

  std::set<Value> variables_;
  std::map<const Instruction*, Outcome> outcomes_;
};

}  // namespace

Function fold_shift_registers(const Function& function) { return Folding(function).run(); }

}  // namespace pelemay
