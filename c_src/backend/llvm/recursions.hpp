// A recursion makes no calls. A Recur saves its live values in a frame and jumps back to the start,
// and the end jumps to wherever the top frame says. So depth costs no stack, and the program can
// suspend as it does in a loop.
#pragma once

#include "backend/llvm/context.hpp"

namespace pelemay::cpu {

class Recursions {
 public:
  Recursions(const LlvmBuilder& out, const Context& context) : out_(out), context_(context) {}

  // `body` makes the region's code.
  void recursion(const std::function<void()>& body);
  // `plain` and `terms` are the slots to save.
  void recur(size_t levels, const Refs& plain, const Refs& terms);

  // These keep the terms in some slots as roots, across a Recur or an Invoke.
  void push_terms(const Refs& variables);
  void pop_terms(const Refs& variables);

 private:
  struct Open {
    LLVMBasicBlockRef start;
    std::vector<LLVMBasicBlockRef> returns;  // by a frame's last word, less one
  };

  void push(const Refs& variables, size_t label);
  void pop(const Refs& variables);

  const LlvmBuilder& out_;
  const Context& context_;
  std::vector<Open> open_;
};

}  // namespace pelemay::cpu
