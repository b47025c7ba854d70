#include "runtime/builtins/blas.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "support/shared_library.hpp"

namespace pelemay::runtime {
namespace {

// These constants and types follow cblas.h.
constexpr int kRowMajor = 101;
constexpr int kAsItIs = 111;
constexpr int kTransposed = 112;
using Dot = double(int, const double*, int, const double*, int);
using Gemv = void(int, int, int, int, double, const double*, int, const double*, int, double,
                  double*, int);
using Gemm = void(int, int, int, int, int, int, double, const double*, int, const double*, int,
                  double, double*, int);

Dot* dot = nullptr;
Gemv* gemv = nullptr;
Gemm* gemm = nullptr;
std::atomic<bool> is_loaded = false;

// A build of OpenBLAS with no threads has no locks either, so two products at once may take one
// buffer.
bool has_locks = false;
std::mutex one_product;

}  // namespace

void load_blas() {
  static std::once_flag once;
  std::call_once(once, [] {
    try {
      const SharedLibrary library{"libopenblas.so.0"};
      library.function<void(int)>("openblas_set_num_threads")(1);
      dot = library.function<Dot>("cblas_ddot");
      gemv = library.function<Gemv>("cblas_dgemv");
      gemm = library.function<Gemm>("cblas_dgemm");
      has_locks = library.function<int()>("openblas_get_parallel")() != 0;
      is_loaded = true;
    } catch (const InternalError&) {  // NOLINT(bugprone-empty-catch): its own loops serve.
    }
  });
}

bool has_blas() { return is_loaded; }

double dot_by_blas(const double* a, const double* b, int count) { return dot(count, a, 1, b, 1); }

bool Tile::advance(const Turn& turn) noexcept {
  std::unique_lock lock(one_product, std::defer_lock);
  if (!has_locks && !lock.try_lock()) {
    std::this_thread::yield();
    return false;
  }
  const auto& [depth, row_count, column_count, rows, columns, result] = product_;
  const int64_t height = std::min(kSide, row_count - row_);
  const int64_t width = std::min(kSide, column_count - column_);
  // A step takes about 100 microseconds, whether arithmetic or memory bounds it.
  const int64_t most = std::min((1 << 21) / (height * width), (1 << 17) / (height + width));
  do {
    const int64_t step = std::min(most, depth - done_);
    const double* const a = &rows[row_ * depth + done_];
    const double* const b = &columns[column_ * depth + done_];
    double* const to = &result[row_ * column_count + column_];
    const double kept = done_ == 0 ? 0 : 1;
    if (column_count == 1) {
      gemv(kRowMajor, kAsItIs, height, step, 1, a, depth, b, 1, kept, to, 1);
    } else {
      gemm(kRowMajor, kAsItIs, kTransposed, height, width, step, 1, a, depth, b, depth, kept, to,
           column_count);
    }
    done_ += step;
  } while (done_ < depth && !turn.is_over());
  return done_ == depth;
}

}  // namespace pelemay::runtime
