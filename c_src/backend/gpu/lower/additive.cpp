#include "backend/gpu/lower/additive.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace pelemay {
namespace {

using namespace ir;

constexpr int kMany = 2;

class Additions {
 public:
  explicit Additions(Value variable) : variable_(variable) {}

  void region(const Region& region, bool repeats) {
    // A partial sum that some path drops could still overflow, which no other order would show.
    std::set<Value> unused;
    for (const Instruction& each : region.body) {
      const bool loops = each.op == Op::Loop || each.op == Op::Recursion;
      for (const Region& inner : each.regions) this->region(inner, repeats || loops);
      instruction(each, repeats);
      for (const Value operand : each.operands) unused.erase(operand);
      if (each.op != Op::Get && each.results.size() == 1 && is_sum(each.result()))
        unused.insert(each.result());
    }
    for (const Value output : region.outputs) unused.erase(output);
    holds &= unused.empty();
  }

  bool holds = true;
  int count = 0;

 private:
  [[nodiscard]] bool is_sum(Value value) const { return sums_.contains(value); }

  void instruction(const Instruction& each, bool repeats) {
    const Values& in = each.operands;
    if (each.op == Op::Raise) {
      raises_.insert(each.result());
    } else if (each.op == Op::Get && in[0] == variable_) {
      sums_[each.result()] = 0;
    } else if (each.op == Op::Set && in[0] == variable_) {
      holds &= is_sum(in[1]);
      if (holds) count += repeats ? kMany : sums_[in[1]];
    } else if ((each.op == Op::Add || each.op == Op::Sub) && is_sum(in[0]) && !is_sum(in[1])) {
      sums_[each.result()] = sums_[in[0]] + 1;
    } else if (each.op == Op::Add && is_sum(in[1]) && !is_sum(in[0])) {
      sums_[each.result()] = sums_[in[1]] + 1;
    } else {
      holds &= std::ranges::none_of(in, [this](Value value) { return is_sum(value); });
      choice(each);
    }
  }

  void choice(const Instruction& each) {
    Values outputs;
    for (const Region& inner : each.regions)
      outputs.insert(outputs.end(), inner.outputs.begin(), inner.outputs.end());
    if (std::ranges::none_of(outputs, [this](Value value) { return is_sum(value); })) return;

    holds &= each.op == Op::If && each.results.size() == 1;
    int most = 0;
    for (const Value value : outputs) {
      holds &= is_sum(value) || raises_.contains(value);
      if (is_sum(value)) most = std::max(most, sums_[value]);
    }
    if (holds) sums_[each.result()] = most;
  }

  Value variable_;
  std::map<Value, int> sums_;  // each partial sum, with the terms that it has gained
  std::set<Value> raises_;
};

}  // namespace

std::optional<int> additions_to(Value variable, const Region& code) {
  Additions additions(variable);
  additions.region(code, false);
  return additions.holds ? std::optional(std::min(additions.count, kMany)) : std::nullopt;
}

}  // namespace pelemay
