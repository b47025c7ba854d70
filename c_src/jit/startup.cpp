#include "jit/startup.hpp"

#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "compiler/lower/elixir_builder.hpp"
#include "support/hash.hpp"
#include "support/work_thread.hpp"

namespace pelemay {
namespace {

std::string hash_of_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return hash_hex(bytes.view());
}

std::string this_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&this_library), &self);
  return self.dli_fname;
}

// The sine of a square, for mixed numbers: checks, branches, conversions and a call to libm.
Recipe first_recipe() {
  constexpr ir::MathFn kSine = *ir::find_math("sin");
  ElixirBuilder out;
  out.open();
  const ir::Value x = out.make(ir::Op::Element, ir::Type::Term);
  out.effect(ir::Op::Emit, {out.math(kSine, {out.apply(ir::Op::Mul, {x, x})})});
  out.nest(ir::Op::EachElement, {}, out.close());

  Recipe recipe;
  recipe.plan.kernel = out.finish();
  return recipe;
}

}  // namespace

std::unique_ptr<KernelStore> start_kernel_store(const StartupSettings& settings) {
  std::unique_ptr<KernelStore> started;
  compile_thread().run([&] {
    const std::string build = settings.versions + hash_of_file(this_library());
    try {
      started = std::make_unique<KernelStore>(open_backend(settings.backend_library, settings.cpu),
                                              settings.vm,
                                              build + hash_of_file(settings.backend_library));
      started->find_or_compile(first_recipe(), {.elements = kNumbers});
    } catch (const std::exception& error) {
      // After a fault, LLVM is in no state to be freed.
      std::ignore = started.release();
      started = std::make_unique<KernelStore>(error.what(), settings.vm, build);
    }
  });
  // The thread registers its exit handler between tasks.
  compile_thread().run([] {});
  return started;
}

}  // namespace pelemay
