#include "runtime/builtins/builtins.hpp"

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay::runtime {
namespace builtins {

Pair poll(Execution& execution) {
  execution.poll();
  return {};
}

Pair finish(Execution& execution, Term result) { return execution.result = result; }

Pair grow_heap(Execution& execution, Word words) {
  execution.heap.grow(static_cast<int64_t>(words));
  return {};
}

Pair bail_out(Execution& execution, Word status) {
  const Bailout bailout = Bailout::of_status(static_cast<int32_t>(status));
  execution.origin = bailout.origin;
  execution.bail_out(bailout.reason);
}

Pair grow_frames(Execution& execution) {
  execution.recursion.grow();
  return {};
}

Pair spill_terms(Execution& execution) {
  execution.recursion.spill(execution.env);
  execution.heap.pin();
  return {};
}

Pair refill_terms(Execution& execution, Word count) {
  execution.recursion.refill(execution.env, count);
  return {};
}

}  // namespace builtins

namespace {

template <size_t>
using Operand = Word;

// No exception may reach the program's frames.
template <auto Builtin, PelemayRuntimeCall kName, size_t... kWords>
PelemayPair guarded(PelemayContext* context, Operand<kWords>... words) noexcept {
  auto& execution = *static_cast<Execution*>(context);
  execution.may_suspend = ir::kRuntimeCalls[kName].suspends;
  execution.heap.take_from_program();
  try {
    const Pair result = Builtin(execution, words...);
    execution.heap.give_to_program();
    if (kName != pelemay_poll) execution.poll_soon_if_due();
    return {result.first, result.second};
    // NOLINTNEXTLINE(bugprone-empty-catch): a handler cannot be left by a jump.
  } catch (const std::exception&) {
  }
  execution.bail_out(BailoutReason::OutOfMemory);
}

template <auto Builtin, PelemayRuntimeCall kName, size_t... kWords>
void* entry_of(std::index_sequence<kWords...>) {
  PelemayPair (*const entry)(PelemayContext*, Operand<kWords>...) =
      guarded<Builtin, kName, kWords...>;
  return reinterpret_cast<void*>(entry);
}

const std::array<void*, PELEMAY_RUNTIME_CALL_COUNT> kEntries = {
#define PELEMAY_RUNTIME_CALL_ENTRY(name, operands, suspends, allocates) \
  entry_of<builtins::name, pelemay_##name>(std::make_index_sequence<(operands)>()),
    PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_ENTRY)
#undef PELEMAY_RUNTIME_CALL_ENTRY
};

}  // namespace

void* const* runtime_call_table() { return kEntries.data(); }

}  // namespace pelemay::runtime
