// This file starts the kernel store, and warms LLVM up with one kernel.
#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "compiler/ir/builder.hpp"
#include "jit/kernel_store.hpp"
#include "support/hash.hpp"
#include "support/work_thread.hpp"

namespace pelemay {
namespace {

std::string hash_of_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return hash_hex(bytes.view());
}

// The first kernel takes the sine of a square, for mixed numbers. So it has checks, branches,
// conversions and a call to libm, and makes LLVM create most of its statics.
CompileUnit first_unit() {
  constexpr ir::MathFn kSine = *ir::find_math("sin");
  ir::Builder out;
  out.open();
  const ir::Value x = out.make(ir::Op::Element, ir::Type::Term);
  out.effect(ir::Op::Emit, {out.math(kSine, {out.apply(ir::Op::Mul, {x, x})})});
  out.nest(ir::Op::EachElement, {}, out.close());
  return {.plan = {out.finish()}};
}

}  // namespace

std::unique_ptr<KernelStore> start_kernel_store(const std::string& library, const std::string& cpu,
                                                const std::string& versions, const VmFacts& vm) {
  std::unique_ptr<KernelStore> started;
  compile_thread().run([&] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&hash_of_file), &self);
    const std::string build = versions + hash_of_file(self.dli_fname);
    try {
      started = std::make_unique<KernelStore>(open_backend(library, cpu), vm,
                                              build + hash_of_file(library));
      started->find_or_compile(first_unit(), {.elements = kNumbers});
    } catch (const std::exception& error) {
      // After a fault, LLVM is in no state to be freed.
      std::ignore = started.release();
      started = std::make_unique<KernelStore>(nullptr, vm, build, error.what());
    }
  });
  // The thread registers its exit handler between work items, so this waits for that.
  compile_thread().run([] {});
  return started;
}

}  // namespace pelemay
