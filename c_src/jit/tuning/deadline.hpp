#pragma once

#include <algorithm>
#include <cstdint>

namespace pelemay {

// Tells when a native call has run so long that the BEAM would have been faster. Times are in
// nanoseconds, and `work` is what native code has counted so far.
struct Deadline {
  // A call that is over within this has too little to lose, and is too short to judge alone.
  static constexpr float kLeast = 1'000'000;

  // The BEAM's time for an earlier call of this size, or 0.
  float beam_time = 0;
  // The most time for each unit of work. With 0 there is no deadline.
  float cost = 0;
  // Workers report their work late, so only a doubtful site is held to it on many threads.
  bool binds_threads = false;

  [[nodiscard]] bool has_passed(int64_t time, int64_t work, int threads) const {
    return cost > 0 && (threads == 1 || binds_threads) &&
           static_cast<float>(time) >
               std::max({kLeast, beam_time, cost * static_cast<float>(work)});
  }
};

}  // namespace pelemay
