// The base of a pass that builds a new function from an old one. By default it copies.
#pragma once

#include "compiler/ir/builder.hpp"

namespace pelemay::ir {

class Rewriter {
 public:
  explicit Rewriter(const Function& source) : source_(source), renamed_(source.types.size()) {}
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Function run() { return out_.finish(rewrite_body(source_.root)); }

 protected:
  virtual void rewrite(const Instruction& instruction) { copy(instruction); }

  void copy(const Instruction& instruction);
  // Rewrites the region's instructions in place, and returns its new yields.
  Values rewrite_body(const Region& region);

  [[nodiscard]] Value renamed(Value old) const { return renamed_.at(old.id); }
  [[nodiscard]] Values renamed(const Values& old) const;
  void rename(const Values& old, const Values& now);

  // For a pass that copies some code twice.
  [[nodiscard]] const Values& all_renamed() const { return renamed_; }
  void restore_names(Values earlier) { renamed_ = std::move(earlier); }

  const Function& source_;
  Builder out_;

 private:
  Values renamed_;
};

}  // namespace pelemay::ir
