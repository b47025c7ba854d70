#include "support/code.hpp"

#include <algorithm>

namespace pelemay::test {
namespace {

constexpr int kLine = 7;

Node node(Form form, std::string text, std::vector<Node> children = {}) {
  return {form, kLine, std::move(text), std::move(children)};
}

std::string big_endian(uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
  return text;
}

int count_in(const ir::Region& region, ir::Op op) {
  int found = 0;
  walk(region, [&](const ir::Instruction& each) { found += each.op == op ? 1 : 0; });
  return found;
}

}  // namespace

Node integer(Wide value) { return node(Form::Integer, to_decimal(value)); }
Node real(double value) { return node(Form::Float, big_endian(std::bit_cast<uint64_t>(value), 8)); }
Node x() { return variable("x"); }
Node source() { return capture(0); }
Node capture(int number) { return node(Form::Input, std::to_string(number)); }

Node call(const std::string& name, std::vector<Node> arguments) {
  const std::string text = name + "/" + std::to_string(arguments.size());
  return node(Form::Call, text, std::move(arguments));
}

Node erlang(const std::string& name, std::vector<Node> arguments) {
  return call(":erlang." + name, std::move(arguments));
}

Node times(Node a, Node b) { return erlang("*", {std::move(a), std::move(b)}); }
Node plus(Node a, Node b) { return erlang("+", {std::move(a), std::move(b)}); }

Node map(Node input, Node body) { return stage("Enum.map", std::move(input), std::move(body)); }

Node stage(const std::string& name, Node input, Node body) {
  return call(name, {std::move(input), fn(std::move(body))});
}

Node variable(const std::string& name) { return node(Form::Variable, name); }
Node atom(int number) { return node(Form::Atom, std::to_string(number)); }

Node clause(std::vector<Node> patterns, Node body) {
  return node(Form::Clause, "",
              {node(Form::List, "", std::move(patterns)), node(Form::List, ""), std::move(body)});
}

Node fn(Node body) { return node(Form::Fn, "", {clause({x()}, std::move(body))}); }
Node invoke(Node function, Node argument) {
  return node(Form::Apply, "", {std::move(function), std::move(argument)});
}

Node case_of(Node subject, std::vector<Node> clauses) {
  clauses.insert(clauses.begin(), std::move(subject));
  return node(Form::Case, "", std::move(clauses));
}

Node definition(const std::string& name, std::vector<Node> clauses) {
  const size_t arity = clauses.at(0).children.at(0).children.size();
  return node(Form::Definition, name + "/" + std::to_string(arity), std::move(clauses));
}

Node tuple(std::vector<Node> fields) { return node(Form::Tuple, "", std::move(fields)); }

Node sum(Node input) { return call("Enum.sum", {std::move(input)}); }

Node if_else(Node test, Node then, Node otherwise) {
  return case_of(std::move(test),
                 {clause({atom(0)}, std::move(otherwise)), clause({atom(1)}, std::move(then))});
}

std::string serialise(const Node& node) {
  std::string bytes = static_cast<char>(node.form) + big_endian(node.line, 4) +
                      big_endian(node.text.size(), 4) + node.text +
                      big_endian(node.children.size(), 4);
  for (const Node& child : node.children) bytes += serialise(child);
  return bytes;
}

Plans plans(const Node& code, size_t captures, std::vector<Node> definitions) {
  definitions.insert(definitions.begin(), code);
  return plan_site(
      {serialise(node(Form::Site, "", std::move(definitions))), captures, kKnownAtoms});
}

Plan plan(const Node& code, size_t captures) { return plans(code, captures).blocks.value(); }

TypedKernel typed(const Node& site, const Signature& signature, const VmFacts& vm) {
  const size_t captures = kMaxCaptures - std::ranges::count(signature.captures, CaptureType::None);
  return specialise(plan(site, captures), signature, vm);
}

int count(const ir::Function& function, ir::Op op) { return count_in(function.root, op); }

int count(const ir::Function& function, PelemayRuntimeCall runtime_call) {
  int found = 0;
  walk(function.root, [&](const ir::Instruction& each) {
    found += each.op == ir::Op::RuntimeCall && each.immediate == runtime_call ? 1 : 0;
  });
  return found;
}

int count_in_loop(const ir::Function& function, ir::Op op) {
  const auto loop =
      std::ranges::find(function.root.body, ir::Op::EachElement, &ir::Instruction::op);
  return count_in(loop->regions.at(0), op);
}

}  // namespace pelemay::test
