// KeptProcessState undoes, at the end of its scope, what a driver has changed for the whole
// process. As they start, PoCL takes over signals and sets environment variables, and NVRTC changes
// the flags of signals and, before version 12, the limit of the stack.
#pragma once

#include <sys/resource.h>

#include <array>
#include <csignal>
#include <map>
#include <string>

namespace pelemay::gpu {

class KeptProcessState {
 public:
  KeptProcessState();
  KeptProcessState(const KeptProcessState&) = delete;
  KeptProcessState& operator=(const KeptProcessState&) = delete;
  ~KeptProcessState();

 private:
  void restore_signals() const;
  void restore_environment() const;

  std::array<struct sigaction, NSIG> actions_{};
  rlimit stack_{};
  std::map<std::string, std::string> environment_;
};

}  // namespace pelemay::gpu
