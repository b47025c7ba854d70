// One pipeline of a loaded module, and its kernels. Finding a kernel takes no lock.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <span>

#include "jit/kernel_store.hpp"
#include "support/constants.hpp"
#include "support/work_thread.hpp"

namespace pelemay {

// The site's kernel for one signature.
struct Variant {
  enum class State : uint8_t { Guessed, Wanted, Finished };

  Signature signature;
  std::atomic<State> state = State::Guessed;
  // Written once, before the state becomes Settled. With a fault there is no kernel.
  KernelStore::Found found;
  std::string fault;
  std::chrono::microseconds took{};

  [[nodiscard]] bool finished() const {
    return state.load(std::memory_order_acquire) == State::Finished;
  }
};

class Site : public std::enable_shared_from_this<Site> {
 public:
  Site(KernelStore& store, Recipe recipe) : store_(store), recipe_(std::move(recipe)) {}

  [[nodiscard]] const Plan& plan() const { return recipe_.plan; }
  [[nodiscard]] std::span<const std::unique_ptr<Variant>> variants() const {
    return {variants_.data(), count_.load(std::memory_order_acquire)};
  }

  // Starts on the kernels that the disk cache knows, and on the guesses. Reads the disk.
  void preload(const std::vector<Signature>& guesses);

  // Has it made when no wanted kernel is waiting. Null as from `want`.
  const Variant* guess(const Signature& signature);

  // Notes that are kept beside the site's kernels on disk. `recall` reads it, and `remember` leaves
  // the writing to the compile thread.
  [[nodiscard]] std::optional<std::string> recall(const std::string& name) const {
    return KernelStore::read_note(recipe_, name);
  }
  void remember(std::string name, std::string note);

  // Has the kernel made if it is not settled yet. Null once the site has kMaxVariants others.
  const Variant* want(const Signature& signature);

  // That signature; or with no compiler, the closest prebuilt one that has all of its paths.
  [[nodiscard]] Signature covering(Signature specialised) const;

  // Whether the compile thread has a wanted task of this site's. With `guesses_too`, it first makes
  // those wanted.
  bool has_wanted_kernels(bool guesses_too);

 private:
  [[nodiscard]] Variant* find(const Signature& signature) const;
  Variant* add(const Signature& signature);
  void hurry(Variant& variant);
  void post(Variant& variant, WorkThread::Urgency urgency);
  void finish_variant(Variant& variant);

  KernelStore& store_;
  Recipe recipe_;
  std::array<std::unique_ptr<Variant>, kMaxVariants> variants_;
  std::atomic<size_t> count_ = 0;
  // Held to add a variant, and from marking one as wanted until its task is posted.
  std::mutex changing_;
};

}  // namespace pelemay
