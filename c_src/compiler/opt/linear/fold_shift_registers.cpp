// A loop with a fixed number of iterations that only shifts, masks and XORs is a linear map over
// GF(2), as in a CRC, a parity or a reversal of bits. This pass finds the map by symbolic
// execution, and writes it out as terms that do not wait for each other.
//
//     %1 = Loop %0 (eight times) {         %1 = If (%0 has at most 32 bits) {
//       (shift, and XOR if odd)     =>       (%0 >> 8, XOR a constant for each low bit that is set)
//     }                                    } { (the loop) }
#include <algorithm>
#include <utility>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/linear/evaluation.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;
using namespace linear;

// This is one input's share of a word: the bits that only move, and what each of the others flips.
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
  explicit Folding(const Function& function) : Rewriter(function), definitions_(function) {
    search(function.root);
  }

 private:
  void search(const Region& region) {
    for (size_t end = 1; const Instruction& each : region.body) {
      const std::span<const Instruction> code = std::span(region.body).first(end++);
      const auto summary =
          each.op == Op::Loop ? evaluate(source_, definitions_, code.last(1)) : std::nullopt;
      if (summary && pays(each, *summary))
        summaries_[&each] = with_peeled_iteration(code, *summary);
      for (const Region& inner : each.regions) search(inner);
    }
  }

  // Lowering peels a recursion's first iteration. The shortest run of code before the loop that has
  // a choice in it, and needs no more inputs, takes that iteration in.
  [[nodiscard]] Summary with_peeled_iteration(std::span<const Instruction> code,
                                              const Summary& alone) const {
    constexpr size_t kLongestRun = 24;
    bool chooses = false;
    for (size_t length = 2; length <= std::min(code.size(), kLongestRun); ++length) {
      const Op first = code.last(length)[0].op;
      chooses |= first == Op::If || first == Op::Select;
      const auto longer =
          chooses ? evaluate(source_, definitions_, code.last(length)) : std::nullopt;
      if (longer && longer->inputs.size() <= alone.inputs.size() && pays(code.back(), *longer))
        return *longer;
    }
    return alone;
  }

  void rewrite(const Instruction& loop) override {
    if (!summaries_.contains(&loop)) return copy(loop);
    const Summary& summary = summaries_.at(&loop);
    const Values inputs = renamed(summary.inputs);
    Value all = out_.word(0);
    for (const Value input : inputs) all = out_.apply(Op::Or, {all, input});
    const auto at_once = [&] {
      out_.effect(Op::Spend, {}, summary.spent);
      Values results;
      for (const Word& formulas : summary.results) {
        const bool is_bool = source_.type_of(loop.results[results.size()]) == Type::Bool;
        results.push_back(is_bool ? out_.truth(formulas[0][kOne]) : written_out(formulas, inputs));
      }
      return results;
    };
    rename(loop.results,
           out_.branch(out_.apply(Op::Equal, {shifted(all, -kInputBits), out_.word(0)}), at_once,
                       [&] { return copy(loop), renamed(loop.results); }));
  }

  [[nodiscard]] bool pays(const Instruction& loop, const Summary& summary) const {
    constexpr int kLeastIterations = 3;
    bool is_short = summary.iterations >= kLeastIterations;
    for (size_t i = 0; i < loop.results.size(); ++i) {
      size_t flips = 0;
      for (size_t input = 0; input < kMostInputs; ++input)
        flips += share_of(summary.results[i], input).flips.size();
      const bool is_bool = source_.type_of(loop.results[i]) == Type::Bool;
      is_short &= std::cmp_less_equal(flips, 2 * summary.iterations + 2) &&
                  (!is_bool || is_known(summary.results[i][0]));
    }
    return is_short;
  }

  Value written_out(const Word& formulas, const Values& inputs) {
    Values terms = {out_.word(column(formulas, kOne))};
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Share share = share_of(formulas, i);
      terms.push_back(
          shifted(out_.apply(Op::And, {inputs[i], out_.word(share.moved)}), share.shift));
      for (const auto& [bit, flips] : share.flips) {
        const Value everywhere = shifted(shifted(inputs[i], kBits - 1 - bit), 1 - kBits);
        terms.push_back(out_.apply(Op::And, {everywhere, out_.word(flips)}));
      }
    }
    // The XORs form a tree, so that they do not wait for each other.
    for (size_t next = 0; next + 1 < terms.size(); next += 2)
      terms.push_back(out_.apply(Op::Xor, {terms[next], terms[next + 1]}));
    return terms.back();
  }

  Value shifted(Value value, int left) {
    return out_.apply(left < 0 ? Op::Shr : Op::Shl, {value, out_.word(std::abs(left))});
  }

  Definitions definitions_;
  std::map<const Instruction*, Summary> summaries_;
};

}  // namespace

Function fold_shift_registers(const Function& function) { return Folding(function).run(); }

}  // namespace pelemay
