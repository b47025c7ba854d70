#include "compiler/ast/ast.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "support/errors.hpp"

namespace pelemay {
namespace {

bool has_right_count(const Node& node) {
  const size_t count = node.children.size();
  const auto fits = [count](size_t fewest, size_t step) {
    return count == fewest || (count > fewest && step > 0 && (count - fewest) % step == 0);
  };
#define FORM(enumerator, fewest, step) \
  if (node.form == Form::enumerator) return fits(fewest, step);
#include "compiler/ast/forms.def"
#undef FORM
  return false;
}

bool all_are(Form form, std::span<const Node> nodes) {
  return std::ranges::all_of(nodes, [form](const Node& node) { return node.form == form; });
}

bool has_right_parts(const Node& node) {
  switch (node.form) {
    case Form::Float: return node.text.size() == sizeof(double);
    case Form::Definition:
    case Form::Fn: return all_are(Form::Clause, node.children);
    case Form::Case: return all_are(Form::Clause, std::span(node.children).subspan(1));
    case Form::Bits: return all_are(Form::Segment, node.children);
    case Form::Segment: return node.text.size() > 3;
    case Form::BitsGenerator: return node.children[1].form == Form::Bits;
    default: return true;
  }
}

[[noreturn]] void damaged() { throw InternalError("the serialised site is damaged"); }

// On the wire a node is its tag byte, its line, its text's length, its text, its count of children
// and its children. Each number has 32 bits, and is big-endian.
struct Decoder {
  Node node(int depth) {
    Node result{static_cast<Form>(take(1)[0]), static_cast<int>(number())};
    const auto limit = [&](size_t count, size_t most, const std::string& what) {
      if (count > most) {
        throw Refusal(result.line, "it has more than " + std::to_string(most) + " " + what,
                      "Split it into several functions or pipelines.");
      }
    };
    if (depth == 1) in_function = 0;
    limit(++in_function, kMaxNodes, "operations and operands in one function");
    limit(++nodes, kMaxSiteNodes, "operations and operands");
    limit(depth, kMaxDepth, "levels of nested code");
    result.text = take(number());
    for (uint32_t count = number(); count > 0; --count) result.children.push_back(node(depth + 1));
    if (!has_right_count(result) || !has_right_parts(result)) damaged();
    return result;
  }

  uint32_t number() {
    uint32_t value = 0;
    for (const char byte : take(4)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  std::string_view take(size_t count) {
    if (count > rest.size()) damaged();
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  std::string_view rest;
  size_t nodes = 0;
  size_t in_function = 0;
};

}  // namespace

Node decode_expression(std::string_view bytes) {
  Decoder decoder{bytes};
  Node root = decoder.node(0);
  if (!decoder.rest.empty()) damaged();
  return root;
}

}  // namespace pelemay
