// The memory cache lets a site reuse a kernel that another site, or an earlier version of its
// module, has already loaded.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <string>

namespace pelemay {

// A MemoryCache keeps every value that is in use, and the `max_idle` most recently used others. It
// destroys values only inside `insert`, and so only on the one thread that owns it.
template <typename Value>
class MemoryCache {
 public:
  explicit MemoryCache(size_t max_idle) : max_idle_(max_idle) {}

  std::shared_ptr<const Value> find(const std::string& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->second;
  }

  // The cache must not have `key` yet.
  void insert(const std::string& key, std::shared_ptr<const Value> value) {
    entries_.emplace_front(key, std::move(value));
    size_t idle = 0;
    entries_.remove_if(
        [&](const Entry& each) { return each.second.use_count() == 1 && ++idle > max_idle_; });
  }

  [[nodiscard]] size_t size() const { return entries_.size(); }

 private:
  using Entry = std::pair<std::string, std::shared_ptr<const Value>>;

  std::list<Entry> entries_;  // the most recently used first
  size_t max_idle_;
};

}  // namespace pelemay
