// A Program chooses between the kernels of one program. Its profiling kernel takes any terms, and
// records the paths that they take. A specialised kernel has only the paths of a profile, and after
// a profile miss the call starts again on the profiling kernel.
#pragma once

#include "jit/site.hpp"

namespace pelemay {

class Program {
 public:
  explicit Program(std::shared_ptr<Site> site) : site_(std::move(site)) {}

  [[nodiscard]] Site& site() const { return *site_; }
  [[nodiscard]] size_t instructions() const { return site_->plan().lines.size(); }

  // `preload` guesses the kernels and the profiles that the disk cache has. If a call is `likely`,
  // it also guesses the 64-bit profiling kernel.
  void preload(bool likely);

  // `next` returns the variant to run, which may be unfinished. The caller sets `profiling` to ask
  // for the profiling kernel, and `next` sets it if it returns that one.
  const Variant* next(Width width, bool& profiling);
  // `is_ready` is true if a call would neither wait for a kernel, nor run the profiling kernel
  // while a specialised one is being compiled.
  bool is_ready();
  [[nodiscard]] bool is_being_specialised() const;

  // `learn` merges a call's profile into those seen so far, and asks for a specialised kernel if
  // that adds a path. It returns whether a specialised kernel is usable or on its way.
  bool learn(std::span<const uint64_t> profile, Width width);

 private:
  static size_t at(Width width) { return width == Width::Word ? 0 : 1; }

  static Signature signature(Width width, std::vector<uint32_t> profile = {}) {
    return {.source = Source::Terms, .width = width, .profile = std::move(profile)};
  }

  std::shared_ptr<Site> site_;
  // A profile from an earlier start may have more paths than this run needs. So after this many
  // more calls, the profiling kernel runs once.
  std::atomic<int> calls_on_saved_profile_ = 0;
  std::array<std::atomic<const Variant*>, 2> specialised_{};
  std::mutex learning_;
  std::vector<uint32_t> seen_;
};

}  // namespace pelemay
