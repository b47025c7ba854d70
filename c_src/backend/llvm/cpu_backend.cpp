// The CPU back end compiles kernels with LLVM, and links them into the process with ORC.
#include <dlfcn.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <algorithm>

#include "backend/backend.hpp"
#include "backend/llvm/effort.hpp"
#include "backend/llvm/emit_blocks.hpp"
#include "backend/llvm/emit_lanes.hpp"
#include "backend/llvm/emit_program.hpp"
#include "backend/llvm/symbols.hpp"
#include "compiler/refusals.hpp"
#include "pelemay/program_abi.h"

namespace pelemay::cpu {
namespace {

// Variables become phis, of which there may be far more.
constexpr const char* kFirstPass = "function(sroa)";

// The IR arrives vectorised, folded and hoisted, so LLVM has only to tidy it. InstCombine turns
// masks into vectors of bits, which suits only a CPU with registers for them.
constexpr const char* kPasses = "function(early-cse,simplifycfg,loop-mssa(loop-rotate,licm))";
constexpr const char* kPassesForMaskRegisters =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm))";

// A program tests the kind of a value just after it has branched on it. Jump threading joins the
// two.
constexpr const char* kPassesForPrograms =
    "function(early-cse<memssa>,sccp,jump-threading,adce,simplifycfg,"
    "instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate),jump-threading,loop-mssa(licm),"
    "simplifycfg,adce)";

// A loop's first iteration often has other kinds than the rest, as when a sum of floats starts at
// 0, so it is peeled.
constexpr const char* kPassesForSpecialisedPrograms =
    "function(loop-unroll<O3;no-partial;no-runtime;no-upperbound;peeling>,"
    "instcombine<no-verify-fixpoint>,simplifycfg,adce)";

// Unlike a block, a Vector holds nothing that LLVM's vectoriser refuses, and the vectoriser knows
// best how to pack narrow lanes.
constexpr const char* kPassesForVectors =
    "function(loop-mssa(loop-rotate,licm),instcombine<no-verify-fixpoint>,bdce,aggressive-"
    "instcombine,"
    "loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg,vector-combine,early-cse,"
    "loop-mssa(licm))";

// These are the bytes of stack that a kernel may take. A program has 1 MiB of its own, which it
// shares with the runtime calls, and a block may run on a dirty scheduler's 320 KiB.
constexpr size_t kProgramFrame = size_t{384} << 10;
constexpr size_t kBlockFrame = size_t{192} << 10;

bool is_program(const ir::Function& kernel) { return !contains(kernel.root, ir::Op::EachElement); }

bool is_profiling(const ir::Function& program) {
  return any_in_kernel(program, [](const ir::Instruction& each) {
    return each.op == ir::Op::Context && each.immediate == offsetof(PelemayContext, profile);
  });
}

bool has(const ir::Function& kernel, ir::Op op) {
  return any_in_kernel(kernel, [op](const ir::Instruction& each) { return each.op == op; });
}

thread_local bool inside_llvm = false;

// LLVM ends the process after a fatal error unless its handler leaves by an exception. What it
// was working on is then in no state to be freed, and is leaked.
void throw_fatal_error(const char* reason) {
  if (inside_llvm) throw InternalError(std::string("LLVM: ") + reason);
}

// With no handler, a context ends the process on an error too.
void take_diagnostic(LLVMDiagnosticInfoRef diagnostic, void* outgrows_stack) {
  const LLVMDiagnosticSeverity severity = LLVMGetDiagInfoSeverity(diagnostic);
  if (severity != LLVMDSError && severity != LLVMDSWarning) return;
  const std::string text = take_message(LLVMGetDiagInfoDescription(diagnostic));
  if (severity == LLVMDSError) throw InternalError("LLVM: " + text);
  *static_cast<bool*>(outgrows_stack) |= text.find("stack frame size") != std::string::npos;
}

void unload(LLVMOrcResourceTrackerRef tracker) {
  LLVMConsumeError(LLVMOrcResourceTrackerRemove(tracker));
  LLVMOrcReleaseResourceTracker(tracker);
}

