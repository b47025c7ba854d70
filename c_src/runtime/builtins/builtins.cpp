#include "runtime/builtins/builtins.hpp"

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::runtime {
namespace builtins {

Cell poll(Execution& execution) {
  execution.poll();
  return {};
}

Cell keep(Execution& execution, Cell term) { return execution.keep(term); }

Cell allocate(Execution& execution, Cell count) {
  return integer_cell(std::bit_cast<int64_t>(new_object(execution, as_integer(count))));
}

constexpr int kHandleBits = 40;

Cell mark(Execution& execution) {
  return {std::bit_cast<int64_t>(execution.arena.mark()),
          execution.handles.mark() | execution.buffers.mark() << kHandleBits};
}

Cell release(Execution& execution, Cell top, Cell counts) {
  execution.arena.release(std::bit_cast<Cell*>(top.word));
  execution.handles.release(execution.env, counts.word % (uint64_t{1} << kHandleBits));
  execution.buffers.release(counts.word >> kHandleBits);
  return {};
}

Cell grow_frames(Execution& execution, Cell top) {
  const char* const moved = execution.recursion.grow(std::bit_cast<const char*>(top.word));
  return {std::bit_cast<int64_t>(moved), std::bit_cast<uint64_t>(execution.frames_end)};
}

Cell spill_terms(Execution& execution) {
  execution.recursion.spill(execution.env);
  return {};
}

Cell refill_terms(Execution& execution, Cell count) {
  execution.recursion.refill(execution.env, count.word);
  return {};
}

Cell big(Execution& execution, Cell high, Cell middle, Cell low) {
  auto* const cells = new_object(execution, 1);
  *cells = {as_integer(high), middle.word << 32 | low.word};
  return object_cell(cells, PELEMAY_BIG);
}

}  // namespace builtins

namespace {

template <size_t>
using Word = uint64_t;

// Generated code passes each operand as two plain words, since a cell that does not fit in the
// remaining registers would be passed in another way. No exception may reach the program's frames.
template <auto Builtin, PelemayRuntimeCall kName, size_t... kWords>
Cell guarded(PelemayContext* context, Word<kWords>... words) noexcept {
  auto& execution = *static_cast<Execution*>(context);
  const auto call = [&, all = std::array<uint64_t, sizeof...(words)>{words...}]<size_t... kCells>(
                        std::index_sequence<kCells...>) {
    return Builtin(execution, Cell{static_cast<int64_t>(all[2 * kCells]), all[2 * kCells + 1]}...);
  };
  execution.may_suspend = ir::kRuntimeCalls[kName].suspends;
  try {
    const Cell result = call(std::make_index_sequence<sizeof...(words) / 2>());
    if constexpr (ir::spends_fuel(kName)) execution.poll_soon_if_due();
    return result;
    // NOLINTNEXTLINE(bugprone-empty-catch): a handler cannot be left by a jump.
  } catch (const std::exception&) {
  }
  execution.bail_out(BailoutReason::OutOfMemory);
}

template <auto Builtin, PelemayRuntimeCall kName, size_t... kWords>
void* entry_of(std::index_sequence<kWords...>) {
  Cell (*const entry)(PelemayContext*, Word<kWords>...) = guarded<Builtin, kName, kWords...>;
  return reinterpret_cast<void*>(entry);
}

const std::array<void*, PELEMAY_RUNTIME_CALL_COUNT> kEntries = {
#define PELEMAY_RUNTIME_CALL_ENTRY(name, operands, suspends, allocates) \
  entry_of<builtins::name, pelemay_##name>(std::make_index_sequence<size_t{2} * (operands)>()),
    PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_ENTRY)
#undef PELEMAY_RUNTIME_CALL_ENTRY
};

}  // namespace

void* const* runtime_call_table() { return kEntries.data(); }

}  // namespace pelemay::runtime
