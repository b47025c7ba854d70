// A site's code as the Elixir front end serialises it (`Pelemay.Frontend.Serialise.Expression`).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pelemay {

// The values are the tags on the wire.
enum class Form : uint8_t {
  Integer,        // text: decimal digits
  Float,          // text: 8 bytes, big-endian
  Atom,           // text: index in the site's atom table
  Variable,       // text: a name unique to its binding
  Input,          // text: index; 0 is the source, then the captured variables
  Wildcard,       //
  Pin,            // (variable or input)
  Call,           // text: "Module.name/arity" or "name/arity"; (arguments...)
  Capture,        // text: as for Call
  Fn,             // (clauses...)
  Apply,          // (function, arguments...)
  Clause,         // (List of patterns, List of alternative guards, body)
  Case,           // (subject, clauses...)
  Cond,           // (test, body, test, body, ...)
  Block,          // (expressions...)
  Match,          // (pattern, value), or two patterns inside a pattern
  List,           // (elements...)
  Raise,          // raise, throw or exit; the original code builds the exception
  Tuple,          // (elements...)
  Cons,           // (head, tail)
  Map,            // (key, value, ...)
  Update,         // (map, key, value, ...)
  Record,         // as Update, of a constant map that has the keys
  For,            // text: "into" or "reduce"; (generators and filters..., target, body or Fn)
  Generator,      // (source, pattern)
  Definition,     // text: "name/arity"; (clauses...)
  Site,           // (expression, the definitions that it calls...)
  AnyAtom,        // a pattern
  Bits,           // (segments...)
  Segment,        // text: i, f or b; s or u; l or b; then the unit. (size or Wildcard, value)
  BitsGenerator,  // (source, Bits)
};

struct Node {
  Form form = Form::Raise;
  int line = 0;
  std::string text;
  std::vector<Node> children;
};

constexpr size_t kMaxNodes = 3000;

// Throws InternalError on damaged bytes and Refusal past kMaxNodes. Every node that it returns
// has the children that its form needs.
Node decode_expression(std::string_view bytes);

}  // namespace pelemay
