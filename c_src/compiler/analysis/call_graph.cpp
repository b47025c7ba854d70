#include "compiler/analysis/call_graph.hpp"

#include <algorithm>
#include <functional>

namespace pelemay {
namespace {

void each_node(const Node& node, const std::function<void(const Node&)>& visit) {
  visit(node);
  for (const Node& child : node.children) each_node(child, visit);
}

bool names_function(const Node& node) {
  return node.form == Form::Call || node.form == Form::Capture;
}

bool has_bits(const Node& pattern) {
  return pattern.form == Form::Bits ||
         (pattern.form == Form::Match && std::ranges::any_of(pattern.children, has_bits));
}

}  // namespace

CallGraph::CallGraph(std::span<const Node> definitions) {
  for (const Node& definition : definitions) definitions_[definition.text] = &definition;
  std::map<const Node*, std::set<const Node*>> callees;
  for (const Node& definition : definitions) {
    each_node(definition, [&](const Node& node) {
      if (names_function(node) && find(node.text) != nullptr)
        callees[&definition].insert(find(node.text));
    });
  }

  for (const Node& definition : definitions) {
    const std::function<void(const Node*)> reach = [&](const Node* from) {
      for (const Node* callee : callees[from]) {
        if (reached_[&definition].insert(callee).second) reach(callee);
      }
    };
    reach(&definition);
  }

  for (const Node& definition : definitions) {
    const std::set<const Node*>& reached = reached_[&definition];
    const auto first = std::ranges::find_if(
        reached, [&](const Node* other) { return reached_[other].contains(&definition); });
    if (first != reached.end()) groups_[&definition] = *first;
  }
  for (const auto& [definition, group] : groups_) {
    for (const Node& clause : definition->children) note_results(clause.children[2], group);
  }
}

const Node* CallGraph::find(const std::string& name) const {
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? nullptr : found->second;
}

const Node* CallGraph::group_of(const Node* definition) const {
  const auto found = groups_.find(definition);
  return found == groups_.end() ? nullptr : found->second;
}

void CallGraph::note_results(const Node& node, const Node* group) {
  const std::span<const Node> children = node.children;
  switch (node.form) {
    case Form::Block: return note_results(children.back(), group);
    case Form::Case:
      for (const Node& clause : children.subspan(1)) note_results(clause.children[2], group);
      return;
    case Form::Cond:
      for (size_t i = 1; i < children.size(); i += 2) note_results(children[i], group);
      return;
    default:
      results_.insert(&node);
      if (node.form == Form::Cons && ends_in_call(node, group)) list_builders_.insert(group);
  }
}

bool CallGraph::ends_in_call(const Node& node, const Node* group) const {
  if (node.form == Form::Cons) return ends_in_call(node.children[1], group);
  return node.form == Form::Call && group_of(find(node.text)) == group;
}

bool CallGraph::is_generator(const Node& definition) const {
  const Node* const group = group_of(&definition);
  int cells = 0;
  int calls = 0;
  bool fits = true;
  each_node(definition, [&](const Node& node) {
    calls += names_function(node) && group_of(find(node.text)) == group ? 1 : 0;
    if (!is_result(node) || node.form == Form::Raise ||
        (node.form == Form::List && node.children.empty()))
      return;
    const Node* rest = &node;
    for (; rest->form == Form::Cons; rest = &rest->children[1]) ++cells;
    fits &= rest->form == Form::Call && find(rest->text) == &definition;
    --calls;
  });
  return fits && calls == 0 && cells > 0 && cells <= 2;
}

bool CallGraph::is_simple_loop(const Node& definition) const {
  constexpr int kMostNodes = 150;
  int nodes = 0;
  bool simple = true;
  each_node(definition, [&](const Node& node) {
    ++nodes;
    simple &= !names_function(node) || find(node.text) != &definition || is_result(node);
  });
  const auto is_other_loop = [&](const Node* other) {
    return other != &definition && group_of(other) != nullptr;
  };
  return simple && nodes <= kMostNodes &&
         std::ranges::none_of(reached_.at(&definition), is_other_loop);
}

ir::Use CallGraph::use_of(const Node& definition, size_t parameter) {
  ir::Use use = ir::Use::Any;
  for (const Node& clause : definition.children) {
    const Node& pattern = clause.children[0].children.at(parameter);
    if (has_bits(pattern)) return ir::Use::MatchesBits;
    each_node(clause.children[2], [&](const Node& node) {
      if (node.form != Form::Bits || node.children.empty()) return;
      const Node& first = node.children[0].children[1];
      if (node.children[0].text[0] == 'b' && first.form == Form::Variable &&
          first.text == pattern.text)
        use = ir::Use::AppendsTo;
    });
  }
  return use;
}

}  // namespace pelemay
