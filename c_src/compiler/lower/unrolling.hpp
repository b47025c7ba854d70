// Recursion unrolling (`unroll_recursion`) gives a block kernel a recursion that is sure to be
// short, such as one over a number's digits. Its iterations become nested branches, which run
// across the elements like any others. Interval analysis of one lowered iteration finds how many
// there are. An element that needs more reaches a TooDeep, which sends its call to the program.
//
//     defp sum(0, s), do: s                     If (Same %n 0) { output %s } {
//     defp sum(n, s),                             %n1 = Quot %n 10
//       do: sum(div(n, 10), s + rem(n, 10))       %s1 = Add %s (Rem %n 10)
//                                                 If (Same %n1 0) { output %s1 } { ... TooDeep }
//                                               }
//
// If an iteration has several tail calls, nesting would double the code at each level. So each
// becomes a TailCall value, and one copy of the next iteration follows them all (a trampoline).
#pragma once

#include "compiler/lower/partial.hpp"

namespace pelemay {

class Unroller {
 public:
  explicit Unroller(ElixirBuilder& out) : out_(out) {}

  // `call` lowers any call of a recursive definition, whose body `body` inlines once. It throws
  // Refusal if the recursion has no small bound.
  ir::Value call(const Node& definition, const Partials& arguments, const Inliner& body);

 private:
  ir::Value iterate(const Partials& arguments, const Inliner& body);

  ElixirBuilder& out_;
  const Node* definition_ = nullptr;  // the one that is being unrolled
  bool nests_ = false;                // A recursive call is inlined, and makes no TailCall.
  int iterations_left_ = 0;
};

}  // namespace pelemay
