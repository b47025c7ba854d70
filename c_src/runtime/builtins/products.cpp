// `multiply` is the builtin that the `use_blas` pass calls. It returns [] wherever the program's
// own loops should do the work.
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
  const uint8_t* bytes;
  int64_t size;
  int bits;
};

std::optional<Vector> as_array_of_floats(Execution& execution, Cell value) {
  value = execution.loosen(value);
  if (value.tag != PELEMAY_TERM || enif_is_map(execution.env, value.word) == 0) return std::nullopt;
  const Cell data =
      builtins::find(execution, value, term_cell(enif_make_atom(execution.env, "data")));
  if (data.tag != PELEMAY_TERM || enif_is_binary(execution.env, data.word) == 0)
    return std::nullopt;
  const auto array = open_array(execution, value, builtins::open_bits);
  if (!array) return std::nullopt;
  const auto format = ir::Format::of_element(static_cast<int>(array->tag - PELEMAY_ARRAY));
  const PelemayBits& bits = bits_of({PELEMAY_OBJECT, array->word});
  if (!format.real) return std::nullopt;
  return Vector{byte_at(bits.from), (bits.to - bits.from) / format.size, format.size};
}

// `length_of` returns 0 for anything but a list or an array of floats.
int64_t length_of(Execution& execution, Cell row) {
  if (uncons(execution, row).is_cell) return as_integer(builtins::length(execution, row));
  const auto array = as_array_of_floats(execution, row);
  return array ? array->size : 0;
}

Cell table_of(Execution& execution, std::span<const double> entries) {
  const std::span<Cell> cells = new_run(execution, std::ssize(entries));
  for (size_t i = 0; i < entries.size(); ++i) {
    if (!std::isfinite(entries[i])) execution.bail_out(BailoutReason::BlasOverflow);
    cells[i] = {PELEMAY_FLOAT, std::bit_cast<uint64_t>(entries[i])};
    if (i % kBetweenPolls == kBetweenPolls - 1) execution.work(costs::kWrittenCell * kBetweenPolls);
  }
  execution.used_blas = true;
  return object_cell(cells.data(), PELEMAY_TUPLE);
}

Cell dot_in_place(Execution& execution, Cell first, Cell second) {
  constexpr int64_t kLeast = 256;
  constexpr int64_t kStep = 16 * kBetweenPolls;
  const auto a = as_array_of_floats(execution, first);
  const auto b = as_array_of_floats(execution, second);
  const int64_t size = a && b && a->bits == 64 && b->bits == 64 ? std::min(a->size, b->size) : 0;
  if (size < kLeast) return kEmptyList;
  double sum = 0;
  for (int64_t done = 0; done < size; done += kStep) {
    const int64_t some = std::min(kStep, size - done);
    sum += dot_by_blas(reinterpret_cast<const double*>(a->bytes) + done,
                       reinterpret_cast<const double*>(b->bytes) + done, static_cast<int>(some));
    execution.work(costs::kDotElement * some);
  }
  return table_of(execution, {&sum, 1});
}

std::shared_ptr<double[]> new_matrix(int64_t size) {
  return {new double[size], [size](const double* matrix) {
            release_memory(size * sizeof(double), [matrix] { delete[] matrix; });
          }};
}

bool pack_array(Execution& execution, Cell row, std::span<double> to) {
  const Vector array = as_array_of_floats(execution, row).value_or(Vector{});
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

// `pack_lists` moves each list on by `count` elements, and returns whether those were all numbers.
// The lists are read side by side, since each cell may miss the cache.
bool pack_lists(Execution& execution, std::span<Cell> lists, double* to, size_t depth, size_t count,
                bool& has_integers) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t row = 0; row < lists.size(); ++row) {
      const Uncons cell = uncons(execution, lists[row]);
      const Cell number = cell.is_cell ? unbox(execution, cell.first) : kEmptyList;
      if (number.tag > PELEMAY_FLOAT) return false;
      has_integers |= number.tag == PELEMAY_INTEGER;
      to[row * depth + i] =
          number.tag == PELEMAY_FLOAT ? as_float(number) : static_cast<double>(as_integer(number));
      lists[row] = cell.rest;
    }
  }
  for (Cell& list : lists) list = execution.keep(list);
  execution.work(costs::kPackedNumber * static_cast<int64_t>(count * lists.size()));
  return true;
}

// `pack_all` returns whether each row is exactly `depth` numbers.
bool pack_all(Execution& execution, std::span<Cell> rows, double* to, size_t depth,
              bool& has_integers) {
  constexpr size_t kSideBySide = 8;
  constexpr size_t kStep = kBetweenPolls / kSideBySide;
  const bool are_lists = uncons(execution, rows[0]).is_cell;
  while (!rows.empty()) {
    const std::span<Cell> some = rows.first(are_lists ? std::min(kSideBySide, rows.size()) : 1);
    if (!are_lists && !pack_array(execution, some[0], {to, depth})) return false;
    for (size_t done = 0; are_lists && done < depth; done += kStep) {
      if (!pack_lists(execution, some, to + done, depth, std::min(kStep, depth - done),
                      has_integers))
        return false;
    }
    if (are_lists &&
        !std::ranges::all_of(some, [&](Cell end) { return is_empty_list(execution, end); }))
      return false;
    to += some.size() * depth;
    rows = rows.subspan(some.size());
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
Cell product_of(Execution& execution, std::span<Cell> rows, std::span<Cell> columns) {
  constexpr int64_t kLeastWork = 4096;
  constexpr int64_t kAlwaysAffordable = int64_t{1} << 22;
  const int64_t depth = length_of(execution, rows[0]);
  const int64_t entries = std::ssize(rows) * std::ssize(columns);
  const int64_t packed = (std::ssize(rows) + std::ssize(columns)) * depth;
  if (Wide{entries} * depth < kLeastWork || entries > std::max(kAlwaysAffordable, 4 * packed) ||
      depth > INT32_MAX || Wide{packed + 3 * entries} * sizeof(double) > execution.budget.limit() ||
      (columns.size() == 1 && !uncons(execution, rows[0]).is_cell))
    return kEmptyList;

  execution.multiplication = std::make_unique<Multiplication>();
  MatrixProduct& product = execution.multiplication->product;
  product = {depth,
             std::ssize(rows),
             std::ssize(columns),
             new_matrix(std::ssize(rows) * depth),
             new_matrix(std::ssize(columns) * depth),
             new_matrix(entries)};
  // A product of two integers must stay exact.
  std::array<bool, 2> has_integers{};
  if (!pack_all(execution, columns, product.columns.get(), depth, has_integers[0]) ||
      !pack_all(execution, rows, product.rows.get(), depth, has_integers[1]) ||
      (has_integers[0] && has_integers[1]))
    return kEmptyList;
  run_tiles(execution);
  execution.count({0, costs::kDotElement.beam * entries * depth});
  return table_of(execution, {product.result.get(), static_cast<size_t>(entries)});
}

}  // namespace

Cell builtins::multiply(Execution& execution, Cell first, Cell second, Cell matrices) {
  if (!has_blas()) return kEmptyList;
  if (matrices.word == 0) return dot_in_place(execution, first, second);
  if (!uncons(execution, first).is_cell ||
      (matrices.word == 2 && !uncons(execution, second).is_cell))
    return kEmptyList;

  second = execution.keep(second);
  const std::span<Cell> rows = gather(execution, first);
  const Cell table = product_of(
      execution, rows, matrices.word == 2 ? gather(execution, second) : std::span(&second, 1));
  execution.multiplication.reset();
  return table;
}

}  // namespace pelemay::runtime
