#include "compiler/analysis/definitions.hpp"

#include <algorithm>

namespace pelemay::ir {

Definitions::Definitions(const Function& function) : all_(function.types.size()) {
  walk(function.root, [this](const Instruction& each) {
    for (const Value value : each.results) all_[value.id] = &each;
    for (const Value value : each.parameters) all_[value.id] = &each;
  });
}

Value Definitions::output_for(Value result, size_t side) const {
  const Instruction& branch = of(result);
  return branch.regions.at(side).outputs.at(std::ranges::find(branch.results, result) -
                                            branch.results.begin());
}

Values Definitions::sources(Value value) const {
  const Instruction& definition = of(value);
  if (definition.op != Op::If) return definition.regions.empty() ? definition.operands : Values{};
  return {definition.operands[0], output_for(value, 0), output_for(value, 1)};
}

std::set<Value> free_values(const Instruction& owner) {
  std::set<Value> used;
  Values defined;
  const auto enter = [&](const Instruction& each) {
    defined.insert(defined.end(), each.parameters.begin(), each.parameters.end());
    for (const Region& inner : each.regions)
      used.insert(inner.outputs.begin(), inner.outputs.end());
  };
  enter(owner);
  for (const Region& region : owner.regions) {
    walk(region, [&](const Instruction& each) {
      enter(each);
      used.insert(each.operands.begin(), each.operands.end());
      defined.insert(defined.end(), each.results.begin(), each.results.end());
    });
  }
  for (const Value value : defined) used.erase(value);
  return used;
}

}  // namespace pelemay::ir
