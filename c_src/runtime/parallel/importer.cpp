// The importer copies the result of a task onto its caller's heap, as a garbage collector would. It
// leaves the address of each copy in the task's own term, so that what was shared stays so. For a
// part of the task's input, it finds the caller's original.
#include "runtime/builtins/term_cost.hpp"
#include "runtime/parallel/parallel_state.hpp"

namespace pelemay::runtime {
namespace {

using T = InlineTerms;

// Originals finds the caller's term for a copy, by walking the two side by side.
class Originals {
 public:
  Originals(Execution& caller, Term original, Term copy)
      : caller_(caller), original_(original), copy_(copy), next_{original, copy} {}

  // Results mostly name a list's elements in their order, which needs no hashing.
  Term next_in_order(Term copy) {
    auto [originals, copies] = next_;
    for (; T::is_cell(copies); originals = T::tail(originals), copies = T::tail(copies)) {
      if (T::head(copies) == copy) return next_ = {originals, copies}, T::head(originals);
    }
    next_.second = kNil;
    return 0;
  }

  Term find(Term copy, int levels) {
    if (levels > levels_indexed_) index_parts(original_, copy_, levels_indexed_ = levels);
    const auto found = caller_.parallel->originals.find(copy);
    return found == caller_.parallel->originals.end() ? 0 : found->second;
  }

 private:
  void index_parts(Term original, Term copy, int levels) {
    constexpr size_t kMostIndexed = size_t{16} << 10;
    auto& originals = caller_.parallel->originals;
    const auto index = [&](Term source, Term part) {
      if (T::is_immediate(part) || T::is_float(part)) return true;
      caller_.count(costs::kMovedEntry);
      originals.emplace(part, source);
      if (levels > 1) index_parts(source, part, levels - 1);
      return originals.size() < kMostIndexed;
    };
    for (; T::is_cell(copy); original = T::tail(original), copy = T::tail(copy)) {
      if (!index(T::head(original), T::head(copy))) return;
    }
    if (T::is_immediate(copy)) return;
    const Box box = box_of(copy, caller_.small_map_header);
    for (int64_t i = box.first_term; i < box.words; ++i) {
      if (!index(T::words(original)[i], T::words(copy)[i])) return;
    }
    if (box.words > 0 || enif_is_map(caller_.env, copy) == 0) return;
    all_entries(caller_.env, copy, [&](Term key, Term value) {
      Term source = 0;
      return enif_get_map_value(caller_.env, original, key, &source) != 0 && index(source, value);
    });
  }

  Execution& caller_;
  Term original_;
  Term copy_;
  std::pair<Term, Term> next_;
  int levels_indexed_ = 0;
};

class Importer {
 public:
  Importer(Execution& caller, ProgramTask& task, Term captures)
      : caller_(caller),
        task_(task),
        captures_(caller, caller.lasting.captures, captures),
        elements_(caller, caller.lasting.unimported, T::is_cell(task.part) ? task.part : kNil) {
    caller.parallel->originals.clear();
  }

  Term import_term(Term term, int depth) {
    if (T::is_immediate(term) || T::header_of(term) == tuple_header(0)) return term;
    if (T::is_float(term)) return new_float(room_for(kWordsOfAFloat), T::words(term)[1]);
    if (depth > kDeepestValue) give_up();
    if (T::is_cell(term)) return import_list(term, depth);
    if (task_.is_input(term)) return original_of(term);

    Term& header = *const_cast<Term*>(T::words(term));
    if ((header & PELEMAY_PRIMARY_MASK) != 0) return header;
    const Box box = box_of(term, caller_.small_map_header);
    if (box.words == 0) return by_the_vm(term);
    Term* const words = new_copy(room_for(box.words), term, box.words);
    std::fill(words + box.first_term, words + box.words, kNil);
    for (int64_t i = box.first_term; i < box.words; ++i)
      words[i] = import_term(T::words(term)[i], depth + 1);
    return header = boxed_at(words);
  }

 private:
  // A cell that has been copied has no head, and its tail is the copy.
  Term import_list(Term list, int depth) {
    Term first = kNil;
    Term* link = &first;
    while (T::is_cell(list) && T::head(list) != 0 && !task_.is_input(list)) {
      Term* const cell = allocate(room_for(kWordsOfACell), kWordsOfACell);
      std::fill_n(cell, kWordsOfACell, kNil);
      *std::exchange(link, cell + 1) = list_at(cell);
      auto* const old = const_cast<Term*>(T::words(list));
      cell[0] = import_term(old[0], depth + 1);
      old[0] = 0;
      list = std::exchange(old[1], list_at(cell));
    }
    *link = !T::is_cell(list)    ? import_term(list, depth + 1)
            : T::head(list) == 0 ? T::tail(list)
                                 : original_of(list);
    return first;
  }

  Term original_of(Term copy) {
    constexpr int kAllLevels = 100;
    if (const Term original = elements_.next_in_order(copy)) return original;
    for (const int levels : {1, kAllLevels}) {
      if (const Term original = captures_.find(copy, levels)) return original;
      if (const Term original = elements_.find(copy, levels)) return original;
    }
    if (T::is_bignum(copy)) return by_the_vm(copy);
    give_up();
  }

  // The parts of a large map may have been copied already, and so spoilt.
  Term by_the_vm(Term term) {
    const bool is_leaf = caller_.facts.sub_binaries.extent_of(term) ||
                         (enif_is_map(caller_.env, term) == 0 &&
                          cost_of(caller_, term, Use::Copying, costs::kUpcall));
    if (!is_leaf) give_up();
    caller_.heap.pin();
    constexpr int64_t kAsLongAsWords = 32;
    return enif_make_copy(room_for(kAsLongAsWords), term);
  }

  // The importer cannot suspend, since the terms that it has made are not finished.
  ErlNifEnv* room_for(int64_t words) {
    constexpr int64_t kMostWords = 512 << 10;
    constexpr int64_t kFragment = 2048;
    words_ += words;
    if (words_ > kMostWords) give_up();
    caller_.count({words});
    if (caller_.heap.room() < words) caller_.heap.grow(std::max(words, kFragment));
    return caller_.env;
  }

  [[noreturn]] void give_up() { caller_.bail_out(BailoutReason::NotParallel); }

  Execution& caller_;
  ProgramTask& task_;
  Originals captures_;
  Originals elements_;
  int64_t words_ = 0;
};

}  // namespace

Term import_result(Execution& caller, ProgramTask& task, Term captures) {
  return Importer(caller, task, captures).import_term(task.execution->result, 0);
}

}  // namespace pelemay::runtime
