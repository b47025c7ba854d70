#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pelemay {

// Why a call cannot finish natively.
enum class BailoutReason : uint8_t {
  None,
  Compiling,  // its kernel is not ready yet
  OddSource,
  OddElement,
  OddCapture,
  Raises,  // or only the running VM knows the answer
  TooWide,
  TooLong,
  TooManyKernels,
  NoKernel,
  OutOfMemory,
  OldMap,  // a map was used again after an update
  TooDeep,
  OddBits,
  TooLarge,  // for work that cannot pause
  TooManyCopies,
  TooManyUpcalls,
  Overdue,    // it ran past its Deadline
  Garbage,    // it holds far more memory than plain Elixir is sure to
  HeapLimit,  // it holds more than its caller's :max_heap_size
  Crowded,    // the node has its most paused calls
};

// As `Pelemay.Tools.Report` knows them.
constexpr const char* name_of(BailoutReason bailout) {
  constexpr std::array kNames = {"nil",
                                 "compiling",
                                 "odd_source",
                                 "odd_element",
                                 "odd_capture",
                                 "raises",
                                 "too_wide",
                                 "too_long",
                                 "too_many_kernels",
                                 "no_kernel",
                                 "out_of_memory",
                                 "old_map",
                                 "too_deep",
                                 "odd_bits",
                                 "too_large",
                                 "too_many_copies",
                                 "too_many_upcalls",
                                 "overdue",
                                 "garbage",
                                 "heap_limit",
                                 "crowded"};
  return kNames[static_cast<size_t>(bailout)];
}

}  // namespace pelemay
