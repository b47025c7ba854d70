#include "compiler/ast/ast.hpp"

#include <algorithm>
#include <span>

#include "support/errors.hpp"

namespace pelemay {
namespace {

bool all_clauses(std::span<const Node> nodes) {
  return std::ranges::all_of(nodes, [](const Node& node) { return node.form == Form::Clause; });
}

bool well_formed(const Node& node) {
  const std::span<const Node> children = node.children;
  switch (node.form) {
    case Form::Float: return node.text.size() == sizeof(double);
    case Form::Pin: return children.size() == 1;
    case Form::Definition:
    case Form::Fn: return all_clauses(children);
    case Form::Site:
    case Form::Apply:
    case Form::Block: return !children.empty();
    case Form::Clause: return children.size() == 3;
    case Form::Case: return !children.empty() && all_clauses(children.subspan(1));
    case Form::Update:
    case Form::Record: return children.size() % 2 == 1;
    case Form::For: return children.size() > 2;
    case Form::Map:
    case Form::Cond: return children.size() % 2 == 0;
    case Form::Bits:
      return std::ranges::all_of(children,
                                 [](const Node& each) { return each.form == Form::Segment; });
    case Form::Segment: return children.size() == 2 && node.text.size() > 3;
    case Form::BitsGenerator: return children.size() == 2 && children[1].form == Form::Bits;
    case Form::Cons:
    case Form::Generator:
    case Form::Match: return children.size() == 2;
    default: return node.form <= Form::AnyAtom;
  }
}

// A node is its tag byte, its line, its text's length, its text, its child count and its children.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  Node whole() {
    Node root = node();
    if (!rest_.empty()) damaged();
    return root;
  }

 private:
  [[noreturn]] static void damaged() { throw InternalError("the serialised site is damaged"); }

  Node node() {
    Node result;
    result.form = static_cast<Form>(take(1)[0]);
    result.line = static_cast<int>(number());
    if (++nodes_ > kMaxNodes) {
      throw Refusal(result.line,
                    "it has more than " + std::to_string(kMaxNodes) + " operations and operands",
                    "Split it into several pipelines.");
    }
    result.text = take(number());
    for (uint32_t count = number(); count > 0; --count) result.children.push_back(node());
    if (!well_formed(result)) damaged();
    return result;
  }

  uint32_t number() {
    uint32_t value = 0;
    for (const char byte : take(4)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
  size_t nodes_ = 0;
};

}  // namespace

Node decode_expression(std::string_view bytes) { return Decoder(bytes).whole(); }

}  // namespace pelemay
