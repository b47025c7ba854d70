#pragma once

#include <set>
#include <string>

namespace pelemay {

// These are the user's choices that change the code of a site, so they are part of its cache key.
struct Options {
  bool fast_math = false;
  std::set<std::string, std::less<>> disabled_passes;

  [[nodiscard]] bool runs(std::string_view pass) const { return !disabled_passes.contains(pass); }

  [[nodiscard]] std::string key() const {
    std::string text = fast_math ? "fast" : "exact";
    for (const std::string& pass : disabled_passes) text += "-" + pass;
    return text;
  }
};

}  // namespace pelemay
