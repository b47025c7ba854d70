// `multiply` is the builtin that the `use_blas` pass calls. It returns the list of the product's
// entries, or [] wherever the program's own loops should do the work.
#include <cmath>
#include <cstring>

#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/builtins/builtins.hpp"
#include "runtime/heap/release_thread.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

constexpr int64_t kBetweenPolls = 4096;

struct Vector {
  Term owner;
  const uint8_t* bytes;
  int64_t size;
  int bits;
};

std::optional<Vector> as_array_of_floats(Execution& execution, Term value) {
  const Term data = find_in_map(execution, value, enif_make_atom(execution.env, "data"));
  if (data == 0 || enif_is_binary(execution.env, data) == 0) return std::nullopt;
  const auto array = open_array(execution, value, view_of);
  if (!array) return std::nullopt;
  const auto format = ir::Format::of_element(array->opened - PELEMAY_ARRAY);
  if (!format.real) return std::nullopt;
  return Vector{array->owner, byte_at(array->from), array->size() / format.size, format.size};
}

// `length_of` returns 0 for anything but a list or an array of floats.
int64_t length_of(Execution& execution, Term row) {
  if (InlineTerms::is_cell(row))
    return static_cast<int64_t>(builtins::length(execution, row).first);
  const auto array = as_array_of_floats(execution, row);
  return array ? array->size : 0;
}

Term list_of(Execution& execution, std::span<const double> entries) {
  execution.reserve((kWordsOfACell + kWordsOfAFloat) * std::ssize(entries));
  const auto piece = [&](int64_t first, int64_t count, Term tail) {
    const std::span<const double> some = entries.subspan(first, count);
    if (!std::ranges::all_of(some, [](double entry) { return std::isfinite(entry); }))
      execution.bail_out(BailoutReason::BlasOverflow);
    return new_floats(execution.env, count, tail,
                      [&](int64_t i) { return std::bit_cast<Word>(some[i]); });
  };
  execution.used_blas = true;
  return build_list(execution, std::ssize(entries), costs::kWrittenCell, piece);
}

Term dot_in_place(Execution& execution, Term first, Term second) {
  constexpr int64_t kLeast = 256;
  constexpr int64_t kStep = 16 * kBetweenPolls;
  const auto a = as_array_of_floats(execution, first);
  const auto b = as_array_of_floats(execution, second);
  if (!a || !b || a->bits != 64 || b->bits != 64 || std::min(a->size, b->size) < kLeast)
    return kNil;
  const Root owners(execution, new_cell(execution.env, a->owner, b->owner));
  const int64_t size = std::min(a->size, b->size);
  double sum = 0;
  for (int64_t done = 0; done < size; done += kStep) {
    const int64_t some = std::min(kStep, size - done);
    sum += dot_by_blas(reinterpret_cast<const double*>(a->bytes) + done,
                       reinterpret_cast<const double*>(b->bytes) + done, static_cast<int>(some));
    execution.work(costs::kDotElement * some);
  }
  return list_of(execution, {&sum, 1});
}

std::shared_ptr<double[]> new_matrix(int64_t size) {
  return {new double[size], [size](const double* matrix) {
            release_memory(size * sizeof(double), [matrix] { delete[] matrix; });
          }};
}

bool pack_array(Execution& execution, Term row, std::span<double> to) {
  const Vector array = as_array_of_floats(execution, row).value_or(Vector{kNil});
  const Root owner(execution, array.owner);
  execution.work(costs::kPackedRow + costs::kPackedFloat * (std::ssize(to) % kBetweenPolls));
  if (array.size != std::ssize(to)) return false;
  for (size_t i = 0; i < to.size(); ++i) {
    if (array.bits == 64) {
      std::memcpy(&to[i], array.bytes + i * sizeof(double), sizeof(double));
    } else {
      float single = 0;
      std::memcpy(&single, array.bytes + i * sizeof(single), sizeof(single));
      to[i] = single;
    }
    if (i % kBetweenPolls == kBetweenPolls - 1) execution.work(costs::kPackedFloat * kBetweenPolls);
  }
  return true;
}

// A Matrix is its rows in a term array.
struct Matrix {
  Root rows;
  int64_t height = 0;
  bool has_integers = false;
};

// `pack_lists` moves some rows of one leaf on by `count` elements, and returns whether those were
// all numbers. The rows are read side by side, since each cell may miss the cache.
bool pack_lists(std::span<Term> lists, double* to, int64_t depth, int64_t count, Matrix& matrix) {
  for (int64_t i = 0; i < count; ++i) {
    for (size_t row = 0; row < lists.size(); ++row) {
      Term number = kNil;
      InlineTerms::uncons(nullptr, lists[row], number, lists[row]);
      const bool is_integer = InlineTerms::is_small_integer(number);
      if (!is_integer && !InlineTerms::is_float(number)) return false;
      matrix.has_integers |= is_integer;
      to[row * depth + i] = is_integer ? static_cast<double>(InlineTerms::value_of(number))
                                       : InlineTerms::real_of(number);
    }
  }
  return true;
}

