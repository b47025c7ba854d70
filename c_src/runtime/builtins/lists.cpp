// These are the builtins for lists.
#include <algorithm>

#include "runtime/builtins/builtins.hpp"
#include "runtime/terms/conversions.hpp"

namespace pelemay::runtime {
namespace {

using T = InlineTerms;

constexpr int64_t kBetweenPolls = 1024;

// `skip` moves a list past up to `most` cells, and returns how many. It takes a few one at a time,
// and then a run of evenly spaced ones if there is one.
int64_t skip(Term& list, int64_t most) {
  int64_t count = 0;
  for (int64_t few = 8; count < most && T::is_cell(list);) {
    for (const int64_t end = std::min(count + few, most); count < end && T::is_cell(list); ++count)
      list = T::tail(list);
    const int64_t run = T::skip_cells(list, most - count);
    few = run > 0 ? 8 : 256;
    count += run;
  }
  return count;
}

void require_end(Execution& execution, Term rest) {
  if (rest != kNil) execution.bail_out(BailoutReason::NotAList);
}

// `copy_front` puts the first `count` elements of a list in front of a tail.
Term copy_front(Execution& execution, Term list, int64_t count, Term tail) {
  return new_list(execution.env, count, tail,
                  [&](int64_t) { return T::head(std::exchange(list, T::tail(list))); });
}

// `append` copies a list of any length. A copy must not span a collection, so the list is first cut
// into pieces, which are copied from the last.
Term append(Execution& execution, Term front, Term back) {
  Root result(execution, back);
  Root pieces(execution, kNil);
  for (Root rest(execution, front); T::is_cell(rest);) {
    Term end = rest;
    const int64_t count = skip(end, kBetweenPolls);
    pieces = new_cell(execution.env, T::small(count), new_cell(execution.env, rest, pieces));
    rest = end;
    execution.work({count});
  }
  while (pieces != kNil) {
    const int64_t count = T::value_of(T::head(pieces));
    result = copy_front(execution, T::head(T::tail(pieces)), count, result);
    pieces = T::tail(T::tail(pieces));
    execution.work({2 * count});
  }
  return result;
}

// A column is mostly read many times, so each of its floats is copied next to its cell.
Term next_column(Execution& execution, Root& rows, int64_t height) {
  const auto piece = [&](int64_t first, int64_t count, Term tail) {
    std::array<Term, kBetweenPolls> heads;
    Term* row = nullptr;
    for (int64_t i = 0; i < count; ++i, ++row) {
      if (i == 0 || (first + i) % TermArray::kLeaf == 0) row = slot_of(execution, rows, first + i);
      T::uncons(nullptr, *row, heads[i], *row);
    }
    if (std::all_of(heads.begin(), heads.begin() + count, T::is_float))
      return new_floats(execution.env, count, tail, [&](auto i) { return T::words(heads[i])[1]; });
    return new_list(execution.env, count, tail, [&](int64_t i) { return heads[i]; });
  };
  return build_list(execution, height, costs::kTransposedElement, piece);
}

}  // namespace

int64_t gather(Execution& execution, Term list, Root& array) {
  Root rest(execution, list);
  int64_t count = 0;
  while (T::is_cell(rest)) {
    Term* const leaf = slot_of(execution, array, count);
    Term next = rest;
    int64_t some = 0;
    while (some < TermArray::kLeaf && T::uncons(nullptr, next, leaf[some], next)) ++some;
    rest = next;
    count += some;
    execution.work(costs::kListStep * some);
  }
  require_end(execution, rest);
  return count;
}

namespace builtins {

Pair new_segment(Execution& execution, Term before) {
  const Term segment = new_cell(execution.env, before, kNil);
  return {segment, std::bit_cast<Word>(T::words(segment))};
}

Pair join_segments(Execution& execution, Term newest, Term rest) {
  Root list(execution, rest);
  for (Root segment(execution, newest); segment != kNil; segment = T::head(segment))
    list = append(execution, T::tail(segment), list);
  return Term{list};
}

// `take` cannot suspend, since it serves in the middle of other operations.
Pair take(Execution& execution, Term list, Term count) {
  const auto wanted = static_cast<int64_t>(
      std::clamp<Wide>(integer_of(execution, count), 0, kLongestCopiedChunk + 1));
  Term rest = list;
  const int64_t size = skip(rest, wanted);
  if (size < wanted) require_end(execution, rest);
  if (size > kLongestCopiedChunk) execution.bail_out(BailoutReason::LongChunk);
  execution.count(costs::kTakenElement * size);
  return copy_front(execution, list, size, kNil);
}

Pair length(Execution& execution, Term list) {
  int64_t count = skip(list, kBetweenPolls);
  execution.count(costs::kCountedCell * count);
  while (T::is_cell(list)) {
    const Root rest(execution, list);
    execution.work();
    const int64_t some = skip(list = rest, 8 * kBetweenPolls);
    execution.count(costs::kCountedCell * some);
    count += some;
  }
  require_end(execution, list);
  return count;
}

Pair reverse(Execution& execution, Term list, Term tail) {
  for (;;) {
    if (execution.heap.room() < kWordsOfACell) execution.heap.grow(kWordsOfACell);
    Area& area = area_of(execution.env);
    Term* cell = area.top;
    const Term* const end =
        cell + std::min(area.room() / kWordsOfACell, kBetweenPolls) * kWordsOfACell;
    for (; cell != end && T::uncons(nullptr, list, cell[0], list); cell += kWordsOfACell)
      cell[1] = std::exchange(tail, list_at(cell));
    execution.count(costs::kListStep * ((cell - area.top) / kWordsOfACell));
    area.top = cell;
    if (!T::is_cell(list)) return require_end(execution, list), tail;
    const Root rest(execution, list);
    const Root reversed(execution, tail);
    execution.work();
    list = rest;
    tail = reversed;
  }
}

Pair transpose(Execution& execution, Term lists) {
  Root rows(execution, kNil);
  const int64_t height = gather(execution, lists, rows);
  Word width = height == 0 ? 0 : UINT64_MAX;
  for (int64_t row = 0; row < height; ++row) {
    width = std::min(width, length(execution, TermArray::at(rows, row)).first);
    execution.work();
  }
  Root columns(execution, kNil);
  for (Word made = 0; made < width; ++made) {
    const Term column = next_column(execution, rows, height);
    columns = new_cell(execution.env, column, columns);
    execution.count(costs::kNewColumn);
  }
  return reverse(execution, columns, kNil);
}

// The VM must fill a long tuple, which could not be done between two collections.
Pair list_to_tuple(Execution& execution, Term list) {
  constexpr int64_t kLargestTuple = (int64_t{1} << 24) - 1;
  const Root whole(execution, list);
  const auto size = static_cast<int64_t>(length(execution, list).first);
  if (size > kLargestTuple) execution.bail_out(BailoutReason::Raises);
  if (size > kLongestCopiedChunk)
    return execution.upcall(make_tagged(execution.env, "tuple", whole));
  execution.count(costs::kListStep * size);
  list = whole;
  return new_tuple(execution.env, size,
                   [&](int64_t) { return T::head(std::exchange(list, T::tail(list))); });
}

}  // namespace builtins
}  // namespace pelemay::runtime
