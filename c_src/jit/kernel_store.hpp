// Finds a kernel in memory or on disk, or compiles it.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "compiler/driver.hpp"
#include "jit/cache/disk_cache.hpp"
#include "jit/cache/memory_cache.hpp"

namespace pelemay {

struct Kernel {
  KindSet results;
  // Not PELEMAY_DONE if every element fails with that status. Then there is no code.
  int32_t always = PELEMAY_DONE;
  int lanes = 0;
  std::unique_ptr<LoadedCode> code;
  void* entry = nullptr;  // a PelemayKernel or a PelemayProgram
};

struct PrebuiltKernel {
  Signature signature;
  std::shared_ptr<const Kernel> kernel;
};

enum class Origin : uint8_t { Memory, Disk, Compiler, Prebuilt };

// All that the store needs to know about a site.
struct Recipe {
  size_t captures = 0;
  Plan plan;
  std::string key;  // from KernelStore::key_of
  // An empty folder turns the disk cache, or the dump, off.
  std::filesystem::path cache_folder;
  std::filesystem::path dump_folder;
  std::string dump_name;
  // If set, is told on the compile thread of each kernel that is found or made.
  std::function<void(Origin, std::chrono::microseconds)> on_kernel;
  std::vector<PrebuiltKernel> prebuilt;
};

void write_dump(const Recipe& recipe, const std::string& kernel, const std::string& text);

class KernelStore {
 public:
  struct Found {
    std::shared_ptr<const Kernel> kernel;
    Origin origin = Origin::Memory;
  };

  // `build` names the builds of Pelemay, OTP and Elixir.
  KernelStore(std::unique_ptr<Backend> backend, const VmFacts& vm, const std::string& build);
  // With no back end, for that reason. Its sites have only their prebuilt kernels.
  KernelStore(std::string why_no_compiler, const VmFacts& vm, const std::string& build);

  // For any thread.
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const VmFacts& vm() const { return vm_; }
  [[nodiscard]] bool has_compiler() const { return backend_ != nullptr; }
  [[nodiscard]] const std::string& why_no_compiler() const { return why_no_compiler_; }
  [[nodiscard]] size_t kernels_in_memory() const { return kernels_in_memory_; }
  [[nodiscard]] std::string key_of(const Plan& plan) const;
  [[nodiscard]] static std::vector<Signature> signatures_on_disk(const Recipe& recipe);

  [[nodiscard]] static std::optional<std::string> read_note(const Recipe& recipe,
                                                            const std::string& name);

  // For the compile thread. Throws where there can be no kernel.
  Found find_or_compile(const Recipe& recipe, const Signature& signature);
  void write_note(const Recipe& recipe, const std::string& name, std::string_view note);
  void trim_disk_caches();

 private:
  DiskCache& disk_of(const Recipe& recipe);
  Found load_or_compile(const Recipe& recipe, const Signature& signature);
  void dump(const Recipe& recipe, const Signature& signature);

  std::unique_ptr<Backend> backend_;
  Target target_;
  VmFacts vm_;
  std::string identity_;
  std::string why_no_compiler_;
  std::atomic<size_t> kernels_in_memory_ = 0;
  MemoryCache<Kernel> memory_;
  std::map<std::filesystem::path, DiskCache> disks_;
};

}  // namespace pelemay
