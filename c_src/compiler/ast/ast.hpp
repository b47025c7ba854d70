// The AST is a site's code, as `Pelemay.Frontend.Serialise.Expression` serialises it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pelemay {

enum class Form : uint8_t {
#define FORM(enumerator, fewest, step) enumerator,
#include "compiler/ast/forms.def"
#undef FORM
};

// forms.def says what the text and the children of each form are.
struct Node {
  Form form = Form::Raise;
  int line = 0;  // 0 in code that was linked from another module
  std::string text;
  std::vector<Node> children;
};

// The first limit is for the site's expression and for each definition, and the second for them
// all.
constexpr size_t kMaxNodes = 10'000;
constexpr size_t kMaxSiteNodes = 100'000;
constexpr int kMaxDepth = 3000;

// `decode_expression` returns a tree in which every node has the children that its form needs. It
// throws InternalError on damaged bytes, and Refusal past a limit.
Node decode_expression(std::string_view bytes);

}  // namespace pelemay