// `pack_all` returns whether each row is exactly `depth` numbers.
bool pack_all(Execution& execution, Matrix& matrix, double* to, int64_t depth) {
  constexpr int64_t kSideBySide = 8;
  constexpr int64_t kStep = kBetweenPolls / kSideBySide;
  const bool are_lists = InlineTerms::is_cell(TermArray::at(matrix.rows, 0));
  for (int64_t row = 0; !are_lists && row < matrix.height; ++row) {
    if (!pack_array(execution, TermArray::at(matrix.rows, row), std::span(to + row * depth, depth)))
      return false;
  }
  for (int64_t row = 0; are_lists && row < matrix.height; row += kSideBySide) {
    const int64_t some = std::min(kSideBySide, matrix.height - row);
    const auto lists = [&] { return std::span(slot_of(execution, matrix.rows, row), some); };
    for (int64_t done = 0; done < depth; done += kStep) {
      const int64_t count = std::min(kStep, depth - done);
      if (!pack_lists(lists(), to + row * depth + done, depth, count, matrix)) return false;
      execution.work(costs::kPackedNumber * count * some);
    }
    if (std::ranges::count(lists(), kNil) != some) return false;
  }
  return true;
}

void run_tiles(Execution& execution) {
  constexpr int64_t kWorthSharing = int64_t{1} << 23;
  const MatrixProduct& product = execution.multiplication->product;
  const bool shares = execution.parallel &&
                      product.row_count * product.column_count * product.depth > kWorthSharing;
  if (shares) execution.parallel->was_used = true;
  TaskGroup& tasks =
      execution.multiplication->tasks.emplace(shares ? execution.parallel->threads : 1);
  const int64_t across = (product.column_count + Tile::kSide - 1) / Tile::kSide;
  int64_t tiles = 0;
  const auto make = [&]() -> std::unique_ptr<Tile> {
    const int64_t row = tiles / across * Tile::kSide;
    if (row >= product.row_count) return nullptr;
    return std::make_unique<Tile>(product, row, tiles++ % across * Tile::kSide);
  };
  while (tasks.next_result(make, waiter(execution, tasks)) != nullptr) {
  }
}

// Each packed row must be used several times, or packing takes as long as the dots would.
Term product_of(Execution& execution, Matrix& rows, Matrix& columns) {
  constexpr int64_t kLeastWork = 4096;
  constexpr int64_t kAlwaysAffordable = int64_t{1} << 22;
  const int64_t depth = length_of(execution, TermArray::at(rows.rows, 0));
  const int64_t entries = rows.height * columns.height;
  const int64_t packed = (rows.height + columns.height) * depth;
  if (Wide{entries} * depth < kLeastWork || entries > std::max(kAlwaysAffordable, 4 * packed) ||
      depth > INT32_MAX || Wide{packed + entries} * sizeof(double) > execution.budget.limit() ||
      (columns.height == 1 && !InlineTerms::is_cell(TermArray::at(rows.rows, 0))))
    return kNil;

  execution.multiplication = std::make_unique<Multiplication>();
  MatrixProduct& product = execution.multiplication->product;
  product = {depth,
             rows.height,
             columns.height,
             new_matrix(rows.height * depth),
             new_matrix(columns.height * depth),
             new_matrix(entries)};
  // A product of two integers must stay exact.
  if (!pack_all(execution, columns, product.columns.get(), depth) ||
      !pack_all(execution, rows, product.rows.get(), depth) ||
      (rows.has_integers && columns.has_integers))
    return kNil;
  run_tiles(execution);
  execution.count({0, costs::kDotElement.beam * entries * depth});
  return list_of(execution, {product.result.get(), static_cast<size_t>(entries)});
}

}  // namespace

Pair builtins::multiply(Execution& execution, Term first, Term second, Term matrices) {
  if (!has_blas()) return kNil;
  const int64_t count = InlineTerms::value_of(matrices);
  if (count == 0) return dot_in_place(execution, first, second);
  if (!InlineTerms::is_cell(first) || (count == 2 && !InlineTerms::is_cell(second))) return kNil;

  const Root other(execution, count == 2 ? second : new_cell(execution.env, second, kNil));
  Matrix rows{{execution, kNil}};
  Matrix columns{{execution, kNil}};
  rows.height = gather(execution, first, rows.rows);
  columns.height = gather(execution, other, columns.rows);
  const Term entries = product_of(execution, rows, columns);
  execution.multiplication.reset();
  return entries;
}

}  // namespace pelemay::runtime
