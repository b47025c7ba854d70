// These functions move the processor from one stack to another. Boost.Context does this too, but a
// Nerves system does not have it. The switch has no call in it, and so leaves the prediction of
// returns intact.
#pragma once

#include <cstdint>

namespace pelemay::runtime {

// `switch_stacks` notes in `*from` where to continue, and continues at `to`. If that is a new
// stack, its function gets `argument`. Every register is lost, so the compiler saves those that it
// needs.
[[gnu::always_inline]] inline void switch_stacks(void* argument, void** from, void* to) {
#if defined(__x86_64__)
  asm volatile(
      "lea -128(%%rsp), %%rsp\n"  // the red zone
      "push %%rbp\n"
      "lea 1f(%%rip), %%rax\n"
      "push %%rax\n"
      "mov %%rsp, (%%rsi)\n"
      "mov %%rdx, %%rsp\n"
      "pop %%rax\n"
      "jmp *%%rax\n"
      "1: pop %%rbp\n"
      "lea 128(%%rsp), %%rsp"
      : "+D"(argument), "+S"(from), "+d"(to)
      :
      : "rax", "rbx", "rcx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
        "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
        "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5",
        "k6", "k7",
#endif
        "cc", "memory");
#elif defined(__aarch64__)
  register void* x0 asm("x0") = argument;
  register void** x1 asm("x1") = from;
  register void* x2 asm("x2") = to;
  asm volatile(
      "stp x29, x30, [sp, #-160]!\n"  // with a red zone, for macOS
      "adr x3, 1f\n"
      "str x3, [sp, #16]\n"
      "mov x3, sp\n"
      "str x3, [x1]\n"
      "mov sp, x2\n"
      "ldr x3, [sp, #16]\n"
      "ret x3\n"
      "1: ldp x29, x30, [sp], #160"
      : "+r"(x0), "+r"(x1), "+r"(x2)
      :
      : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
        "x17",
#ifndef __APPLE__
        "x18",
#endif
        "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "v0", "v1", "v2",
        "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16",
        "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
        "v30", "v31", "cc", "memory");
#else
#error "Pelemay runs on x86-64 and aarch64"
#endif
}

// `new_fiber` returns a target for `switch_stacks`, which starts `function` on the stack that ends
// at `top`. That function must not return.
inline void* new_fiber(char* top, void (*function)(void*)) {
#if defined(__x86_64__)
  constexpr int kAddressAt = 0;
#else
  constexpr int kAddressAt = 2;
#endif
  auto* const frame = reinterpret_cast<uintptr_t*>(top) - 4;
  frame[1] = 0;  // no caller
  frame[kAddressAt] = reinterpret_cast<uintptr_t>(function);
  return frame;
}

}  // namespace pelemay::runtime
