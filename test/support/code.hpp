// Writes sites as the Elixir front end does, and runs the compiler on them.
#pragma once

#include <string>
#include <vector>

#include "compiler/ast/ast.hpp"
#include "compiler/driver.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::test {

Node integer(Wide value);
Node real(double value);
Node x();  // the lambda's argument
Node source();
Node capture(int number);  // from 1
Node call(const std::string& name, std::vector<Node> arguments);
Node erlang(const std::string& name, std::vector<Node> arguments);
Node times(Node a, Node b);
Node plus(Node a, Node b);
Node map(Node input, Node body);
Node stage(const std::string& name, Node input, Node body);
Node variable(const std::string& name);
Node atom(int number);  // false, true, nil, ...
Node clause(std::vector<Node> patterns, Node body);
Node fn(Node body);
Node invoke(Node function, Node argument);
Node case_of(Node subject, std::vector<Node> clauses);
Node definition(const std::string& name, std::vector<Node> clauses);
Node tuple(std::vector<Node> fields);
Node sum(Node input);
Node if_else(Node test, Node then, Node otherwise);

std::string serialise(const Node& node);
Plans plans(const Node& code, size_t captures = 0, std::vector<Node> definitions = {});
// For blocks.
Plan plan(const Node& code, size_t captures = 0);

inline const Signature kIntegers = {.elements = {Kind::Integer}};
inline const Signature kProfiling = {.source = Source::Terms, .width = Width::Word};
inline const Signature kFloats = {.elements = {Kind::Float}};
TypedKernel typed(const Node& site, const Signature& signature, const VmFacts& vm = {});

int count(const ir::Function& function, ir::Op op);
int count(const ir::Function& function, PelemayRuntimeCall runtime_call);
int count_in_loop(const ir::Function& function, ir::Op op);

}  // namespace pelemay::test