class CpuBackend : public Backend {
 public:
  CpuBackend(const std::string& cpu, const std::string& triple)
      : triple_(take_message(triple.empty() ? LLVMGetDefaultTargetTriple()
                                            : LLVMNormalizeTargetTriple(triple.c_str()))),
        cpu_(cpu.empty() ? take_message(LLVMGetHostCPUName()) : cpu),
        features_(cpu.empty() ? take_message(LLVMGetHostCPUFeatures()) : "") {
    inside_llvm = true;
    LLVMResetFatalErrorHandler();
    LLVMInstallFatalErrorHandler(throw_fatal_error);
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    if (!triple.empty()) {
      LLVMInitializeAllTargetInfos();
      LLVMInitializeAllTargets();
      LLVMInitializeAllTargetMCs();
      LLVMInitializeAllAsmPrinters();
    }

    LLVMTargetRef target = nullptr;
    char* error = nullptr;
    if (LLVMGetTargetFromTriple(triple_.c_str(), &target, &error) != 0) {
      throw InternalError(take_message(error));
    }
    const auto machine_for = [&](LLVMCodeGenOptLevel level) {
      return LLVMCreateTargetMachine(target, triple_.c_str(), cpu_.c_str(), features_.c_str(),
                                     level, LLVMRelocPIC, LLVMCodeModelSmall);
    };
    machine_.reset(machine_for(LLVMCodeGenLevelDefault));
    quick_machine_.reset(machine_for(LLVMCodeGenLevelNone));
    if (!triple.empty()) return;
    start_jit();
    find_vector_maths();
  }

  [[nodiscard]] Target target() const override {
    return {cpu_, vector_bits(),
            "LLVM " LLVM_VERSION_STRING " " + triple_ + " " + cpu_ + " " + features_ +
                (has_vector_maths_ ? " SLEEF" : ""),
            has_vector_maths_, "LLVM " LLVM_VERSION_STRING};
  }

  // Two registers for each value hide latency, until the kernel is so long that compiling it twice
  // over costs more. No CPU has vectors of 128-bit integers, or divides vectors of integers.
  [[nodiscard]] int lanes(const ir::Function& kernel) const override {
    constexpr size_t kLongKernel = 300;
    constexpr size_t kMostDivisions = 64;
    const size_t divisions = count_instructions(kernel.root, ir::Op::Quot) +
                             count_instructions(kernel.root, ir::Op::Rem);
    const bool has_i128 = any_of(kernel.root, [&](const ir::Instruction& each) {
      return !each.results.empty() && kernel.type_of(each.result()) == ir::Type::I128;
    });
    if (is_program(kernel))
      return has(kernel, ir::Op::Vector) || has(kernel, ir::Op::LaneLoop) ? vector_bits() / 64 : 1;
    if (has_i128 || divisions > kMostDivisions) return 1;
    return vector_bits() / 64 * (count_instructions(kernel.root) > kLongKernel ? 1 : 2);
  }

  // Several of LLVM's passes take quadratic time or worse, so large code goes without them all.
  std::string compile(const ir::Function& kernel, const std::string& symbol,
                      std::string* dump) override {
    bool outgrows_stack = false;
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, take_diagnostic, &outgrows_stack);
    LLVMModuleRef module = emit(context, kernel, symbol);
    const bool is_small = effort_to_optimise(module) <= kMostEmittedEffort;
    const bool is_optimised = is_small && optimise(module, kernel);
    if (is_small && !is_optimised) module = emit(context, kernel, symbol);

