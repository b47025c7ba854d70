// Loop-invariant code motion moves what is the same for every element to the top of the kernel.
// LLVM cannot do that for a libm call. A pure operation never traps, so it may leave a branch too,
// and its checks stay behind.
//
//     EachElement {                      %1 = Math[log] %0
//       %1 = Math[log] %0       =>       EachElement {
//       ...                                ...
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

class Hoisting : public ir::Rewriter {
 public:
  explicit Hoisting(const ir::Function& function) : Rewriter(function) { out_.hoist_invariants(); }
};

}  // namespace

ir::Function hoist_invariants(const ir::Function& function) { return Hoisting(function).run(); }

}  // namespace pelemay
