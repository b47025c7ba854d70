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
  Procedures procedures;
  lowered.program = until_stages_settle(order, &procedures, [&](LoweringTarget& target) {
    ir::Function program = lower_for(target, site);
    lowered.growth = target.out.growth;
    return program;
  });

  // Refusing one partition may uncover others inside it.
  constexpr int kMostAttempts = 12;
  std::set<const Node*> refused;
  try {
    for (int attempt = 0; partitions_work && attempt < kMostAttempts; ++attempt) {
      TaskTarget target(order, &procedures, refused);
      std::vector<ir::Function> all = target.separate(lower_for(target, site));
      if (target.must_lower_again) break;
      if (all.size() > 1) lowered.partitioned = all;
      if (!all.empty()) break;
    }
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): one thread runs the site.
  }
  lowered.procedures = std::move(procedures.all);
  return lowered;
}

}  // namespace pelemay
