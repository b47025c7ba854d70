// Writes sites as the Elixir front end does, and runs the compiler on them.
#pragma once

#include <string>
#include <vector>

#include "expression/expression.hpp"
#include "passes/pipeline.hpp"

namespace pelemay::test {

Node integer(Wide value);
Node real(double value);
Node x();  // the lambda's argument
Node source();
Node capture(int number);  // from 1
Node call(const std::string& name, std::vector<Node> arguments);
Node erlang(const std::string& name, std::vector<Node> arguments);
Node map(Node input, Node body);
Node sum(Node input);
Node if_else(Node test, Node then, Node otherwise);

std::string serialise(const Node& node);
Plan plan(const Node& site, size_t captures = 0);

constexpr Signature kIntegers = {.elements = {Kind::Integer}};
constexpr Signature kFloats = {.elements = {Kind::Float}};
TypedKernel typed(const Node& site, const Signature& signature, const VmFacts& vm = {});

int count(const ir::Function& function, ir::Op op);
int count_in_loop(const ir::Function& function, ir::Op op);

}  // namespace pelemay::test
