#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

// Safe out of any branch too: a typed operation never traps, and its checks stay behind.
class Hoisting : public ir::Rewriter {
 public:
  explicit Hoisting(const ir::Function& function) : Rewriter(function) { out_.hoist_invariants(); }
};

}  // namespace

ir::Function hoist_invariants(const ir::Function& function) { return Hoisting(function).run(); }

}  // namespace pelemay