    LLVMTargetMachineRef machine = is_optimised ? machine_.get() : quick_machine_.get();
    const bool fits = count_instructions(module) <= kMostInstructions;
    if (fits && dump != nullptr) {
      *dump += "; LLVM IR\n" + take_message(LLVMPrintModuleToString(module));
      *dump += "\n; assembly\n" + generate(machine, LLVMCloneModule(module), LLVMAssemblyFile);
    }
    std::string object = fits ? generate(machine, module, LLVMObjectFile) : "";
    LLVMContextDispose(context);
    if (!fits || outgrows_stack) refuse_size(kernel.line());
    return object;
  }

  LoadedCode load(std::string_view object, const std::string& symbol) override {
    const std::shared_ptr<LLVMOrcOpaqueResourceTracker> tracker(
        LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit_.get())), unload);
    throw_on(LLVMOrcLLJITAddObjectFileWithRT(
        jit_.get(), tracker.get(),
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), symbol.c_str())));
    LLVMOrcExecutorAddress address = 0;
    throw_on(LLVMOrcLLJITLookup(jit_.get(), &address, symbol.c_str()));
    LLVMOrcSymbolStringPoolClearDeadEntries(
        LLVMOrcExecutionSessionGetSymbolStringPool(LLVMOrcLLJITGetExecutionSession(jit_.get())));
    return {std::bit_cast<void*>(address), tracker, list_symbols(object, symbol, address)};
  }

 private:
  static void dispose_jit(LLVMOrcLLJITRef jit) { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit)); }

  // Kernels call libm and the compiler's 128-bit helpers: the libraries that this one depends on.
  void start_jit() {
    LLVMOrcLLJITRef jit = nullptr;
    throw_on(LLVMOrcCreateLLJIT(&jit, nullptr));
    jit_.reset(jit);

    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&throw_fatal_error), &self);
    LLVMOrcDefinitionGeneratorRef symbols = nullptr;
    throw_on(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
        &symbols, self.dli_fname, LLVMOrcLLJITGetGlobalPrefix(jit), nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit), symbols);
  }

  void find_vector_maths() {
    const bool is_x86 = triple_.starts_with("x86_64");
    LLVMOrcDefinitionGeneratorRef symbols = nullptr;
    LLVMErrorRef missing = LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
        &symbols, kSleefLibrary, LLVMOrcLLJITGetGlobalPrefix(jit_.get()), nullptr, nullptr);
    if (missing != nullptr) return LLVMConsumeError(missing);
    LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit_.get()), symbols);
    const char* const wide = vector_bits() == 512 ? "avx512f" : "avx2";
    maths_ = {!is_x86               ? "advsimd"
              : vector_bits() > 128 ? wide
                                    : "sse2",
              static_cast<unsigned>(vector_bits()) / 64};
    has_vector_maths_ = true;
  }

  [[nodiscard]] int vector_bits() const {
    const auto has = [this](const std::string& feature) {
      return (features_ + ",").find("+" + feature + ",") != std::string::npos;
    };
    if (has("avx512dq") || cpu_ == "x86-64-v4") return 512;
    return has("avx2") || cpu_ == "x86-64-v3" ? 256 : 128;
  }

  LLVMModuleRef emit(LLVMContextRef context, const ir::Function& kernel,
                     const std::string& symbol) const {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("pelemay", context);
    LLVMSetTarget(module, triple_.c_str());
    const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(
        LLVMCreateTargetDataLayout(machine_.get()));
    LLVMSetModuleDataLayout(module, layout.get());

    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    LLVMTypeRef type = LLVMFunctionType(LLVMInt32TypeInContext(context), &pointer, 1, 0);
    LLVMValueRef function = LLVMAddFunction(module, symbol.c_str(), type);
    size_t frame = kBlockFrame;
    if (is_program(kernel)) {
      frame = kProgramFrame / emit_program(function, kernel, vector_bits(), maths_);
    } else {
      emit_blocks(function, kernel, lanes(kernel), maths_);
    }
    const std::string most_stack = std::to_string(frame);
    for (LLVMValueRef each = function; each != nullptr; each = LLVMGetNextFunction(each)) {
      if (LLVMIsDeclaration(each) != 0) continue;
      for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"})
        LLVMAddTargetDependentFunctionAttr(each, attribute, std::to_string(vector_bits()).c_str());
      LLVMAddTargetDependentFunctionAttr(each, "warn-stack-size", most_stack.c_str());
    }

    char* fault = nullptr;
    const bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &fault) != 0;
    const std::string message = take_message(fault);
    if (broken) throw InternalError("invalid LLVM IR: " + message);
    return module;
  }

  // This gives false, and stops half way, once the module has grown too large to go on.
  bool optimise(LLVMModuleRef module, const ir::Function& kernel) const {
    const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
        LLVMCreatePassBuilderOptions());
    const auto run = [&](const char* passes) {
      throw_on(LLVMRunPasses(module, passes, machine_.get(), options.get()));
      return effort_to_optimise(module) <= kMostEffort;
    };
    const char* for_blocks = vector_bits() == 512 ? kPassesForMaskRegisters : kPasses;
    if (!run(kFirstPass) || !run(is_program(kernel) ? kPassesForPrograms : for_blocks))
      return false;
    if (is_program(kernel) && !is_profiling(kernel) && !run(kPassesForSpecialisedPrograms))
      return false;
    if (has(kernel, ir::Op::Vector) && !run(kPassesForVectors)) return false;
    return !release_lanes(module) || (run(kFirstPass) && run(for_blocks));
  }

  static std::string generate(LLVMTargetMachineRef machine, LLVMModuleRef module,
                              LLVMCodeGenFileType type) {
    char* error = nullptr;
    LLVMMemoryBufferRef buffer = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, type, &error, &buffer) != 0) {
      throw InternalError(take_message(error));
    }
    const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> owned(buffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
  }

  std::string triple_;
  std::string cpu_;
  std::string features_;
  VectorMaths maths_;
  bool has_vector_maths_ = false;
  Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine> machine_;
  Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine> quick_machine_;
  Owned<LLVMOrcLLJITRef, dispose_jit> jit_;
};

}  // namespace
}  // namespace pelemay::cpu

extern "C" __attribute__((visibility("default"))) pelemay::Backend* pelemay_create_backend(
    const char* cpu, const char* triple) {
  return new pelemay::cpu::CpuBackend(cpu, triple);
}
