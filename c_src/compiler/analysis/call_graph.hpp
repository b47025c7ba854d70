// A CallGraph knows which of a site's functions are recursive, and which of their expressions are
// in tail position. A group is a strongly connected component of the graph.
#pragma once

#include <map>
#include <set>
#include <span>

#include "compiler/ast/ast.hpp"
#include "compiler/ir/ops.hpp"

namespace pelemay {

class CallGraph {
 public:
  CallGraph(const Node& expression, std::span<const Node> definitions);

  // `find` returns null if the site has no definition of that name.
  [[nodiscard]] const Node* find(const std::string& name) const;
  // `group_of` returns a member that stands for the group, or null if the function is not
  // recursive.
  [[nodiscard]] const Node* group_of(const Node* definition) const;

  // A function is better a procedure than inlined if it is very large, or is large and is called in
  // several places.
  [[nodiscard]] bool suits_procedure(const Node& definition) const;

  // A result is an expression in tail position in a recursive function, other than a branch or
  // block.
  [[nodiscard]] bool is_result(const Node& node) const { return results_.contains(&node); }
  // `ends_in_call` accepts a call in `group`, with any elements or lists put in front of its
  // result.
  [[nodiscard]] bool ends_in_call(const Node& node, const Node* group) const;
  [[nodiscard]] bool builds_lists(const Node* group) const {
    return list_builders_.contains(group);
  }
  // `Enum.concat/2` is like `++` only if the group's last result is a list.
  static bool is_append(const Node& node) {
    return node.form == Form::Call && (node.text == ":erlang.++/2" || node.text == "Enum.concat/2");
  }
  [[nodiscard]] bool concatenates(const Node* group) const {
    return concatenating_.contains(group);
  }
  // A generator only ever returns `[]` or a call of itself, and puts an element in front of that
  // call in one or two places. Its elements can go straight to whatever consumes its list.
  [[nodiscard]] bool is_generator(const Node& definition) const;
  // A simple loop is short, and its only recursion is tail calls to itself.
  [[nodiscard]] bool is_simple_loop(const Node& definition) const;
  // `use_of` says whether the function matches a parameter as a bitstring, or appends to it.
  static ir::Use use_of(const Node& definition, size_t parameter);

 private:
  size_t inlined_size(const Node& definition) const;
  void note_results(const Node& node, const Node* group);

  std::map<std::string, const Node*> definitions_;
  std::map<const Node*, std::set<const Node*>> reached_;
  std::map<const Node*, const Node*> groups_;
  std::map<const Node*, size_t> callers_;  // the places outside its group that name a function
  mutable std::map<const Node*, size_t> sizes_;
  std::set<const Node*> results_;
  std::set<const Node*> list_builders_;
  std::set<const Node*> concatenating_;
};

}  // namespace pelemay
