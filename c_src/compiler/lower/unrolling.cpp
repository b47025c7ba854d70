// Blocks have no loops. But a tail recursion that is sure to be short, as one over a number's
// digits is, can be written out round by round, and then runs across the elements like any other
// branch.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "compiler/lower/lowering.hpp"
#include "compiler/refusals.hpp"
#include "compiler/specialise/signature.hpp"

namespace pelemay {
namespace {

// Enough for the bits of a 32-bit number. An element that needs more sends its call to the program.
constexpr int kMostIterations = 33;

// By how a call of itself passes one parameter on, which is `first` at the start if that is known.
std::optional<int> iterations_by(const Node& parameter, const Node& passed,
                                 std::optional<Wide> first) {
  if (parameter.form != Form::Variable || passed.form != Form::Call || passed.children.size() != 2)
    return std::nullopt;
  const Node& operand = passed.children[0];
  const Node& literal = passed.children[1];
  if (operand.form != Form::Variable || operand.text != parameter.text ||
      literal.form != Form::Integer)
    return std::nullopt;

  int64_t by = 0;
  std::from_chars(literal.text.data(), literal.text.data() + literal.text.size(), by);
  if (passed.text == ":erlang.-/2" && by > 0 && first && *first >= 0 &&
      *first / by < kMostIterations)
    return static_cast<int>(*first / by) + 1;
  const double bits = passed.text == ":erlang.div/2"   ? std::log2(std::max<int64_t>(by, 1))
                      : passed.text == ":erlang.bsr/2" ? static_cast<double>(by)
                                                       : 0;
  if (bits < 1) return std::nullopt;
  return std::min(static_cast<int>(kNarrowInputBits / bits) + 2, kMostIterations);
}

}  // namespace

Partial Lowering::unrolled(const Node& definition, std::vector<Partial> arguments) {
  const std::optional<int> outer = iterations_left_;
  const auto loop = outer ? std::nullopt : calls_.only_tail_call(definition);
  for (size_t i = 0; loop && !iterations_left_ && i < arguments.size(); ++i) {
    const auto [call, clause] = *loop;
    const auto* first = arguments[i].as<Value>();
    iterations_left_ = iterations_by(clause->children[0].children.at(i), call->children.at(i),
                                     first != nullptr ? out_.integer_of(*first) : std::nullopt);
  }
  if (!iterations_left_) refuse_size(definition.line);
  if (*iterations_left_ == 0) return {out_.term(ir::Op::TooDeep)};

  --*iterations_left_;
  out_.spend(costs::kLocalCall);
  const Value result = force(out_, in_scope({nullptr, scope_.entries}, [&] {
                               return clauses(definition.children, std::move(arguments));
                             }));
  iterations_left_ = outer;
  return {result};
}

}  // namespace pelemay
