// A site handle is a site as Elixir holds it: its kernels, its settings, and the record of its
// calls.
#pragma once

#include "jit/program.hpp"
#include "jit/tuning/backoff.hpp"
#include "jit/tuning/feedback.hpp"
#include "jit/tuning/profitability.hpp"
#include "runtime/call/devices.hpp"
#include "runtime/parallel/program_task.hpp"
#include "support/counter.hpp"

namespace pelemay::runtime {

struct SiteHandle {
  std::shared_ptr<Site> blocks;  // null if the site has no block kernel
  std::unique_ptr<Program> program;
  std::shared_ptr<PartitionedProgram> partitioned;  // null if its source cannot be partitioned
  std::shared_ptr<SiteDevice> device;               // null if the CPU is forced
  bool shares_work = false;
  // This is set once a call has shown that threads should share its long vector loops in a parallel
  // for, and should not partition the site.
  std::atomic<bool> uses_parallel_for = false;
  // If the profiling kernel seems slower than the BEAM, calls stay there until a specialised one is
  // ready.
  std::atomic<bool> is_profiling_too_slow = false;
  Growth growth;
  std::vector<Term> atoms;
  size_t captures = 0;
  size_t prebuilt_kernels = 0;
  size_t memory_limit = 0;
  bool forced = false;
  bool may_choose_device = false;
  bool forces_device = false;
  int threads = 1;
  int cores = 1;
  bool forces_threads = false;
  TermFacts terms;

  // For each class of size, this is about how many words the latest call made to keep.
  std::array<std::atomic<int64_t>, Feedback::kSizes> lasting_words{};
  Backoff backoff;
  Profitability profitability;
  std::atomic<BailoutReason> last_bailout = BailoutReason::None;
  std::atomic<int> last_bailout_line = 0;
  // A native call counts in just one of these two, since an atomic addition slows a short call.
  Counter scalar_calls;
  Counter vector_calls;
  Counter parallel_calls;
  Counter device_calls;
  Counter blas_calls;
  Counter handed_back;
  Counter profile_misses;
  Feedback feedback;

  [[nodiscard]] bool program_uses_threads() const {
    return partitioned || shares_work || uses_parallel_for;
  }
  [[nodiscard]] std::vector<Site*> sites() const {
    std::vector<Site*> all = {&program->site()};
    if (blocks) all.insert(all.begin(), blocks.get());
    for (size_t i = 0; partitioned && i < partitioned->programs.size(); ++i)
      all.push_back(&partitioned->programs[i]->site());
    return all;
  }

  void load_feedback() {
    if (const auto saved = program->site().recall(feedback_name())) feedback.load(*saved);
  }
  void save_feedback() const { program->site().remember(feedback_name(), feedback.save()); }
  // The name has the settings in it, because what was best with other settings says nothing.
  [[nodiscard]] std::string feedback_name() const {
    return "feedback-" + std::to_string(threads) + "-" + std::to_string(cores) +
           (forced ? "" : "b");
  }
};

}  // namespace pelemay::runtime
