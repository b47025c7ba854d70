#include "backend/gpu/driver/process_state.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#if defined(__APPLE__)
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

namespace pelemay::gpu {
namespace {

std::map<std::string, std::string> read_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

// The VM may set a signal meanwhile, for `:os.set_signal/2`. It then chooses the default action,
// none, or a handler in its own executable.
bool may_be_the_vms(const struct sigaction& action) {
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) return true;
  Dl_info handler;
  Dl_info vm;
  return dladdr(reinterpret_cast<void*>(action.sa_handler), &handler) != 0 &&
         dladdr(dlsym(RTLD_DEFAULT, "enif_alloc"), &vm) != 0 && handler.dli_fbase == vm.dli_fbase;
}

}  // namespace

KeptProcessState::KeptProcessState() : environment_(read_environment()) {
  for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &actions_[number]);
  getrlimit(RLIMIT_STACK, &stack_);
}

KeptProcessState::~KeptProcessState() {
  restore_signals();
  setrlimit(RLIMIT_STACK, &stack_);
  try {
    restore_environment();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a destructor must not throw.
  }
}

void KeptProcessState::restore_signals() const {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction now{};
    if (sigaction(number, nullptr, &now) != 0) continue;
    const struct sigaction& before = actions_[number];
    if (now.sa_handler == before.sa_handler ? now.sa_flags != before.sa_flags
                                            : !may_be_the_vms(now))
      sigaction(number, &before, nullptr);
  }
}

// The VM has a copy of the environment of its own, so this undoes no `System.put_env/2`.
void KeptProcessState::restore_environment() const {
  const std::map<std::string, std::string> now = read_environment();
  for (const auto& [name, value] : now) {
    if (!environment_.contains(name)) unsetenv(name.c_str());
  }
  for (const auto& [name, value] : environment_) {
    if (const auto found = now.find(name); found == now.end() || found->second != value)
      setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace pelemay::gpu
