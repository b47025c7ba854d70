// This is the calling convention between the runtime and a block kernel. It is plain C, so that
// calling a kernel needs neither LLVM nor a C++ runtime.
#pragma once

#include <stdint.h>

enum {
  // Every column is readable and writable up to the next multiple of this many elements.
  PELEMAY_MAX_LANES = 16,
  PELEMAY_MAX_BLOCK = 4096,
  PELEMAY_SUM_LIMBS = 4,
  PELEMAY_LIMB_BITS = 32,
};

// A kernel's status is 0 if it is done. Otherwise it has the reason for the bailout in its low
// bits, and above those the instruction that it came from. c_src/compiler/bailout.hpp decodes it.
enum { PELEMAY_DONE = 0, PELEMAY_ORIGIN_SHIFT = 8 };

// A block is up to a few thousand elements, held in columns. A word holds an integer, a float's
// bits, or an atom's index in its site.
struct PelemayBlock {
  int64_t count;  // 1 to PELEMAY_MAX_BLOCK
  // These two are for a list. `kinds` is read only by a kernel for mixed elements.
  const int64_t* words;
  const uint8_t* kinds;
  // These two are for a range.
  int64_t first;
  int64_t step;
  const int64_t* captures;
  // `out_kinds` is written only by a kernel with mixed results.
  int64_t* out_words;
  uint8_t* out_kinds;
  // A kernel adds to these sums only if it returns PELEMAY_DONE. Limb k counts in units of 2^(32k).
  int64_t integer_sum[PELEMAY_SUM_LIMBS];
  double float_sum;
};

typedef int32_t (*PelemayKernel)(struct PelemayBlock* block);
