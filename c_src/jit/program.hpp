// A site's programs. The profiling one takes any terms, and notes which paths they take through it.
// A specialised one has only the paths that have been seen, and gives way to it on meeting another.
#pragma once

#include "jit/site.hpp"

namespace pelemay {

class Program {
 public:
  Program(std::shared_ptr<Site> site, Source source) : site_(std::move(site)), source_(source) {}

  [[nodiscard]] Site& site() const { return *site_; }
  [[nodiscard]] size_t instructions() const { return site_->plan().lines.size(); }

  // Starts on the programs that the disk cache knows, and on the narrower profiling one if it is
  // `likely`.
  void preload(bool likely);

  // The one to run, which may not be settled yet. `profiling` asks for that one, and says if it is.
  const Variant* next(Width width, bool& profiling);
  // Whether a call would neither wait, nor run the profiling kernel while a specialised one is
  // made.
  bool is_ready();
  [[nodiscard]] bool is_being_specialised() const;

  // Takes the profiling kernel's notes, and has a program fitted to all so far if they are new.
  // Gives whether one is on its way.
  bool learn(std::span<const uint64_t> profile, Width width);

 private:
  static size_t at(Width width) { return width == Width::Word ? 0 : 1; }

  [[nodiscard]] Signature signature(Width width, std::vector<uint32_t> profile = {}) const {
    return {.source = source_, .width = width, .profile = std::move(profile)};
  }

  std::shared_ptr<Site> site_;
  Source source_;
  // Until the profiling kernel runs once: paths from an earlier start may be more than this one
  // needs.
  std::atomic<int> calls_on_saved_profile_ = 0;
  std::array<std::atomic<const Variant*>, 2> specialised_{};
  std::mutex learning_;
  std::vector<uint32_t> seen_;
};

}  // namespace pelemay
