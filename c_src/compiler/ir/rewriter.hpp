// A Rewriter is the base of a pass that builds new code from old code. By default it copies.
#pragma once

#include "compiler/ir/builder.hpp"

namespace pelemay::ir {

class Rewriter {
 public:
  using Lookup = std::function<Value(Value)>;

  explicit Rewriter(const Function& source) : Rewriter(source, own_, {}) {}
  // This one rewrites a part of `source` into the builder of another pass. `outside` gives the new
  // value of an old one that the part does not define.
  Rewriter(const Function& source, Builder& out, Lookup outside)
      : source_(source), out_(out), outside_(std::move(outside)), renamed_(source.types.size()) {}
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  Function run(Level level) { return out_.finish(level, rewrite_body(source_.root)); }
  Function run() { return run(source_.level); }

 protected:
  virtual void rewrite(const Instruction& instruction) { copy(instruction); }

  // This copies the instruction, and calls `rewrite` on those in its regions.
  void copy(const Instruction& instruction);
  void copy_loop(const Instruction& loop, const Values& first);
  // This rewrites the region's instructions into the open region, and gives its new outputs.
  Values rewrite_body(const Region& region);

  [[nodiscard]] Value renamed(Value old) const;
  [[nodiscard]] Values renamed(std::span<const Value> old) const;
  void rename(const Values& old, const Values& now);
  [[nodiscard]] Lookup renaming() const {
    return [this](Value old) { return renamed(old); };
  }

  const Function& source_;
  Builder& out_;

 private:
  Builder own_;
  Lookup outside_;
  Values renamed_;
};

}  // namespace pelemay::ir
