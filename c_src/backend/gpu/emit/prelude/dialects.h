// This is all that differs between CUDA and OpenCL C. The rest of a kernel's text is the same for both.

#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#ifdef PELEMAY_FAST_MATH
#pragma OPENCL FP_CONTRACT ON
#else
#pragma OPENCL FP_CONTRACT OFF
#endif

typedef long i64;
typedef unsigned long u64;

#define KERNEL __kernel
#define FUNCTION static inline
#define GLOBAL __global
#define RESTRICT restrict
#define UNROLL
#define THREAD ((i64)get_global_id(0))
#define THREADS ((i64)get_global_size(0))

#define real_of_bits(word) as_double((i64)(word))
#define bits_of_real(real) as_long(real)
#define single_of_bits(word) as_float((unsigned)(word))
#define bits_of_single(single) as_int(single)
#define whole_of_real(real) convert_long_sat(real)
#define high_product(a, b) mul_hi(a, b)

#else

// NVRTC is told whether it may fuse a product and a sum.
typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__
#define FUNCTION static __device__ inline
#define GLOBAL
#define RESTRICT __restrict__
// Several loads must be in flight for each thread to fill the memory bus.
#define UNROLL _Pragma("unroll 4")
#define THREAD ((i64)blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS ((i64)gridDim.x * blockDim.x)

#define real_of_bits(word) __longlong_as_double((i64)(word))
#define bits_of_real(real) __double_as_longlong(real)
#define single_of_bits(word) __int_as_float((int)(word))
#define bits_of_single(single) __float_as_int(single)
#define whole_of_real(real) __double2ll_rz(real)
#define high_product(a, b) __mul64hi(a, b)

#endif
