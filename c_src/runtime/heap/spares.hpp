#pragma once

#include <array>
#include <atomic>

namespace pelemay::nif {

// Keeps a bounded number of things that are costly to make again. It takes no lock.
template <typename Thing, size_t kPlaces>
class Pool {
 public:
  // Null if there is none.
  Thing* take(size_t near = 0) {
    for (size_t i = 0; i < kPlaces; ++i) {
      std::atomic<Thing*>& place = places_[(near + i) % kPlaces].thing;
      if (place.load(std::memory_order_relaxed) == nullptr) continue;
      if (Thing* thing = place.exchange(nullptr, std::memory_order_acquire)) return thing;
    }
    return nullptr;
  }

  // Gives whether there was room.
  bool keep(Thing* thing, size_t near = 0) {
    for (size_t i = 0; i < kPlaces; ++i) {
      std::atomic<Thing*>& place = places_[(near + i) % kPlaces].thing;
      Thing* none = nullptr;
      if (place.load(std::memory_order_relaxed) == nullptr &&
          place.compare_exchange_strong(none, thing, std::memory_order_release))
        return true;
    }
    return false;
  }

 private:
  struct alignas(64) Place {
    std::atomic<Thing*> thing = nullptr;
  };
  std::array<Place, kPlaces> places_;
};

}  // namespace pelemay::nif
