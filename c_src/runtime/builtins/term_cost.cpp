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
    if (execution_.is_immediate(term) || execution_.facts.sub_binaries.is_on_heap(term))
      return true;
    const auto inner = [&](Term part) { return add(part, depth + 1); };
    if (Uncons cell = uncons(execution_, term_cell(term)); cell.is_cell) {
      for (; cell.is_cell; cell = uncons(execution_, cell.rest)) {
        if (!inner(cell.first.word)) return false;
        term = cell.rest.word;
      }
      return inner(term);
    }
    if (execution_.facts.inline_terms) {
      if (InlineTerms::is_tuple(term)) return std::ranges::all_of(InlineTerms::fields(term), inner);
      if (InlineTerms::is_float(term)) return true;
      if (InlineTerms::is_bignum(term))
        return take(costs::kComparedDigit * std::ssize(InlineTerms::digits(term)));
      if (const auto extent = execution_.facts.sub_binaries.extent_of(term))
        return add_bits(*extent);
      if (ErlNifBinary whole; enif_inspect_binary(execution_.env, term, &whole) != 0)
        return add_bits({8 * static_cast<int64_t>(whole.size), true});
    } else if (enif_is_tuple(execution_.env, term) != 0) {
      return std::ranges::all_of(elements_of(execution_.env, term), inner);
    } else if (!is_number(unbox(execution_, term_cell(term))) && !is_plain(term)) {
      return false;
    }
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

  // With erl_nif alone, the size of a bignum or a bitstring cannot be had cheaply. That matters
  // little to a copy.
  bool is_plain(Term term) {
    ErlNifEnv* const env = execution_.env;
    if (!is_bitstring(env, term)) return use_ == Use::Copying || !is_integer(env, term);
    ErlNifBinary first;
    ErlNifBinary second;
    return use_ == Use::Copying && enif_inspect_binary(env, term, &first) != 0 &&
           enif_inspect_binary(env, term, &second) != 0 && first.data == second.data;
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
