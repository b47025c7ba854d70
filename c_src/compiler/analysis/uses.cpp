#include "compiler/analysis/uses.hpp"

#include <vector>

namespace pelemay {
namespace {

bool is_length_of(const Node& node, const std::string& name) {
  return node.form == Form::Call &&
         (node.text == ":erlang.length/1" || node.text == "Enum.count/1") &&
         node.children[0].form == Form::Variable && node.children[0].text == name;
}

// Where code may run any number of times, or not at all, a use counts as two.
int uses(const Node& node, const std::string& name, bool with_lengths, int weight = 1) {
  if (!with_lengths && is_length_of(node, name)) return 0;
  if (node.form == Form::Variable) return node.text == name ? weight : 0;
  const bool all_run = node.form == Form::Block || node.form == Form::Match ||
                       node.form == Form::Tuple || node.form == Form::Record ||
                       (node.form == Form::Call && node.text != ":erlang.andalso/2" &&
                        node.text != ":erlang.orelse/2");
  const bool first_runs = node.form == Form::Case || node.form == Form::For ||
                          node.form == Form::Generator || node.form == Form::BitsGenerator;
  int total = 0;
  for (const Node& child : node.children) {
    const bool runs_once = all_run || (first_runs && &child == node.children.data());
    total += uses(child, name, with_lengths, runs_once ? weight : 2);
  }
  return total;
}

// `closed` has the variables of the blocks that have ended, in the clause around `node`.
void find_leaks(const Node& node, std::vector<const Node*>& closed, std::set<const Node*>& leaks) {
  if (node.form == Form::Variable) {
    for (const Node* bound : closed) {
      if (bound->text == node.text) leaks.insert(bound);
    }
  }
  const size_t before = closed.size();
  for (const Node& child : node.children) find_leaks(child, closed, leaks);
  if (node.form == Form::Clause) closed.resize(before);
  if (node.form != Form::Block) return;
  for (const Node& step : node.children) {
    if (step.form == Form::Match && step.children[0].form == Form::Variable)
      closed.push_back(step.children.data());
  }
}

}  // namespace

bool uses_once(std::span<const Node> code, const Node& variable, bool with_lengths) {
  int total = 0;
  for (const Node& node : code) total += uses(node, variable.text, with_lengths);
  return total == 1;
}

std::set<const Node*> leaking_variables(const Node& site) {
  std::set<const Node*> leaks;
  for (const Node& part : site.children) {
    std::vector<const Node*> closed;
    find_leaks(part, closed, leaks);
  }
  return leaks;
}

}  // namespace pelemay
