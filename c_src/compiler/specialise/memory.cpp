// This file builds the code that keeps the profile, and the runtime calls.
#include "compiler/specialise/memory.hpp"

#include <cstddef>

#include "compiler/ir/runtime_calls.hpp"

namespace pelemay {

using namespace ir;

Memory::Memory(TypedBuilder& out, const Signature& signature)
    : out_(out), profile_(signature.profile) {
  out.stored = [this](const Typed& value) { return stored(value); };
}

void Memory::note(Value paths) {
  const Value notes = context(offsetof(PelemayContext, profile));
  const uint32_t origin = out_.location().origin;
  out_.effect(Op::Store, {notes, out_.apply(Op::Or, {load(notes, origin), paths})}, origin);
}

Lazy<Typed> Memory::on_path(Path which, const Lazy<Typed>& arm) {
  return [=, this] {
    if (profile_.empty()) note(out_.word(1 << static_cast<int>(which)));
    return has_path(which) ? arm() : out_.bail_out(BailoutReason::ProfileMiss);
  };
}

// If the profile has more than a few types, a runtime call reads each element.
Typed Memory::array_path(Value type, const std::function<Typed(std::vector<int>)>& then) {
  constexpr int kFirst = static_cast<int>(Path::Array);
  constexpr int kMostTypes = 3;
  static_assert(kFirst + PELEMAY_ELEMENT_TYPES <= 32);
  if (profile_.empty()) note(out_.apply(Op::Shl, {out_.word(1 << kFirst), type}));
  if (profile_.empty() || std::popcount(profile_.at(out_.location().origin) >> kFirst) > kMostTypes)
    return then({});

  const std::function<Typed(int)> from = [&](int each) {
    if (each == PELEMAY_ELEMENT_TYPES) return out_.bail_out(BailoutReason::ProfileMiss);
    const auto rest = [&] { return from(each + 1); };
    if (!has_path(static_cast<Path>(kFirst + each))) return rest();
    return out_.choose(out_.equals(type, each), [&] { return then({each}); }, rest);
  };
  return from(0);
}

Value Memory::result(size_t index) {
  return context(offsetof(PelemayContext, results) + index * sizeof(int64_t));
}

Typed Memory::wide_integer(Value high, Value low) {
  return out_.integer(out_.make(Op::FromHalves, Type::Int, {high, low}));
}

Memory::Pair Memory::call(PelemayRuntimeCall runtime_call, Values operands, Type first) {
  allocations += kRuntimeCalls[runtime_call].allocates ? 1 : 0;
  return out_.call(runtime_call, std::move(operands), first);
}

}  // namespace pelemay
