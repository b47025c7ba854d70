#include "lower/refusals.hpp"

#include <algorithm>
#include <array>

#include "support/errors.hpp"

namespace pelemay {
namespace {

// Only for a better message: whatever is not in the library is refused anyway.
bool has_side_effect(std::string_view name) {
  constexpr std::array kPrefixes = {"IO.",    "File.",      "Logger.",      "Process.",
                                    "Agent.", "GenServer.", "Enum.random/", ":erlang.send/",
                                    ":io.",   ":ets.",      ":rand.",       ":erlang.put/"};
  return std::ranges::any_of(kPrefixes, [name](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

void refuse_call(const Node& call) {
  if (has_side_effect(call.text)) {
    throw Refusal(call.line, call.text + " has a side effect",
                  "Move that call outside the pipeline to compile the rest.");
  }
  throw Refusal(call.line, "it calls " + call.text + ", which Pelemay does not compile",
                "Write the arithmetic in the function itself, or make the call before the "
                "pipeline and use its result.");
}

void refuse_code(const Node& node, const std::string& what) {
  throw Refusal(node.line, "it uses " + what,
                "Native code works on numbers, booleans and atoms. Bind those to variables "
                "before the pipeline, or move this part to a stage of its own.");
}

void refuse_function(const Node& node) {
  throw Refusal(node.line, "its function is only known when the program runs",
                "Write the function in place, with fn or &.");
}

}  // namespace pelemay
