// Preloaded into a VM, this fails what Pelemay's own libraries ask of the system. The file that
// PELEMAY_FAULTS names says how, and may change meanwhile.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

namespace {

struct Orders {
  char disk;       // 'f'ull, 'r'ead-only, or 'k'illed in the middle of a write
  uint8_t rarity;  // one allocation in 2^rarity fails, unless this is 0
  uint16_t unused;
  std::atomic<uint32_t> faults_made;
};

Orders* const orders = []() -> Orders* {
  const int file = open(std::getenv("PELEMAY_FAULTS"), O_RDWR);
  return static_cast<Orders*>(mmap(nullptr, sizeof(Orders), PROT_WRITE, MAP_SHARED, file, 0));
}();

bool strikes(const void* caller) {
  Dl_info library;
  if (dladdr(caller, &library) == 0 || std::strstr(library.dli_fname, "/pelemay_") == nullptr)
    return false;
  ++orders->faults_made;
  return true;
}

bool disk_is(char state, const void* caller) {
  return orders != nullptr && orders->disk == state && strikes(caller);
}

bool lacks_memory(const void* caller) {
  return orders != nullptr && orders->rarity > 0 && random() % (1L << orders->rarity) == 0 &&
         strikes(caller);
}

template <typename Result>
Result failure(int why, Result result) {
  errno = why;
  return result;
}

template <typename Function>
Function* real(Function*, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

#define CALLER __builtin_return_address(0)
#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-new-delete-overloads)

int mkostemp(char* name, int flags) {
  return disk_is('r', CALLER) ? failure(EROFS, -1) : real(mkostemp, "mkostemp")(name, flags);
}

ssize_t write(int file, const void* bytes, size_t count) {
  const bool kills = disk_is('k', CALLER);
  const ssize_t written =
      syscall(SYS_write, file, bytes, kills || disk_is('f', CALLER) ? count / 2 : count);
  if (kills) kill(getpid(), SIGKILL);
  return written;
}

void* operator new(size_t bytes) {
  void* const memory = lacks_memory(CALLER) ? nullptr : std::malloc(bytes);
  return memory != nullptr ? memory : throw std::bad_alloc();
}

void* operator new[](size_t bytes) {
  return lacks_memory(CALLER) ? throw std::bad_alloc() : operator new(bytes);
}

void* mmap(void* at, size_t bytes, int access, int flags, int file, off_t offset) noexcept {
  static auto* const next = real(mmap, "mmap");
  return lacks_memory(CALLER) ? failure(ENOMEM, MAP_FAILED)
                              : next(at, bytes, access, flags, file, offset);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*work)(void*),
                   void* argument) noexcept {
  static auto* const next = real(pthread_create, "pthread_create");
  return lacks_memory(CALLER) ? EAGAIN : next(thread, attributes, work, argument);
}

// These are the C library's own functions, since finding them by name would allocate.
extern "C" void* __libc_malloc(size_t);          // NOLINT(bugprone-reserved-identifier)
extern "C" void* __libc_realloc(void*, size_t);  // NOLINT(bugprone-reserved-identifier)

void* malloc(size_t bytes) noexcept {
  return lacks_memory(CALLER) ? nullptr : __libc_malloc(bytes);
}

void* realloc(void* old, size_t bytes) noexcept {
  return lacks_memory(CALLER) ? nullptr : __libc_realloc(old, bytes);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-new-delete-overloads)
#pragma GCC visibility pop
