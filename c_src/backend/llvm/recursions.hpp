// Recursion with no call: a Recur saves its variables in a frame and jumps back to the start, and
// the end jumps to wherever the top frame says. So depth costs no stack, and a pause is as in a
// loop.
#pragma once

#include "backend/llvm/context.hpp"

namespace pelemay::cpu {

class Recursions {
 public:
  Recursions(const LlvmBuilder& out, const Context& context);

  // `body` makes the region's code. With no Recur to it, that is all.
  void recursion(bool recurs, const std::function<void()>& body);
  // `plain` and `terms` are variables.
  void recur(size_t levels, const Refs& plain, const Refs& terms);

 private:
  struct Open {
    LLVMBasicBlockRef start;
    std::vector<LLVMBasicBlockRef> returns;  // by a frame's last word, less one
  };

  void push(const Refs& variables, size_t label);
  void pop(const Refs& variables);
  void push_terms(const Refs& variables);
  void pop_terms(const Refs& variables);

  const LlvmBuilder& out_;
  const Context& context_;
  Ref top_;
  Ref end_;
  std::vector<Open> open_;
};

}  // namespace pelemay::cpu
