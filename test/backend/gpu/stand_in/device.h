// This is what CUDA gives a kernel, for the host's compiler. Threads run one after the other.
#include <bit>
#include <cmath>

using std::fabs;

struct Place {
  unsigned x;
};
static Place blockIdx, blockDim, threadIdx, gridDim;

#define __global__
#define __device__
#define __longlong_as_double(word) std::bit_cast<double>(word)
#define __double_as_longlong(real) std::bit_cast<long long>(real)
#define __int_as_float(word) std::bit_cast<float>(word)
#define __float_as_int(single) std::bit_cast<int>(single)
#define __double2ll_rz(real) (fabs(real) < 0x1p63 ? (long long)(real) : 0)
#define __mul64hi(a, b) (long long)((__int128)(a) * (b) >> 64)

extern "C" void run_threads(void (*kernel)(void*, void*, void*, void*, void*, void*),
                            void** buffers, unsigned groups, unsigned group) {
  gridDim.x = groups;
  blockDim.x = group;
  for (blockIdx.x = 0; blockIdx.x < groups; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < group; ++threadIdx.x)
      kernel(buffers[0], buffers[1], buffers[2], buffers[3], buffers[4], buffers[5]);
  }
}
