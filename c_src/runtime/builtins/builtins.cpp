#include "runtime/builtins/builtins.hpp"

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::nif {
namespace builtins {

Cell poll(Machine& machine) {
  machine.poll();
  return {};
}

Cell keep(Machine& machine, Cell term) { return machine.keep(term); }

Cell allocate(Machine& machine, Cell count) {
  Cell* const header = machine.arena.allocate(as_integer(count) + 1);
  *header = header_cell(as_integer(count));
  return {PELEMAY_INTEGER, std::bit_cast<uint64_t>(header + 1)};
}

constexpr int kHandleBits = 40;

Cell mark(Machine& machine) {
  return {std::bit_cast<int64_t>(machine.arena.mark()),
          machine.handles.mark() | machine.buffers.mark() << kHandleBits};
}

Cell release(Machine& machine, Cell top, Cell counts) {
  machine.arena.release(std::bit_cast<Cell*>(top.word));
  machine.handles.release(machine.env, counts.word % (uint64_t{1} << kHandleBits));
  machine.buffers.release(counts.word >> kHandleBits);
  return {};
}

Cell grow_frames(Machine& machine, Cell top) {
  const char* const moved = machine.recursion.grow(std::bit_cast<const char*>(top.word));
  return {std::bit_cast<int64_t>(moved), std::bit_cast<uint64_t>(machine.frames_end)};
}

Cell spill_terms(Machine& machine) {
  machine.recursion.spill(machine.env);
  return {};
}

Cell refill_terms(Machine& machine, Cell count) {
  machine.recursion.refill(machine.env, count.word);
  return {};
}

Cell big(Machine& machine, Cell high, Cell middle, Cell low) {
  auto* const cells = std::bit_cast<Cell*>(allocate(machine, integer_cell(1)).word);
  *cells = {as_integer(high), middle.word << 32 | low.word};
  return object_cell(cells, PELEMAY_BIG);
}

}  // namespace builtins

namespace {

// An exception must not reach the program's frames. A guard that has failed may pass on a term or
// an object that does not exist.
template <auto RuntimeCall, PelemayRuntimeCall kName, typename... Cells>
Cell guarded(PelemayContext* context, Cells... cells) noexcept {
  auto& machine = *static_cast<Machine*>(context);
  if (((cells.word == 0 && cells.tag >= PELEMAY_TERM) || ...)) machine.bail_out();
  machine.may_pause = ir::kRuntimeCalls[kName].pauses;
  try {
    const Cell result = RuntimeCall(machine, cells...);
    if constexpr (ir::burns_fuel(kName)) machine.poll_soon_if_due();
    return result;
    // NOLINTNEXTLINE(bugprone-empty-catch): a handler cannot be left by a jump.
  } catch (const std::exception&) {
  }
  machine.bail_out(BailoutReason::OutOfMemory);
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
#define PELEMAY_RUNTIME_CALL_ENTRY(name, operands, pauses, allocates) \
  entry_of<builtins::name, pelemay_##name>(),
    PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_ENTRY)
#undef PELEMAY_RUNTIME_CALL_ENTRY
};

}  // namespace

void* const* runtime_call_table() { return kEntries.data(); }

}  // namespace pelemay::nif
