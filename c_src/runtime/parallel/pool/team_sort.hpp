#pragma once

#include "runtime/parallel/pool/team.hpp"
#include "support/rank_sort.hpp"

namespace pelemay {

// As `sort_ranks`. The caller deals the entries out by their highest digits, and the team sorts
// each share. `await_oldest` returns once the team's oldest piece has ended.
void sort_in_team(Team& team, std::span<Ranked> entries, std::span<Ranked> spare,
                  const Pacer& pacer, const std::function<void()>& await_oldest);

}  // namespace pelemay
