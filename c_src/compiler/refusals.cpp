#include "compiler/refusals.hpp"

#include <algorithm>
#include <array>

#include "support/errors.hpp"

namespace pelemay {
namespace {

// This list only gives a better message, and a quicker one. Any call that does not come down to the
// library is refused anyway.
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
  throw Refusal(
      call.line, "it calls " + call.text + ", which Pelemay does not compile",
      "Make that call before the pipeline, or in a stage of its own, to compile the rest.",
      call.text);
}

void refuse_code(const Node& node, const std::string& what) {
  throw Refusal(
      node.line, "it uses " + what,
      "Move that part before the pipeline, or to a stage of its own, to compile the rest.");
}

void refuse_function(int line) {
  throw Refusal(line, "its function is only known when the program runs",
                "Write the function in place, with fn or &.");
}

void refuse_size(int line) {
  throw Refusal(line, "its code is too large for one kernel", "Split it into several pipelines.");
}

void refuse_device(const std::string& why) { throw Refusal(0, why, ""); }

}  // namespace pelemay
