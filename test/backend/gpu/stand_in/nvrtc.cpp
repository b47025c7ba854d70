// This stands in for NVRTC. A kernel's "binary" is a library for the host. Where the real NVRTC is
// installed, the kernel must compile for the GPU too.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Program {
  std::string source, log, binary;
};

bool compiles_for_the_gpu(Program& program, int count, const char** options) {
  static void* const library = dlopen(REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::strlen(REAL_NVRTC) == 0;
  const auto call = []<typename... Arguments>(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...) == 0;
  };
  // Its own cache would ask the driver, which is a stand-in too.
  std::vector all(options, options + count);
  all.push_back("--no-cache");
  void* real = nullptr;
  size_t size = 0;
  call("nvrtcCreateProgram", &real, program.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const bool compiled = call("nvrtcCompileProgram", real, count + 1, all.data()) &&
                        call("nvrtcGetCUBINSize", real, &size) && size > 0;
  call("nvrtcGetProgramLogSize", real, &size);
  program.log.resize(size);
  call("nvrtcGetProgramLog", real, program.log.data());
  call("nvrtcDestroyProgram", &real);
  return compiled;
}

bool compiles_for_the_host(Program& program) {
  const std::string path =
      std::filesystem::temp_directory_path() / ("kernel-" + std::to_string(getpid()));
  std::ofstream(path + ".cpp") << program.source;
  // The VM ignores SIGCHLD, so only the file tells how the compiler fared.
  // NOLINTNEXTLINE(bugprone-command-processor): the path is made here.
  std::ignore = std::system(
      ("g++ -std=c++20 -O1 -w -ffp-contract=off -shared -fPIC -include " DEVICE_HEADER " " + path +
       ".cpp -o " + path + ".so")
          .c_str());
  program.binary = (std::ostringstream() << std::ifstream(path + ".so").rdbuf()).str();
  for (const char* extension : {".cpp", ".so"}) std::filesystem::remove(path + extension);
  const size_t size = program.binary.size();
  program.binary.insert(0, reinterpret_cast<const char*>(&size), sizeof(size));
  return size > 0;
}

int give(const std::string& bytes, char* to) { return bytes.copy(to, bytes.size()), 0; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = 99, *minor = 0; }
int nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
  return *program = new Program{source}, 0;
}
int nvrtcDestroyProgram(Program** program) { return delete *program, 0; }
int nvrtcCompileProgram(Program* program, int count, const char** options) {
  return compiles_for_the_gpu(*program, count, options) && compiles_for_the_host(*program) ? 0 : 6;
}
int nvrtcGetProgramLogSize(Program* program, size_t* size) {
  return *size = program->log.size(), 0;
}
int nvrtcGetProgramLog(Program* program, char* to) { return give(program->log, to); }
int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->binary.size(), 0; }
int nvrtcGetCUBIN(Program* program, char* to) { return give(program->binary, to); }
}
#pragma GCC visibility pop
