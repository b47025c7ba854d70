// OpenBLAS multiplies matrices here, in tiles that are short enough for a call to suspend between
// them.
#pragma once

#include <memory>

#include "runtime/parallel/pool/task_group.hpp"

namespace pelemay::runtime {

// `load_blas` looks for the library once, and has it start no threads. A scheduler must not call
// it.
void load_blas();
bool has_blas();

double dot_by_blas(const double* a, const double* b, int count);

// The result is the dot product of each of `rows` with each of `columns`, which all have `depth`
// elements.
struct MatrixProduct {
  int64_t depth = 0;
  int64_t row_count = 0;
  int64_t column_count = 0;
  std::shared_ptr<double[]> rows, columns, result;
};

class Tile : public Task {
 public:
  static constexpr int64_t kSide = 128;

  Tile(MatrixProduct product, int64_t row, int64_t column)
      : product_(std::move(product)), row_(row), column_(column) {}

  bool advance(const Turn& turn) noexcept override;

 private:
  MatrixProduct product_;
  int64_t row_;
  int64_t column_;
  int64_t done_ = 0;  // how much of the depth has been added up
};

}  // namespace pelemay::runtime
