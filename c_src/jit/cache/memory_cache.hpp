#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace pelemay {

// Keeps every value that is in use, and the most recent `max_idle` others. A value is destroyed
// only inside `insert`, so only on the one thread that owns the cache.
template <typename Value>
class MemoryCache {
 public:
  explicit MemoryCache(size_t max_idle) : max_idle_(max_idle) {}

  std::shared_ptr<const Value> find(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.used = ++clock_;
    return found->second.value;
  }

  void insert(const std::string& key, std::shared_ptr<const Value> value) {
    entries_[key] = {std::move(value), ++clock_};

    std::vector<typename Entries::iterator> idle;
    for (auto each = entries_.begin(); each != entries_.end(); ++each) {
      if (each->second.value.use_count() == 1) idle.push_back(each);
    }
    std::ranges::sort(idle, std::greater{}, [](auto each) { return each->second.used; });
    for (size_t i = max_idle_; i < idle.size(); ++i) entries_.erase(idle[i]);
  }

  [[nodiscard]] size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    std::shared_ptr<const Value> value;
    uint64_t used = 0;
  };
  using Entries = std::map<std::string, Entry>;

  Entries entries_;
  size_t max_idle_;
  uint64_t clock_ = 0;
};

}  // namespace pelemay
