// These are the builtins for lists. A list in memory is runs of cells side by side, and each run
// ends in a link to the rest.
#include <algorithm>

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {
namespace {

// `for_each_element` calls `visit` on each element, which may be a handle. It may suspend between
// them.
template <typename Visit>
void for_each_element(Execution& execution, Cell list, Visit visit) {
  constexpr int64_t kBetweenPolls = 512;
  for (;;) {
    int64_t count = 0;
    for (; count < kBetweenPolls; ++count) {
      const Uncons cell = uncons(execution, list);
      if (!cell.is_cell) break;
      visit(cell.first);
      list = cell.rest;
    }
    const bool ended = count < kBetweenPolls;
    if (ended && !is_empty_list(execution, list)) execution.bail_out(BailoutReason::NotAList);
    list = execution.work_on(list, costs::kListStep * count);
    if (ended) return;
  }
}

// A column is mostly read many times, and a number is quicker to read in its cell than by a handle.
[[gnu::always_inline]] inline Cell keep_unboxed(Execution& execution, Cell element) {
  const Cell number = unbox(execution, element);
  return number.tag <= PELEMAY_FLOAT ? number : execution.keep(element);
}

// The last cell is kept for the link. Until then it holds where its run starts, and how long the
// list is when it gets there.
Cell free_cells(const Cell* run, Cell* first, int64_t count, int64_t before = 0) {
  first[count] = {std::bit_cast<int64_t>(run), static_cast<uint64_t>(before + count)};
  return {std::bit_cast<int64_t>(first), std::bit_cast<uint64_t>(first + count)};
}

}  // namespace

std::span<Cell> new_run(Execution& execution, int64_t count) {
  Cell* const header = execution.arena.allocate(count + 2);
  header[0] = header_cell(count);
  header[count + 1] = link_to(kEmptyList);
  return {header + 1, static_cast<size_t>(count)};
}

std::span<Cell> gather(Execution& execution, Cell list) {
  list = execution.keep(list);
  const std::span<Cell> cells = new_run(execution, as_integer(builtins::length(execution, list)));
  for_each_element(execution, list, [&, next = cells.data()](Cell element) mutable {
    *next++ = execution.keep(element);
  });
  return cells;
}

Cell list_of(std::span<Cell> gathered) {
  return gathered.empty() ? kEmptyList : object_cell(gathered.data(), PELEMAY_LIST);
}

namespace builtins {

Cell begin_list(Execution& execution) {
  constexpr int64_t kFirstRun = 6;
  Cell* const first = new_run(execution, kFirstRun).data();
  return free_cells(first, first, kFirstRun);
}

Cell grow_list(Execution& execution, Cell last) {
  constexpr int64_t kLongestRun = 4090;
  Cell* const link = std::bit_cast<Cell*>(last.word);
  const int64_t length = as_integer(*link);
  const int64_t count = std::min(length + 8, kLongestRun);
  execution.budget.note_object(length * sizeof(Cell));
  if (execution.arena.resize_newest(link + 1, count)) {
    auto* const run = std::bit_cast<Cell*>(link->tag);
    run[-1].tag += count << PELEMAY_COUNT_SHIFT;
    return free_cells(run, link, count, length);
  }

  Cell* const first = new_run(execution, count).data();
  first[-1] = sequel_cell(count);
  *link = link_to(object_cell(first, PELEMAY_LIST));
  return free_cells(first, first, count, length);
}

Cell end_list(Execution& execution, Cell first, Cell free, Cell rest) {
  if (first.word == free.word) return rest;
  *std::bit_cast<Cell*>(free.word) = link_to(execution.keep(rest));
  return object_cell(std::bit_cast<Cell*>(first.word), PELEMAY_LIST);
}

// `take` cannot suspend, since it serves in the middle of other operations.
Cell take(Execution& execution, Cell list, Cell count) {
  int64_t size = 0;
  Uncons cell = uncons(execution, list);
  for (Cell rest = list; size < as_integer(count); cell = uncons(execution, rest = cell.rest)) {
    if (!cell.is_cell && !is_empty_list(execution, rest))
      execution.bail_out(BailoutReason::NotAList);
    if (!cell.is_cell) break;
    if (++size > kLongestCopiedChunk) execution.bail_out(BailoutReason::LongChunk);
  }

  const std::span<Cell> cells = new_run(execution, size);
  for (Cell& element : cells) {
    cell = uncons(execution, list);
    element = execution.keep(cell.first);
    list = cell.rest;
  }
  execution.count(costs::kTakenElement * size);
  return list_of(cells);
}

// `length` also takes a handle.
Cell length(Execution& execution, Cell list) {
  int64_t count = 0;
  constexpr int64_t kBetweenPolls = 8192;
  while (is_object(list, PELEMAY_LIST)) {
    const int64_t run = skip_run(list);
    count += run;
    execution.work({run / 4 + 1, costs::kCountedCell.beam * run});
  }
  // The count takes a few cells one at a time, and then a run of evenly spaced ones if there is
  // one.
  for (int few = 8; execution.facts.inline_terms && execution.loosen(list).tag == PELEMAY_TERM;) {
    Term rest = execution.loosen(list).word;
    int64_t found = 0;
    for (Term head = 0; found < few && InlineTerms::uncons(nullptr, rest, head, rest);) ++found;
    if (found < few) {
      if (rest != execution.facts.empty_list) execution.bail_out(BailoutReason::NotAList);
      execution.count(costs::kCountedCell * found);
      return integer_cell(count + found);
    }
    const int64_t run = InlineTerms::skip_cells(rest, kBetweenPolls);
    few = run > 0 ? 8 : 256;
    count += found + run;
    list = execution.work_on(term_cell(rest), costs::kCountedCell * (found + run));
  }
  for_each_element(execution, list, [&count](Cell) { ++count; });
  return integer_cell(count);
}

Cell reverse(Execution& execution, Cell list) {
  list = execution.keep(list);
  const std::span<Cell> cells = new_run(execution, as_integer(length(execution, list)));
  for_each_element(execution, list, [&, next = cells.rbegin()](Cell element) mutable {
    *next++ = execution.keep(element);
  });
  return list_of(cells);
}

Cell transpose(Execution& execution, Cell lists) {
  const std::span<Cell> rows = gather(execution, lists);
  int64_t shortest = rows.empty() ? 0 : INT64_MAX;
  for (const Cell row : rows) shortest = std::min(shortest, as_integer(length(execution, row)));

  const std::span<Cell> columns = new_run(execution, shortest);
  for (Cell& column : columns) {
    column = list_of(new_run(execution, std::ssize(rows)));
    execution.work(costs::kNewColumn);
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    for_each_element(execution, rows[row], [&, column = size_t{0}](Cell element) mutable {
      if (column < columns.size())
        cells_of(columns[column++])[row] = keep_unboxed(execution, element);
    });
    execution.work(costs::kTransposedElement * shortest);
  }
  return list_of(columns);
}

Cell list_to_tuple(Execution& execution, Cell list) {
  constexpr size_t kLargestTuple = (size_t{1} << 24) - 1;
  const std::span<Cell> cells = gather(execution, list);
  if (cells.size() > kLargestTuple) execution.bail_out(BailoutReason::Raises);
  return object_cell(cells.data(), PELEMAY_TUPLE);
}

// A cell is twice a term's size and is never collected, so the BEAM copies a large tuple faster.
Cell with_field(Execution& execution, Cell tuple, Cell index, Cell value) {
  constexpr int64_t kLargestSmall = 32;
  constexpr int64_t kMostAtOnce = int64_t{128} << 10;
  constexpr int64_t kFewCopied = int64_t{32} << 10;
  const int64_t size = size_of_tuple(execution, tuple).value_or(0);
  if (index.tag != PELEMAY_INTEGER || index.word >= static_cast<uint64_t>(size))
    execution.bail_out(BailoutReason::Raises);
  if (size > kMostAtOnce) execution.bail_out(BailoutReason::TooLarge);
  if (size > kLargestSmall) execution.fields_copied += size;
  if (execution.fields_copied > kFewCopied + execution.spent() / costs::kCopiedField.native)
    execution.bail_out(BailoutReason::TooManyCopies);

  auto* const cells = new_object(execution, size);
  if (tuple.tag == PELEMAY_OBJECT) {
    std::copy_n(cells_of(tuple), size, cells);
  } else {
    std::ranges::transform(elements_of(execution.env, tuple.word), cells,
                           [&](Term each) { return execution.keep(term_cell(each)); });
  }
  cells[index.word] = execution.keep(value);
  execution.count(costs::kTupleCopy + costs::kCopiedField * size);
  return object_cell(cells, PELEMAY_TUPLE);
}

}  // namespace builtins
}  // namespace pelemay::runtime
