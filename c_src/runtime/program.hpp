// A site's programs. The general one takes any terms, and notes which paths they take through it.
// A fitted one has only the paths that have been seen, and gives way to it on meeting another.
#pragma once

#include "runtime/site.hpp"

namespace pelemay {

class Program {
 public:
  Program(std::shared_ptr<Site> site, Source source) : site_(std::move(site)), source_(source) {}

  [[nodiscard]] Site& site() const { return *site_; }
  [[nodiscard]] size_t instructions() const { return site_->plan().kernel.types.size(); }

  // Starts on the general programs that the disk cache knows, and on the narrower if it is
  // `likely`.
  void preload(bool likely);

  // Has it made if it is not settled yet.
  const Variant* general(Width width) { return site_->want({.source = source_, .width = width}); }
  // Null unless one is ready.
  [[nodiscard]] const Variant* fitted(Width width) const;

  // Takes the general program's notes, and has a program fitted to all so far if they are new.
  void learn(std::span<const uint64_t> paths, Width width);

 private:
  static size_t at(Width width) { return width == Width::Word ? 0 : 1; }

  std::shared_ptr<Site> site_;
  Source source_;
  std::array<std::atomic<const Variant*>, 2> fitted_{};
  std::mutex learning_;
  std::vector<uint32_t> seen_;
};

}  // namespace pelemay
