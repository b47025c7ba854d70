#include "runtime/builtins/builtins.hpp"

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::nif {
namespace builtins {

Cell poll(Execution& execution) {
  execution.poll();
  return {};
}

Cell keep(Execution& execution, Cell term) { return execution.keep(term); }

Cell allocate(Execution& execution, Cell count) {
  Cell* const header = execution.arena.allocate(as_integer(count) + 1);
  *header = header_cell(as_integer(count));
  return {PELEMAY_INTEGER, std::bit_cast<uint64_t>(header + 1)};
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
  auto* const cells = std::bit_cast<Cell*>(allocate(execution, integer_cell(1)).word);
  *cells = {as_integer(high), middle.word << 32 | low.word};
  return object_cell(cells, PELEMAY_BIG);
}

}  // namespace builtins

namespace {

// An exception must not reach the program's frames. A guard that has failed may pass on a term or
// an object that does not exist.
template <auto RuntimeCall, PelemayRuntimeCall kName, typename... Cells>
Cell guarded(PelemayContext* context, Cells... cells) noexcept {
  auto& execution = *static_cast<Execution*>(context);
  if (((cells.word == 0 && cells.tag >= PELEMAY_TERM) || ...)) execution.bail_out();
  execution.may_suspend = ir::kRuntimeCalls[kName].suspends;
  try {
    const Cell result = RuntimeCall(execution, cells...);
    if constexpr (ir::burns_fuel(kName)) execution.poll_soon_if_due();
    return result;
    // NOLINTNEXTLINE(bugprone-empty-catch): a handler cannot be left by a jump.
  } catch (const std::exception&) {
  }
  execution.bail_out(BailoutReason::OutOfMemory);
}

// Plain words, since a cell that does not fit in the remaining registers is passed in another way.
template <auto RuntimeCall, PelemayRuntimeCall kName>
void* entry_of() {
  using Word = uint64_t;
  constexpr int kOperands = ir::kRuntimeCalls[kName].operands;
  if constexpr (kOperands == 4) {
    return reinterpret_cast<void*>(+[](PelemayContext* context, Cell a, Cell b, int64_t tag,
                                       Word word, int64_t last_tag, Word last) {
      return guarded<RuntimeCall, kName>(context, a, b, Cell{tag, word}, Cell{last_tag, last});
    });
  } else if constexpr (kOperands == 3) {
    return reinterpret_cast<void*>(
        +[](PelemayContext* context, Cell a, Cell b, int64_t tag, Word word) {
          return guarded<RuntimeCall, kName>(context, a, b, Cell{tag, word});
        });
  } else if constexpr (kOperands == 2) {
    return reinterpret_cast<void*>(&guarded<RuntimeCall, kName, Cell, Cell>);
  } else if constexpr (kOperands == 1) {
    return reinterpret_cast<void*>(&guarded<RuntimeCall, kName, Cell>);
  } else {
    return reinterpret_cast<void*>(&guarded<RuntimeCall, kName>);
  }
}

const std::array<void*, PELEMAY_RUNTIME_CALL_COUNT> kEntries = {
#define PELEMAY_RUNTIME_CALL_ENTRY(name, operands, suspends, allocates) \
  entry_of<builtins::name, pelemay_##name>(),
    PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_ENTRY)
#undef PELEMAY_RUNTIME_CALL_ENTRY
};

}  // namespace

void* const* runtime_call_table() { return kEntries.data(); }

}  // namespace pelemay::nif
