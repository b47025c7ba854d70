// The importer copies the result of a task into its caller's memory.
#include "runtime/builtins/bits.hpp"
#include "runtime/parallel/program_task.hpp"

namespace pelemay::runtime {
namespace {

// The importer returns kept cells. The header of an object that it has copied holds the copy.
class Importer {
 public:
  Importer(Execution& caller, ProgramTask& task, TaskInput& captures)
      : caller_(caller), task_(*task.execution), elements_(task.task_input), captures_(captures) {}

  Cell import_value(Cell value) {
    if (value.tag <= PELEMAY_FLOAT) return value;
    if (value.tag != PELEMAY_OBJECT) return import_term(task_.loosen(value));
    if (is_object(value, PELEMAY_EMPTY)) return value;
    if (is_object(value, PELEMAY_TABLE)) caller_.bail_out(BailoutReason::NotParallel);
    if (const auto copy = copy_of(value)) return *copy;
    if (++depth_ > kDeepestValue) caller_.bail_out(BailoutReason::NotParallel);

    Cell copy;
    if (is_object(value, PELEMAY_LIST)) {
      copy = import_list(value);
    } else {
      copy = is_object(value, PELEMAY_BITS) ? import_bits(bits_of(value)) : import_fields(value);
      cells_of(value)[-1].word = copy.word;
    }
    --depth_;
    return copy;
  }

 private:
  static bool has_header(const Cell* first) { return (first[-1].tag & PELEMAY_HEADER) != 0; }

  static std::optional<Cell> copy_of(Cell object) {
    const Cell* const first = cells_of(object);
    if (!has_header(first) || first[-1].word == 0) return std::nullopt;
    return Cell{PELEMAY_OBJECT, first[-1].word};
  }

  Cell import_term(Cell term) {
    if (task_.is_immediate(term.word)) return term;
    if (const Cell number = unbox(task_, term); number.tag <= PELEMAY_FLOAT) return number;
    for (const bool deep : {false, true}) {
      if (const auto original = elements_.original_of(caller_, term.word, deep)) return *original;
      const uint64_t before = caller_.handles.mark();
      const auto original = captures_.original_of(caller_, term.word, deep);
      if (caller_.handles.mark() != before) caller_.handles.hold_all();
      if (original) return *original;
    }
    caller_.bail_out(BailoutReason::NotParallel);
  }

  void import_cells(const Cell* from, std::span<Cell> to) {
    constexpr size_t kBetweenPolls = 256;
    for (size_t start = 0; start < to.size(); start += kBetweenPolls) {
      const size_t end = std::min(to.size(), start + kBetweenPolls);
      for (size_t i = start; i < end; ++i)
        to[i] = from[i].tag <= PELEMAY_FLOAT ? from[i] : import_value(from[i]);
      caller_.work(costs::kImportedRun + costs::kWrittenCell * static_cast<int64_t>(end - start));
    }
  }

  Cell import_fields(Cell object) {
    const int64_t count = count_of(object);
    auto* const cells = new_object(caller_, count);
    if (is_object(object, PELEMAY_BIG)) {
      *cells = *cells_of(object);
    } else {
      import_cells(cells_of(object), {cells, static_cast<size_t>(count)});
    }
    // A record is only ever on top of a term.
    if (is_object(object, PELEMAY_RECORD) && cells->tag == PELEMAY_OBJECT)
      return builtins::flatten_record(caller_, object_cell(cells, PELEMAY_RECORD));
    return object_cell(cells, static_cast<PelemayObjectTag>(object.word & PELEMAY_OBJECT_TAG_MASK));
  }

  Cell import_list(Cell list) {
    Cell whole{};
    for (Cell* link = &whole;;) {
      Cell* const first = cells_of(list);
      const int64_t count = skip_run(list);
      const std::span<Cell> run = new_run(caller_, count);
      *link = link_to(list_of(run));
      if (has_header(first)) {
        first[-1].word = list_of(run).word;
      } else {
        run.data()[-1] = sequel_cell(count);
      }
      import_cells(first, run);

      link = run.data() + count;

      if (is_object(list, PELEMAY_LIST) && !copy_of(list)) continue;
      *link = link_to(import_value(list));
      return target_of(whole);
    }
  }

  // The VM too copies a small part of a binary.
  Cell import_bits(const PelemayBits& bits) {
    const auto& store = *static_cast<const Store*>(bits.store);
    const int64_t size = bits.to - bits.from;
    if (store.term && size > 8 * kLargestHeapBinary) caller_.bail_out(BailoutReason::NotParallel);
    const Cell copy = builtins::new_bits(caller_, integer_cell(size));
    builtins::copy_bits(caller_, integer_cell(bits_of(copy).from), integer_cell(bits.from),
                        integer_cell(bits.to));
    return copy;
  }

  Execution& caller_;
  Execution& task_;
  TaskInput& elements_;
  TaskInput& captures_;
  int depth_ = 0;
};

}  // namespace

Cell import_result(Execution& caller, ProgramTask& task, TaskInput& captures) {
  return Importer(caller, task, captures).import_value(task.execution->result_in_memory);
}

}  // namespace pelemay::runtime
