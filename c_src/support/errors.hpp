#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace pelemay {

// The user's code is valid Elixir that has to stay on the BEAM. `what()` completes "because ...".
class Refusal : public std::runtime_error {
 public:
  Refusal(int line, const std::string& reason, std::string way_out, std::string missing = "")
      : std::runtime_error(reason),
        line_(line),
        way_out_(std::move(way_out)),
        missing_(std::move(missing)) {}

  [[nodiscard]] int line() const { return line_; }
  [[nodiscard]] const std::string& way_out() const { return way_out_; }

  // The function whose definition would let the compiler go on, if there is one.
  [[nodiscard]] const std::string& missing() const { return missing_; }

 private:
  int line_;
  std::string way_out_;
  std::string missing_;
};

// A fault in Pelemay, in LLVM, or in bytes that Pelemay wrote. The site falls back to the BEAM.
class InternalError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pelemay
