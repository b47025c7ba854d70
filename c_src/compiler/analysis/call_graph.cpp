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

CallGraph::CallGraph(const Node& expression, std::span<const Node> definitions) {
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

  const auto count_callers = [this](const Node& code, const Node* group) {
    each_node(code, [&](const Node& node) {
      const Node* const callee = names_function(node) ? find(node.text) : nullptr;
      if (callee != nullptr && (group == nullptr || group_of(callee) != group)) ++callers_[callee];
    });
  };
  count_callers(expression, nullptr);
  for (const Node& definition : definitions) count_callers(definition, group_of(&definition));
}

// This counts the nodes of the function's group, and of all that is inlined into it.
size_t CallGraph::inlined_size(const Node& definition) const {
  const Node* const group = group_of(&definition);
  const Node* const key = group != nullptr ? group : &definition;
  if (sizes_.contains(key)) return sizes_.at(key);
  size_t size = 0;
  const auto add = [&](const Node& node) {
    const Node* const callee = names_function(node) ? find(node.text) : nullptr;
    const bool is_outside = callee != nullptr && (group == nullptr || group_of(callee) != group);
    size += is_outside && !suits_procedure(*callee) ? inlined_size(*callee) : 1;
  };
  if (group == nullptr) each_node(definition, add);
  for (const auto& [member, its_group] : groups_) {
    if (its_group == group) each_node(*member, add);
  }
  return sizes_[key] = size;
}

bool CallGraph::suits_procedure(const Node& definition) const {
  constexpr size_t kSmall = 100;
  constexpr size_t kMostCopied = 200;
  constexpr size_t kVeryLarge = 600;
  const size_t size = inlined_size(definition);
  const size_t copies = callers_.contains(&definition) ? callers_.at(&definition) - 1 : 0;
  return size > kVeryLarge || (size > kSmall && size * copies > kMostCopied);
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
      if (!ends_in_call(node, group)) return;
      for (const Node* rest = &node; rest->form == Form::Cons || is_append(*rest);
           rest = &rest->children[1]) {
        list_builders_.insert(group);
        if (rest->text == "Enum.concat/2") concatenating_.insert(group);
      }
  }
}

bool CallGraph::ends_in_call(const Node& node, const Node* group) const {
  if (node.form == Form::Cons || is_append(node)) return ends_in_call(node.children.at(1), group);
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
