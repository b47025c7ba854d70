// Spares keeps a bounded number of objects that are costly to make again. It takes no lock.
#pragma once

#include <array>
#include <atomic>

namespace pelemay::runtime {

template <typename Thing, size_t kSlots>
class Spares {
 public:
  // `take` returns null if there is no spare. The search starts at the slot `near`.
  Thing* take(size_t near = 0) {
    for (size_t i = 0; i < kSlots; ++i) {
      std::atomic<Thing*>& slot = slots_[(near + i) % kSlots].thing;
      if (slot.load(std::memory_order_relaxed) == nullptr) continue;
      if (Thing* thing = slot.exchange(nullptr, std::memory_order_acquire)) return thing;
    }
    return nullptr;
  }

  // `keep` returns whether a slot was free.
  bool keep(Thing* thing, size_t near = 0) {
    for (size_t i = 0; i < kSlots; ++i) {
      std::atomic<Thing*>& slot = slots_[(near + i) % kSlots].thing;
      Thing* none = nullptr;
      if (slot.load(std::memory_order_relaxed) == nullptr &&
          slot.compare_exchange_strong(none, thing, std::memory_order_release))
        return true;
    }
    return false;
  }

 private:
  struct alignas(64) Slot {
    std::atomic<Thing*> thing = nullptr;
  };
  std::array<Slot, kSlots> slots_;
};

}  // namespace pelemay::runtime
