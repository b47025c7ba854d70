// Software prefetching asks for the memory that a walk over a list will reach soon. A garbage
// collection lays the parts of each element out between the list's cells. Where those parts are
// large, a loop reads too few of the cache lines for the processor to see the pattern by itself. So
// each step fetches lines between its cell and the next, one page ahead.
//
//     %1 = LoadTail %0        =>        %1 = LoadTail %0
//                                       If (the gap from %0 to %1 is a few lines, up to a page) {
//                                         Prefetch (%0 + a page) (%1 + a page)
//                                       }
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

constexpr Wide kLine = 64;
constexpr Wide kPage = 4096;

class Prefetching : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  // Only a loop that looks inside its elements repays the test of the gap. A list inside an element
  // lies in the gap that the outer walk has fetched.
  void rewrite(const Instruction& instruction) override {
    const Walk outer = walk_;
    if (instruction.op == Op::Loop) {
      const bool looks_inside = any_of(instruction.regions[1], [](const Instruction& each) {
        return each.op == Op::Loop || each.calls(pelemay_find);
      });
      const bool is_inside = outer == Walk::Fetching || outer == Walk::Inside;
      walk_ = is_inside ? Walk::Inside : looks_inside ? Walk::Candidate : Walk::Plain;
    }
    copy(instruction);
    if (instruction.op == Op::Loop) walk_ = outer;
    if (instruction.op == Op::LoadTail && (walk_ == Walk::Candidate || walk_ == Walk::Fetching)) {
      walk_ = Walk::Fetching;
      fetch(renamed(instruction.operands[0]), renamed(instruction.result()));
    }
  }

  void fetch(Value cell, Value tail) {
    const auto plus = [this](Value value, Wide by) {
      return out_.apply(Op::Add, {value, out_.word(by)});
    };
    const Value over = plus(out_.apply(Op::Sub, {tail, cell}), -2 * kLine);
    const Value is_gap =
        out_.apply(Op::Equal, {out_.apply(Op::And, {over, out_.word(-kPage)}), out_.word(0)});
    out_.when(is_gap, [&] { out_.effect(Op::Prefetch, {plus(cell, kPage), plus(tail, kPage)}); });
  }

  enum class Walk : uint8_t { Plain, Candidate, Fetching, Inside } walk_ = Walk::Plain;
};

}  // namespace

Function prefetch_lists(const Function& function) { return Prefetching(function).run(); }

}  // namespace pelemay
