#include "compiler/analysis/liveness.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/runtime_calls.hpp"
#include "compiler/refusals.hpp"

namespace pelemay::ir {

Liveness::Liveness(const Function& program) : program_(program) {
  Live live;
  scan(program.root, live);
}

// The scan goes backwards. `live` holds what is live after the code, and then what is live before.
void Liveness::scan(const Region& region, Live& live) {
  use(region.outputs, live);
  for (const Instruction& instruction : region.body | std::views::reverse) scan(instruction, live);
}

void Liveness::scan(const Instruction& instruction, Live& live) {
  const Op op = instruction.op;
  const auto& regions = instruction.regions;
  if (op == Op::Invoke) note_roots(instruction, live);
  for (const Value result : instruction.results) live.erase(result);
  if (op == Op::Invoke) {
    std::ranges::copy_if(live, std::back_inserter(frames_[&instruction]),
                         [this](Value value) { return program_.type_of(value) == Type::Ref; });
  }

  // What a region captures, it needs again each time that it runs.
  if (op == Op::Recursion) {
    outside_.push_back(live);
    outside_.back().merge(free_values(instruction));
  }
  if (!regions.empty() && op != Op::If && op != Op::Masked) use(free_values(instruction), live);

  if (op == Op::If || op == Op::Loop) {
    Live second = live;
    scan(regions[1], second);
    if (op == Op::Loop) {
      note_roots(instruction, second);
      use(instruction.parameters, live);
    }
    scan(regions[0], live);
    live.merge(second);
  } else if (op == Op::Masked || op == Op::Recursion) {
    scan(regions[0], live);
  } else if (op == Op::Recur) {
    Values& frame = frames_[&instruction];
    std::ranges::set_difference(live,
                                outside_.rbegin()[static_cast<ptrdiff_t>(instruction.immediate)],
                                std::back_inserter(frame));
    saved_.insert(frame.begin(), frame.end());
    cost_ += frame.size();
    note_roots(instruction, live);
  } else if (op == Op::Vector ||
             (op == Op::RuntimeCall && kRuntimeCalls.at(instruction.immediate).suspends)) {
    note_roots(instruction, live);
  }

  if (op == Op::Recursion) outside_.pop_back();
  for (const Value parameter : instruction.parameters) live.erase(parameter);
  use(instruction.operands, live);
}

// Outside a Recursion only terms matter.
template <typename Range>
void Liveness::use(const Range& values, Live& live) const {
  for (const Value value : values) {
    if (!outside_.empty() || program_.type_of(value) == Type::Ref) live.insert(value);
  }
}

// Each point saves and restores every live value, so the code could be quadratic in the program.
void Liveness::note_roots(const Instruction& point, const Live& live) {
  constexpr size_t kMostSaves = 50'000;
  Values& roots = roots_[&point];
  std::ranges::copy_if(live, std::back_inserter(roots),
                       [this](Value value) { return program_.type_of(value) == Type::Ref; });
  saved_.insert(roots.begin(), roots.end());
  most_roots_ = std::max(most_roots_, roots.size());
  cost_ += roots.size();
  if (cost_ > kMostSaves) refuse_size(point.location.line);
}

}  // namespace pelemay::ir
