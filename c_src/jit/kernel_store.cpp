#include "jit/kernel_store.hpp"

#include <algorithm>
#include <fstream>

#include "jit/prebuilt.hpp"
#include "support/hash.hpp"

namespace pelemay {
namespace {

constexpr size_t kIdleKernels = 256;

std::string symbol_of(const Recipe& recipe, const Signature& signature) {
  return "pelemay_" + recipe.key + "_" + encode(signature);
}

// Names of modules and functions may hold any character.
std::string file_name(std::string text) {
  constexpr size_t kLongest = 150;
  const auto unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-'; };
  std::ranges::replace_if(text, unsafe, '_');
  return text.substr(text.size() - std::min(text.size(), kLongest));
}

}  // namespace

KernelStore::KernelStore(std::unique_ptr<Backend> backend, const VmFacts& vm,
                         const std::string& build)
    : backend_(std::move(backend)),
      target_(backend_->target()),
      vm_(vm),
      identity_(build + "\n" + target_.identity + "\n" + std::to_string(vm.bits())),
      memory_(kIdleKernels) {}

KernelStore::KernelStore(std::string why_no_compiler, const VmFacts& vm, const std::string& build)
    : vm_(vm), identity_(build), why_no_compiler_(std::move(why_no_compiler)), memory_(0) {}

std::string KernelStore::key_of(const Plan& plan) const {
  return hash_hex(identity_ + name_of(plan));
}

std::vector<Signature> KernelStore::signatures_on_disk(const Recipe& recipe) {
  std::vector<Signature> signatures;
  for (const std::string& name : DiskCache(recipe.cache_folder).names(recipe.key)) {
    if (const auto signature = decode_signature(name)) signatures.push_back(*signature);
  }
  return signatures;
}

KernelStore::Found KernelStore::find_or_compile(const Recipe& recipe, const Signature& signature) {
  if (!recipe.dump_folder.empty()) dump(recipe, signature);
  const std::string symbol = symbol_of(recipe, signature);
  if (auto kernel = memory_.find(symbol)) return {std::move(kernel), Origin::Memory};

  Found found = load_or_compile(recipe, signature);
  memory_.insert(symbol, found.kernel);
  kernels_in_memory_ = memory_.size();
  return found;
}

std::optional<std::string> KernelStore::read_note(const Recipe& recipe, const std::string& name) {
  return DiskCache(recipe.cache_folder).read(recipe.key, name);
}

void KernelStore::write_note(const Recipe& recipe, const std::string& name, std::string_view note) {
  disk_of(recipe).write(recipe.key, name, note);
}

DiskCache& KernelStore::disk_of(const Recipe& recipe) {
  return disks_.try_emplace(recipe.cache_folder, recipe.cache_folder).first->second;
}

void KernelStore::trim_disk_caches() {
  for (auto& [folder, disk] : disks_) disk.trim();
}

KernelStore::Found KernelStore::load_or_compile(const Recipe& recipe, const Signature& signature) {
  const TypedKernel typed = specialise(recipe.plan, signature, vm_);
  auto kernel = std::make_shared<Kernel>();
  kernel->results = typed.results;
  kernel->always = typed.always;
  if (typed.always != PELEMAY_DONE) return {kernel, Origin::Compiler};

  DiskCache& disk = disk_of(recipe);
  const std::string symbol = symbol_of(recipe, signature);
  const auto stored = disk.read(recipe.key, encode(signature));
  const std::string object = stored ? *stored : backend_->compile(typed.code, symbol, nullptr);
  kernel->lanes = backend_->lanes(typed.code);
  kernel->code = backend_->load(object, symbol);
  kernel->entry = kernel->code->entry();
  if (!stored) disk.write(recipe.key, encode(signature), object);
  return {kernel, stored ? Origin::Disk : Origin::Compiler};
}

// A compile of its own, so that a cached kernel is dumped too, and so is the way to a fault.
void KernelStore::dump(const Recipe& recipe, const Signature& signature) {
  std::string text;
  try {
    text = "; after lowering\n" + print(recipe.plan.kernel) + "\n";
    const TypedKernel typed = specialise(recipe.plan, signature, vm_, &text);
    if (typed.always == PELEMAY_DONE) backend_->compile(typed.code, "kernel", &text);
  } catch (const std::exception& error) {
    text += std::string("; failed: ") + error.what() + "\n";
  }
  write_dump(recipe, encode(signature), text);
}

void write_dump(const Recipe& recipe, const std::string& kernel, const std::string& text) {
  std::error_code ignored;
  std::filesystem::create_directories(recipe.dump_folder, ignored);
  std::ofstream(recipe.dump_folder / file_name(recipe.dump_name + "." + kernel + ".txt")) << text;
}

}  // namespace pelemay
