// A Site holds the kernels of one plan, for the life of a loaded module. Finding a kernel takes no
// lock.
#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <span>

#include "jit/kernel_store.hpp"
#include "support/constants.hpp"
#include "support/work_thread.hpp"

namespace pelemay {

// A Variant is a site's kernel for one signature, or the request for it.
struct Variant {
  // A call has asked for a wanted variant, whereas a guessed one is only likely to be needed.
  enum class State : uint8_t { Guessed, Wanted, Finished };

  Signature signature;
  std::atomic<State> state = State::Guessed;
  // These are written once, before the state becomes Finished. A fault means there is no kernel.
  KernelStore::Found found;
  std::string fault;
  std::chrono::microseconds took{};

  [[nodiscard]] bool finished() const {
    return state.load(std::memory_order_acquire) == State::Finished;
  }
};

class Site : public std::enable_shared_from_this<Site> {
 public:
  Site(KernelStore& store, CompileUnit unit) : store_(store), unit_(std::move(unit)) {}

  [[nodiscard]] const Plan& plan() const { return unit_.plan; }
  [[nodiscard]] std::span<const std::unique_ptr<Variant>> variants() const {
    return {variants_.data(), count_.load(std::memory_order_acquire)};
  }

  // `preload` guesses the kernels that the disk cache has, and then `guesses`. It reads the disk.
  void preload(const std::vector<Signature>& guesses);

  // `want` has a variant's kernel made, unless it is finished, and `guess` has it made once no
  // wanted kernel is waiting. Both return null if the site already has kMaxVariants others.
  const Variant* want(const Signature& signature);
  Variant* guess(const Signature& signature);

  // A note is data that the disk cache keeps beside the site's kernels. `recall` reads the disk,
  // and `remember` leaves the writing to the compile thread.
  [[nodiscard]] std::optional<std::string> recall(const std::string& name) const {
    return DiskCache(unit_.cache_folder).read(unit_.key, name);
  }
  void remember(std::string name, std::string note);

  // `covering` returns its argument if there is a compiler. Otherwise it prefers the prebuilt
  // signature with the fewest paths among those whose profile includes the argument's.
  [[nodiscard]] Signature covering(Signature specialised) const;

  // `has_wanted_kernels` returns whether a wanted variant is unfinished. With `guesses_too`, it
  // first makes every guessed variant a wanted one.
  bool has_wanted_kernels(bool guesses_too);

 private:
  [[nodiscard]] Variant* find(const Signature& signature) const;
  void promote(Variant& variant);
  void post(Variant& variant, WorkThread::Urgency urgency);
  void finish_variant(Variant& variant);

  KernelStore& store_;
  CompileUnit unit_;
  std::array<std::unique_ptr<Variant>, kMaxVariants> variants_;
  std::atomic<size_t> count_ = 0;
  // This is held to add a variant, and from marking one as wanted until its work is posted.
  std::mutex changing_;
};

}  // namespace pelemay
