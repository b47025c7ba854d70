#include "jit/kernel_store.hpp"

#include <algorithm>
#include <fstream>

#include "jit/prebuilt.hpp"
#include "support/hash.hpp"

namespace pelemay {

using enum Provenance;

KernelStore::KernelStore(std::unique_ptr<Backend> backend, const VmFacts& vm,
                         const std::string& build, std::string why_no_compiler)
    : backend_(std::move(backend)),
      target_(backend_ ? backend_->target() : Target{}),
      vm_(vm),
      identity_(build + "\n" + target_.identity + "\n" + std::to_string(vm.bits())),
      why_no_compiler_(std::move(why_no_compiler)) {}

std::string KernelStore::key_of(const Plan& plan) const {
  return hash_hex(identity_ + name_of(plan));
}

KernelStore::Found KernelStore::find_or_compile(const CompileUnit& unit,
                                                const Signature& signature) {
  if (!unit.dump_folder.empty()) dump(unit, signature);
  const std::string symbol = KernelName{unit.key, signature}.symbol();
  if (auto kernel = memory_.find(symbol)) return {std::move(kernel), Memory};

  Found found = load_or_compile(unit, signature, symbol);
  memory_.insert(symbol, found.kernel);
  kernels_in_memory_ = memory_.size();
  return found;
}

DiskCache& KernelStore::disk_of(const CompileUnit& unit) {
  return disks_.try_emplace(unit.cache_folder, unit.cache_folder).first->second;
}

KernelStore::Found KernelStore::load_or_compile(const CompileUnit& unit, const Signature& signature,
                                                const std::string& symbol) {
  const TypedKernel typed = specialise(unit.plan, signature, vm_);
  if (typed.always != PELEMAY_DONE)
    return {std::make_shared<Kernel>(Kernel{{}, typed.results, typed.always}), Compiler};

  const auto stored = disk_of(unit).read(unit.key, encode(signature));
  const std::string object = stored ? *stored : backend_->compile(typed.code, symbol, nullptr);
  Kernel kernel{backend_->load(object, symbol), typed.results, PELEMAY_DONE,
                backend_->lanes(typed.code)};
  if (!stored) disk_of(unit).write(unit.key, encode(signature), object);
  return {std::make_shared<Kernel>(std::move(kernel)), stored ? Disk : Compiler};
}

// `dump` compiles the kernel by itself, so that a cached kernel is dumped too, and so are the steps
// that lead to a fault.
void KernelStore::dump(const CompileUnit& unit, const Signature& signature) {
  std::string text = "; after lowering\n" + print(unit.plan.kernel) + "\n";
  try {
    const TypedKernel typed = specialise(unit.plan, signature, vm_, &text);
    if (typed.always == PELEMAY_DONE) backend_->compile(typed.code, "kernel", &text);
  } catch (const std::exception& error) {
    text += std::string("; failed: ") + error.what() + "\n";
  }
  write_dump(unit, encode(signature), text);
}

// The names of modules and functions may hold any character, and may be too long for a file's.
void write_dump(const CompileUnit& unit, const std::string& kernel, const std::string& text) {
  constexpr size_t kLongestName = 150;
  std::string name = unit.dump_name + unit.part + "." + kernel + ".txt";
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(name, unsafe, '_');
  name.erase(0, name.size() - std::min(name.size(), kLongestName));

  std::error_code ignored;
  std::filesystem::create_directories(unit.dump_folder, ignored);
  std::ofstream(unit.dump_folder / name) << text;
}

}  // namespace pelemay
