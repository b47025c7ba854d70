// These builtins test and make the terms that a program's own code does not.
#include "runtime/builtins/builtins.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {
namespace {

bool has_class(ErlNifEnv* env, Term term, PelemayClass what) {
  switch (what) {
    case PELEMAY_IS_BINARY: return enif_is_binary(env, term) != 0;
    case PELEMAY_IS_BITSTRING: return is_bitstring(env, term);
    case PELEMAY_IS_FUNCTION: return enif_is_fun(env, term) != 0;
    case PELEMAY_IS_PID: return enif_is_pid(env, term) != 0;
    case PELEMAY_IS_PORT: return enif_is_port(env, term) != 0;
    default: return enif_is_ref(env, term) != 0;
  }
}

}  // namespace

Wide integer_of(Execution& execution, Term integer) {
  if (InlineTerms::is_small_integer(integer)) return InlineTerms::value_of(integer);
  const std::span<const Term> digits = InlineTerms::digits(integer);
  const Term high = digits.size() > 1 ? digits[1] : 0;
  if (digits.size() > 2 || high >> 63 != 0) execution.bail_out(BailoutReason::TooWide);
  const Wide size = Wide{high} << 64 | digits[0];
  return InlineTerms::is_negative(integer) ? -size : size;
}

namespace builtins {

Pair is(Execution& execution, Term term, Word what) {
  return has_class(execution.env, term, static_cast<PelemayClass>(what)) ? 1 : 0;
}

Pair big(Execution& execution, Word high, Word middle, Word low) {
  return new_integer(execution.env,
                     Wide{static_cast<int64_t>(high)} * power_of_two(64) + (middle << 32 | low));
}

Pair halves(Execution& execution, Term integer) {
  const Wide value = integer_of(execution, integer);
  return {static_cast<Word>(value >> 64), static_cast<Word>(value)};
}

// Lowering has checked the index.
Pair with_field(Execution& execution, Term tuple, Word index, Term value) {
  constexpr int64_t kMostAtOnce = int64_t{128} << 10;
  const int64_t size = std::ssize(InlineTerms::fields(tuple));
  if (size > kMostAtOnce) execution.bail_out(BailoutReason::TooLarge);
  Term* const copy = new_copy(execution.env, tuple, size + 1);
  copy[index + 1] = value;
  execution.count(costs::kTupleCopy + costs::kCopiedUnit * (size / 2));
  return boxed_at(copy);
}

// The reply is the result in a list of its own, or why there is none.
Pair upcall(Execution& execution, Term module, Term name, Term arguments) {
  static const Term kRaises = enif_make_atom(execution.env, "raises");
  // Only heavy work between them repays so many upcalls.
  const int64_t upcalls = ++execution.pure_upcalls;
  if (upcalls > kMostUpcalls && upcalls * costs::kUpcall > execution.spent() / 4)
    execution.bail_out(BailoutReason::TooManyUpcalls);
  const std::array request = {module, name, arguments, kNil};
  const Term reply = execution.upcall(
      new_tuple(execution.env, std::ssize(request), [&](int64_t i) { return request[i]; }));
  if (!InlineTerms::is_cell(reply))
    execution.bail_out(reply == kRaises ? BailoutReason::Raises : BailoutReason::ImpureArgument);
  return InlineTerms::head(reply);
}

Pair new_range(Execution& execution, Term first, Term last, Term step) {
  execution.count(costs::kNewRange);
  return make_range(execution.env, first, last, step);
}

}  // namespace builtins
}  // namespace pelemay::runtime
