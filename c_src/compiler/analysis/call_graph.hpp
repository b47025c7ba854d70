// Which of a site's functions are recursive, and where in them a call would be a tail call.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "compiler/ast/ast.hpp"
#include "compiler/ir/ops.hpp"

namespace pelemay {

class CallGraph {
 public:
  explicit CallGraph(std::span<const Node> definitions);

  // Null if the site has none of that name.
  [[nodiscard]] const Node* find(const std::string& name) const;
  // The same for all the functions that can reach each other. Null for one that is not recursive.
  [[nodiscard]] const Node* group_of(const Node* definition) const;

  // Whether it gives a recursive function's result, and is no branch or block.
  [[nodiscard]] bool is_result(const Node& node) const { return results_.contains(&node); }
  // Whether it is a call in `group`, with any elements put in front of its result.
  [[nodiscard]] bool ends_in_call(const Node& node, const Node* group) const;
  [[nodiscard]] bool builds_lists(const Node* group) const {
    return list_builders_.contains(group);
  }
  // Whether it only ever gives `[]`, or goes on to a call of itself; and puts an element in front
  // of that in one or two places. Its elements can then go straight to whatever takes its list.
  [[nodiscard]] bool is_generator(const Node& definition) const;
  // Whether it is short, and its only recursion is tail calls to itself.
  [[nodiscard]] bool is_simple_loop(const Node& definition) const;
  // Its one call of itself, and the clause that makes it. Empty unless it is such a loop.
  [[nodiscard]] std::optional<std::pair<const Node*, const Node*>> only_tail_call(
      const Node& definition) const;

  static ir::Use use_of(const Node& definition, size_t parameter);

 private:
  void note_results(const Node& node, const Node* group);

  std::map<std::string, const Node*> definitions_;
  std::map<const Node*, std::set<const Node*>> reached_;
  std::map<const Node*, const Node*> groups_;
  std::set<const Node*> results_;
  std::set<const Node*> list_builders_;
};

}  // namespace pelemay
