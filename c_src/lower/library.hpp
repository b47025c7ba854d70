// The functions of Elixir and Erlang that Pelemay knows, defined over the IR's primitives.
#pragma once

#include <map>
#include <string>

#include "lower/term_builder.hpp"

namespace pelemay {

// A call's arguments. Each is lowered when its definition asks for it, and only then.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  virtual ~Arguments() = default;

  virtual ir::Value value(size_t index) = 0;
  // Inlines the function that is argument `index`.
  virtual ir::Value call(size_t index, const ir::Values& arguments) = 0;
  // Whether argument `index` holds `element`, as a Bool. `test` is Member or ListMember.
  virtual ir::Value contains(size_t index, ir::Op test, ir::Value element) = 0;
};

using Definition = std::function<ir::Value(TermBuilder&, Arguments&)>;
using Library = std::map<std::string, Definition, std::less<>>;

// By name, as in ":erlang.+/2" or "Enum.map/2".
const Library& library();

// Whether `element` is in the range that Range.new/2 or /3 makes of `fields`, as a Bool.
ir::Value in_new_range(TermBuilder& out, ir::Value element, const ir::Values& fields);

void define_enum(Library& library);
void define_logic(Library& library);
void define_numbers(Library& library);

// Definitions for functions that evaluate all their arguments first.
template <typename Body>
Definition unary(Body body) {
  return [body](TermBuilder& out, Arguments& arguments) { return body(out, arguments.value(0)); };
}

template <typename Body>
Definition binary(Body body) {
  return [body](TermBuilder& out, Arguments& arguments) {
    const ir::Value first = arguments.value(0);
    return body(out, first, arguments.value(1));
  };
}

}  // namespace pelemay
