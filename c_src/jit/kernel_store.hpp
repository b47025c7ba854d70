// The kernel store finds a kernel in memory or on disk, or else compiles it. A node has one.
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

struct Kernel : LoadedCode {
  KindSet results;
  // If every element bails out, `always` is that status, and the kernel has no code.
  int32_t always = PELEMAY_DONE;
  int lanes = 0;
};

using PrebuiltKernel = std::pair<Signature, std::shared_ptr<const Kernel>>;

enum class Provenance : uint8_t { Memory, Disk, Compiler, Prebuilt };

// A KernelEvent says that a kernel is ready. Only a CPU kernel's has a name and symbols.
struct KernelEvent {
  Provenance provenance;
  std::chrono::microseconds took;
  std::string name;     // which of its site's kernels it is
  std::string symbols;  // as in LoadedCode
};

// A CompileUnit is one plan of a site, with the settings under which its kernels are made.
struct CompileUnit {
  size_t captures = 0;
  Plan plan;
  std::string key;  // from KernelStore::key_of
  // An empty folder turns the disk cache, or the dump, off.
  std::filesystem::path cache_folder;
  std::filesystem::path dump_folder;
  std::string dump_name;
  std::string part;  // a suffix for names, which tells a site's partitioned plans apart
  std::function<void(const KernelEvent&)> on_kernel;  // may be empty; runs on the compile thread
  std::vector<PrebuiltKernel> prebuilt;
};

void write_dump(const CompileUnit& unit, const std::string& kernel, const std::string& text);

class KernelStore {
 public:
  struct Found {
    std::shared_ptr<const Kernel> kernel;
    Provenance provenance = Provenance::Memory;
  };

  // `build` identifies the builds of Pelemay, OTP and Elixir. If `backend` is null, the last
  // argument says why, and sites have only their prebuilt kernels.
  KernelStore(std::unique_ptr<Backend> backend, const VmFacts& vm, const std::string& build,
              std::string why_no_compiler = "");

  // Any thread may call these.
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const VmFacts& vm() const { return vm_; }
  [[nodiscard]] bool has_compiler() const { return backend_ != nullptr; }
  [[nodiscard]] const std::string& why_no_compiler() const { return why_no_compiler_; }
  [[nodiscard]] size_t kernels_in_memory() const { return kernels_in_memory_; }
  [[nodiscard]] std::string key_of(const Plan& plan) const;

  // Only the compile thread may call these. `find_or_compile` throws if there can be no kernel.
  Found find_or_compile(const CompileUnit& unit, const Signature& signature);
  DiskCache& disk_of(const CompileUnit& unit);

 private:
  Found load_or_compile(const CompileUnit& unit, const Signature& signature,
                        const std::string& symbol);
  void dump(const CompileUnit& unit, const Signature& signature);

  static constexpr size_t kIdleKernels = 256;

  std::unique_ptr<Backend> backend_;
  Target target_;
  VmFacts vm_;
  std::string identity_;
  std::string why_no_compiler_;
  std::atomic<size_t> kernels_in_memory_ = 0;
  MemoryCache<Kernel> memory_{kIdleKernels};
  std::map<std::filesystem::path, DiskCache> disks_;
};

// `start_kernel_store` loads the back end's `library` on the compile thread, and waits until it has
// compiled one kernel. Only after that can the process safely exit during a compile. If the back
// end cannot be used, the store has no compiler. `cpu` is as for `open_backend`, and `versions`
// names those of OTP and Elixir.
std::unique_ptr<KernelStore> start_kernel_store(const std::string& library, const std::string& cpu,
                                                const std::string& versions, const VmFacts& vm);

}  // namespace pelemay
