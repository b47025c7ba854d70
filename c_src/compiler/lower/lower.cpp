#include "compiler/lower/lower.hpp"

#include "compiler/lower/lowering.hpp"
#include "compiler/lower/partition.hpp"
#include "support/errors.hpp"

namespace pelemay {

ir::Function lower_for(LoweringTarget& target, const SiteTree& site) {
  Lowering lowering(target, site);
  target.out.runtime_call(pelemay_finish, {lowering.value(site.code.children[0])});
  return target.out.finish();
}

LoweredProgram lower_as_program(const SiteTree& site, bool partitions_work) {
  StageOrder order;
  LoweredProgram lowered;
  for (bool again = true; again;) {
    order.checks_ranges = {};
    ProgramTarget target(order);
    lowered = {lower_for(target, site), target.out.growth};
    again = target.must_lower_again;
  }

  // Refusing one partition may uncover others inside it.
  constexpr int kMostAttempts = 12;
  std::set<const Node*> refused;
  try {
    for (int attempt = 0; partitions_work && attempt < kMostAttempts; ++attempt) {
      TaskTarget target(order, refused);
      std::vector<ir::Function> all = target.separate(lower_for(target, site));
      if (target.must_lower_again) break;
      if (all.size() > 1) lowered.partitioned = all;
      if (!all.empty()) break;
    }
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): one thread runs the site.
  }
  return lowered;
}

}  // namespace pelemay
