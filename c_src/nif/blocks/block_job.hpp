// One call of a site, which can stop after any block and go on later. It keeps no term but atoms:
// the caller passes the one root, `cursor`, through the VM.
#pragma once

#include "nif/blocks/captures.hpp"
#include "nif/blocks/results.hpp"
#include "nif/range.hpp"
#include "nif/site_handle.hpp"
#include "runtime/call.hpp"

namespace pelemay::nif {

class BlockJob {
 public:
  // Past this a list made from a range is left to the BEAM, whose heap limits then apply.
  static constexpr int64_t kLongestListFromRange = int64_t{1} << 26;

  // `source` is a list or {first, last, step}, and is also the first cursor.
  BlockJob(ErlNifEnv* env, const SiteHandle& handle, Term source, Term captures);

  enum class Next : uint8_t {
    Nothing,  // with no obstacle, the cursor is the result
    Slice,
    DirtySlice,
  };

  // Works for one slice, and gives what the job needs next.
  Next advance(ErlNifEnv* env, Term& cursor, Slice& slice);

  [[nodiscard]] Obstacle obstacle() const { return obstacle_; }

 private:
  template <typename Terms>
  Next advance_with(ErlNifEnv* env, Term& cursor, Slice& slice);
  template <typename Terms>
  Obstacle next_of_list(ErlNifEnv* env, Term& list, Slice& slice);
  Obstacle next_of_range(Slice& slice);
  Obstacle run(PelemayBlock& block, Sighting sighting, Slice& slice);
  [[nodiscard]] Slice::Duration tail_time() const;
  Term make_total(ErlNifEnv* env) const;

  const Plan& plan_;
  bool inline_terms_;
  size_t memory_limit_;
  AtomTable atoms_;
  Captures captures_;
  Call call_;
  Results results_;

  int64_t block_size_ = 0;
  RangeFields range_;
  Wide left_in_range_ = 0;
  bool reading_ = true;
  bool has_tail_ = false;
  Obstacle obstacle_ = Obstacle::None;
};

}  // namespace pelemay::nif
