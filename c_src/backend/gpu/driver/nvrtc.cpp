// NVRTC compiles a kernel's CUDA source to a binary.
#include <cstdlib>

#include "backend/gpu/driver/driver.hpp"
#include "backend/gpu/driver/process_state.hpp"
#include "support/shared_library.hpp"

namespace pelemay::gpu {
namespace {

using Program = void*;

const SharedLibrary& nvrtc() {
  const auto load = [] {
    const char* const home = std::getenv("CUDA_HOME");
    const std::string toolkit = std::string(home != nullptr ? home : "/usr/local/cuda") + "/lib64/";
    return SharedLibrary{"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12",
                         toolkit + "libnvrtc.so"};
  };
  static const SharedLibrary library = load();
  return library;
}

template <typename... Arguments>
int attempt(const char* name, Arguments... arguments) {
  return nvrtc().function<int(Arguments...)>(name)(arguments...);
}

template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
  if (const int status = attempt(name, arguments...); status != 0)
    throw InternalError(std::string(name) + " failed with status " + std::to_string(status));
}

std::string text_of(Program program, const std::string& getter) {
  size_t size = 0;
  call((getter + "Size").c_str(), program, &size);
  std::string text(size, '\0');
  call(getter.c_str(), program, text.data());
  return text;
}

int version() {
  int major = 0;
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  return 100 * major + minor;
}

}  // namespace

std::string nvrtc_version() { return "NVRTC " + std::to_string(version()); }

std::string compile_with_nvrtc(const std::string& source, int architecture, bool fast_math) {
  constexpr int kFirstToLeaveTheStackLimit = 1200;
  const KeptProcessState kept;
  Program program = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::shared_ptr<void> owner(program,
                                    [](Program held) { attempt("nvrtcDestroyProgram", &held); });

  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  std::vector options = {target.c_str(), fast_math ? "--fmad=true" : "--fmad=false", "-w"};
  if (version() >= kFirstToLeaveTheStackLimit) options.push_back("--modify-stack-limit=false");
  if (attempt("nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()) !=
      0) {
    const std::string log = text_of(program, "nvrtcGetProgramLog");
    throw InternalError("NVRTC: " + log.substr(0, log.find('\0')));
  }
  return text_of(program, "nvrtcGetCUBIN");
}

}  // namespace pelemay::gpu
