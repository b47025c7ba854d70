#include "runtime/parallel/task_input.hpp"

#include "runtime/builtins/term_cost.hpp"

namespace pelemay::runtime {
namespace {

constexpr int64_t kCostliest = 500'000;
constexpr int kMostLevels = 100;

}  // namespace

Term TaskInput::pack(Execution& caller, Cell value) { return copy(caller, value, 0); }

Term TaskInput::pack_elements(Execution& caller, Cell& list, int64_t& count) {
  constexpr int64_t kEnough = 50'000;

  for (Uncons cell{};
       std::ssize(made_) < count && cost_ < kEnough && (cell = uncons(caller, list)).is_cell;
       list = cell.rest) {
    const Term element = copy(caller, cell.first, 0);
    made_.push_back(element);
  }
  count = std::ssize(made_);
  return enif_make_list_from_array(env, made_.data(), made_.size());
}

// The caller counts the time too, so that it yields between one task input and the next.
void TaskInput::add_cost(Execution& caller, int64_t nanoseconds) {
  cost_ += nanoseconds;
  caller.count({nanoseconds, nanoseconds});
}

// Numbers, lists and tuples are copied here in one pass, which is several times as fast as the VM.
Term TaskInput::copy(Execution& caller, Cell value, int depth) {
  add_cost(caller, costs::kPackedPart);
  if (cost_ > kCostliest || depth > kMostLevels) caller.bail_out(BailoutReason::NotParallel);
  value = caller.loosen(value);
  if (value.tag == PELEMAY_TERM && caller.is_immediate(value.word)) return value.word;
  value = unbox(caller, value);
  if (value.tag == PELEMAY_INTEGER) return enif_make_int64(env, as_integer(value));
  if (value.tag == PELEMAY_FLOAT) return enif_make_double(env, as_float(value));

  const size_t start = made_.size();
  const auto add = [&](Cell part) {
    const Term made = copy(caller, part, depth + 1);
    made_.push_back(made);
  };
  const auto take = [&](auto make) {
    const Term whole = make(env, made_.data() + start, made_.size() - start);
    made_.resize(start);
    return whole;
  };
  if (caller.facts.inline_terms && value.tag == PELEMAY_TERM && InlineTerms::is_tuple(value.word)) {
    for (const Term field : InlineTerms::fields(value.word)) add(term_cell(field));
    return take(enif_make_tuple_from_array);
  }
  if (Uncons cell = uncons(caller, value); cell.is_cell) {
    for (; cell.is_cell; cell = uncons(caller, value = cell.rest)) add(cell.first);
    if (!is_empty_list(caller, value)) caller.bail_out(BailoutReason::NotParallel);
    return take(enif_make_list_from_array);
  }
  if (const auto size = size_of_tuple(caller, value)) {
    for (int64_t i = 0; i < *size; ++i) add(builtins::field(caller, value, integer_cell(i)));
    return take(enif_make_tuple_from_array);
  }

  const Term term = small_term(caller, value);
  const auto cost = cost_of(caller, term, Use::Copying, kCostliest - cost_);
  if (!cost) caller.bail_out(BailoutReason::NotParallel);
  add_cost(caller, *cost);
  return enif_make_copy(env, term);
}

std::optional<Cell> TaskInput::next_in_order(Execution& caller, Term copy) {
  if (in_order_.empty() && source_) {
    Cell original = *source_->first;
    Term copies = source_->second;
    for (Term head = 0; PortableTerms::uncons(env, copies, head, copies);) {
      const Uncons cell = uncons(caller, original);
      in_order_.emplace_back(head, caller.keep(cell.first));
      original = cell.rest;
    }
  }
  for (; last_found_ < in_order_.size(); ++last_found_) {
    if (in_order_[last_found_].first == copy) return in_order_[last_found_].second;
  }
  return std::nullopt;
}

std::optional<Cell> TaskInput::original_of(Execution& caller, Term copy, bool deep) {
  if (const auto original = next_in_order(caller, copy)) return original;
  const int levels = deep ? kMostLevels : 1;
  if (source_ && levels > levels_indexed_) {
    index_parts(caller, *source_->first, source_->second, levels_indexed_ = levels);
  }
  const auto found = originals_.find(copy);
  return found == originals_.end() ? std::nullopt : std::optional(found->second);
}

void TaskInput::index_parts(Execution& caller, Cell original, Term copy, int levels) {
  constexpr size_t kMostIndexed = size_t{8} << 10;
  const auto has_room = [this] { return originals_.size() < kMostIndexed; };
  const auto index = [&](Cell source, Term part) {
    caller.count(costs::kMovedEntry);
    if (caller.is_immediate(part) || unbox(caller, source).tag <= PELEMAY_FLOAT) return true;
    if (!originals_.contains(part)) originals_[part] = caller.keep(source);
    if (levels > 1) index_parts(caller, source, part, levels - 1);
    return has_room();
  };

  original = caller.loosen(original);
  for (Term head = 0; has_room() && PortableTerms::uncons(env, copy, head, copy);) {
    const Uncons cell = uncons(caller, original);
    index(cell.first, head);
    original = cell.rest;
  }
  const std::span<const Term> fields = elements_of(env, copy);
  for (int i = 0; i < std::ssize(fields) && has_room(); ++i)
    index(builtins::field(caller, original, integer_cell(i)), fields[i]);
  if (enif_is_map(env, copy) != 0 && original.tag == PELEMAY_TERM) {
    all_entries(env, copy, [&](Term key, Term value) {
      Term source = 0;
      return enif_get_map_value(caller.env, original.word, key, &source) != 0 &&
             index(term_cell(source), value);
    });
  }
}

}  // namespace pelemay::runtime
