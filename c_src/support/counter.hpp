// A Counter is an exact count that many schedulers can raise without sharing one cache line.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace pelemay {

class Counter {
 public:
  void increment() {
    static std::atomic<unsigned> threads = 0;
    thread_local const unsigned shard = threads++ % kShards;
    shards_[shard].count.fetch_add(1, std::memory_order_relaxed);
  }

  [[nodiscard]] uint64_t total() const {
    uint64_t sum = 0;
    for (const Shard& shard : shards_) sum += shard.count.load(std::memory_order_relaxed);
    return sum;
  }

 private:
  static constexpr unsigned kShards = 16;
  struct alignas(64) Shard {
    std::atomic<uint64_t> count = 0;
  };

  std::array<Shard, kShards> shards_;
};

}  // namespace pelemay
