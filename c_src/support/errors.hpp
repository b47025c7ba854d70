// These are the compiler's two exceptions. After either one, the site runs on the BEAM.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace pelemay {

// A Refusal says that the user's code is valid Elixir which Pelemay does not compile. `what()`
// completes the words "because ...".
struct Refusal : std::runtime_error {
  Refusal(int at, const std::string& reason, std::string advice, std::string function = "")
      : runtime_error(reason), line(at), way_out(std::move(advice)), missing(std::move(function)) {}

  int line;
  std::string way_out;
  std::string missing;  // the function, if any, whose definition would let the compiler go on
};

// An InternalError is a fault in Pelemay, in LLVM, or in bytes that Pelemay wrote.
struct InternalError : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace pelemay
