#include "compiler/analysis/accumulators.hpp"

#include <algorithm>

namespace pelemay {
namespace {

class Search {
 public:
  Search(const CallGraph& calls, const Node& definition, size_t parameter)
      : calls_(calls), definition_(definition), parameter_(parameter) {}

  bool holds() {
    return std::ranges::all_of(
               definition_.children,
               [this](const Node& clause) {
                 const Node& pattern = clause.children[0].children.at(parameter_);
                 name_ = pattern.text;
                 const auto is_clear = [&](const Node& other) {
                   return &other == &pattern || lacks(other);
                 };
                 return (pattern.form == Form::Variable || pattern.form == Form::Wildcard) &&
                        std::ranges::all_of(clause.children[0].children, is_clear) &&
                        lacks(clause.children[1]) && in_tail(clause.children[2]);
               }) &&
           reversals_ > 0;
  }

 private:
  [[nodiscard]] bool is_it(const Node& node) const {
    return node.form == Form::Variable && node.text == name_;
  }

  // This is true of code that neither uses the accumulator nor recurses.
  [[nodiscard]] bool lacks(const Node& node) const {
    const Node* const callee =
        node.form == Form::Call || node.form == Form::Capture ? calls_.find(node.text) : nullptr;
    return !is_it(node) &&
           (callee == nullptr || calls_.group_of(callee) != calls_.group_of(&definition_)) &&
           all_lack(node.children);
  }
  [[nodiscard]] bool all_lack(std::span<const Node> nodes) const {
    return std::ranges::all_of(nodes, [this](const Node& node) { return lacks(node); });
  }

  bool in_tail(const Node& node) {
    const std::span<const Node> parts = node.children;
    bool fits = true;
    switch (node.form) {
      case Form::Block: return all_lack(parts.first(parts.size() - 1)) && in_tail(parts.back());
      case Form::Case:
        for (const Node& clause : parts.subspan(1))
          fits &= all_lack(std::span(clause.children).first(2)) && in_tail(clause.children[2]);
        return fits && lacks(parts[0]);
      case Form::Cond:
        for (size_t i = 0; i < parts.size(); i += 2)
          fits &= lacks(parts[i]) && in_tail(parts[i + 1]);
        return fits;
      default: break;
    }
    if (node.form != Form::Call || calls_.find(node.text) != &definition_)
      return reverses_once(node);
    const Node* rest = &parts[parameter_];
    for (; rest->form == Form::Cons; rest = &rest->children[1]) fits &= lacks(rest->children[0]);
    return fits && is_it(*rest) && all_lack(parts.first(parameter_)) &&
           all_lack(parts.subspan(parameter_ + 1));
  }

  // A function or a comprehension might run the reversal more than once.
  bool reverses_once(const Node& node) {
    if (lacks(node)) return true;
    const std::span<const Node> parts = node.children;
    if (is_reversal(node) && is_it(parts[0])) return ++reversals_, all_lack(parts.subspan(1));
    const bool is_plain =
        node.form == Form::Tuple || node.form == Form::Cons || node.form == Form::Record ||
        node.form == Form::Update ||
        (node.form == Form::Call && lacks({.form = node.form, .text = node.text}));
    const auto user = std::ranges::find_if_not(parts, [this](auto& part) { return lacks(part); });
    return is_plain && user != parts.end() && all_lack({user + 1, parts.end()}) &&
           reverses_once(*user);
  }

  const CallGraph& calls_;
  const Node& definition_;
  size_t parameter_;
  std::string name_;
  int reversals_ = 0;
};

}  // namespace

bool is_reversal(const Node& node) {
  return node.form == Form::Call &&
         (node.text == "Enum.reverse/1" || node.text == ":lists.reverse/1" ||
          node.text == ":lists.reverse/2");
}

std::optional<size_t> reversed_accumulator(const CallGraph& calls, const Node& definition) {
  const size_t arity = definition.children.at(0).children[0].children.size();
  for (size_t parameter = 0; parameter < arity; ++parameter) {
    if (Search(calls, definition, parameter).holds()) return parameter;
  }
  return std::nullopt;
}

}  // namespace pelemay
