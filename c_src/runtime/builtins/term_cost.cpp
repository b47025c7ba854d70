#include "runtime/builtins/term_cost.hpp"

#include <algorithm>

namespace pelemay::runtime {
namespace {

class CostEstimator {
 public:
  CostEstimator(Execution& execution, Use use, int64_t most)
      : execution_(execution), use_(use), left_(most) {}

  // `add` returns whether the total is known, and still within its limit.
  bool add(Term term, int depth) {
    constexpr int kMostLevels = 100;
    if (!take(use_ == Use::Copying ? costs::kPartCopiedByVm : costs::kWalkStep) ||
        depth > kMostLevels)
      return false;
    if (InlineTerms::is_immediate(term) || InlineTerms::is_float(term) ||
        execution_.facts.sub_binaries.is_on_heap(term))
      return true;
    const auto inner = [&](Term part) { return add(part, depth + 1); };
    if (InlineTerms::is_cell(term)) {
      for (Term head = 0; InlineTerms::uncons(nullptr, term, head, term);) {
        if (!inner(head)) return false;
      }
      return inner(term);
    }
    if (InlineTerms::is_tuple(term)) return std::ranges::all_of(InlineTerms::fields(term), inner);
    if (InlineTerms::is_bignum(term))
      return take(costs::kComparedDigit * std::ssize(InlineTerms::digits(term)));
    if (const auto extent = execution_.facts.sub_binaries.extent_of(term)) return add_bits(*extent);
    if (ErlNifBinary whole; enif_inspect_binary(execution_.env, term, &whole) != 0)
      return add_bits({8 * static_cast<int64_t>(whole.size), true});
    if (enif_is_map(execution_.env, term) == 0) return !is_opaque(execution_.env, term);
    return all_entries(execution_.env, term,
                       [&](Term key, Term value) { return inner(key) && inner(value); });
  }

  [[nodiscard]] int64_t left() const { return left_; }

 private:
  bool take(int64_t nanoseconds) { return (left_ -= nanoseconds) >= 0; }

  // A copy shares the bytes. But the VM copies a binary that is not aligned for each look at it,
  // and on another thread nothing would free those copies.
  bool add_bits(SubBinaries::Extent extent) {
    if (use_ == Use::Copying) return extent.aligned;
    return take(extent.bits / (extent.aligned ? 64 : 8));
  }

  Execution& execution_;
  Use use_;
  int64_t left_;
};

}  // namespace

std::optional<int64_t> cost_of(Execution& execution, Term term, Use use, int64_t most) {
  CostEstimator estimator(execution, use, most);
  return estimator.add(term, 0) ? std::optional(most - estimator.left()) : std::nullopt;
}

}  // namespace pelemay::runtime
