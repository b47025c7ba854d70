// Liveness analysis finds the values that a program still needs where it may suspend or recur.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/ir.hpp"

namespace pelemay::ir {

class Liveness {
 public:
  explicit Liveness(const Function& program);

  // The roots are the terms that the VM must be given, since it may move them. They are those
  // across a runtime call, a Vector or a Recur, those after an Invoke, and those at the start of a
  // Loop's body.
  [[nodiscard]] const Values& roots_at(const Instruction& point) const { return roots_.at(&point); }
  // A Recur overwrites the values of its Recursion, so it saves the live ones in a frame. An
  // Invoke saves only the terms.
  [[nodiscard]] const Values& frame_of(const Instruction& recur) const {
    return frames_.at(&recur);
  }
  // A value that is a root or in a frame can change under the code, so it must be kept in memory.
  [[nodiscard]] bool is_saved(Value value) const { return saved_.contains(value); }
  [[nodiscard]] size_t most_roots() const { return most_roots_; }

 private:
  using Live = std::set<Value>;

  void scan(const Region& region, Live& live);
  void scan(const Instruction& instruction, Live& live);
  template <typename Range>
  void use(const Range& values, Live& live) const;
  void note_roots(const Instruction& point, const Live& live);

  const Function& program_;
  std::vector<Live> outside_;  // for each open Recursion, the values that it uses and leaves alone
  std::map<const Instruction*, Values> roots_;
  std::map<const Instruction*, Values> frames_;
  std::set<Value> saved_;
  size_t most_roots_ = 0;
  size_t cost_ = 0;
};

}  // namespace pelemay::ir
