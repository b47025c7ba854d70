// This pass if-converts every branch of a block kernel, whose lanes cannot go different ways. A
// costly side becomes a Masked, which the back end skips when no lane takes it.
//
//     %2 = If %0 {                       %2 = Masked %0 {
//       %1 = Math[sin] %x                  %1 = Math[sin] %x
//       output %1               =>         output %1
//     } { output %x }                    }
//                                        %3 = Select %0 %2 %x
#include "compiler/opt/branches/if_converter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

class BlockBranches : public IfConverter {
 public:
  using IfConverter::IfConverter;

 private:
  void rewrite(const Instruction& instruction) override {
    if (instruction.op != Op::If) return IfConverter::rewrite(instruction);
    convert(instruction, renamed(instruction.operands[0]));
  }

  // The back end does these one lane at a time, so it also needs to know which lanes are active.
  Values rewrite_side(const Region& side) override {
    constexpr size_t kCostly = 40;
    const auto is_scalar = [](const Instruction& each) {
      return each.calls_library() || each.op == Op::Contains || each.op == Op::Quot ||
             each.op == Op::Rem;
    };
    const bool is_costly = any_of(side, is_scalar) || count_instructions(side) >= kCostly;
    return is_costly ? wrap(side) : rewrite_body(side);
  }
};

}  // namespace

Function if_convert_block(const Function& function) { return BlockBranches(function).run(); }

}  // namespace pelemay
