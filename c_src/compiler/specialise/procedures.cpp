// This file types the calls between a kernel's functions. A value passes in its shape, as a
// variable holds it, so numbers stay unboxed and tuples stay apart across a call. Each function is
// specialised again whenever an interface that it uses has grown.
#include <algorithm>
#include <utility>

#include "compiler/specialise/program_specialiser.hpp"

namespace pelemay {

using namespace ir;

namespace {

bool invokes(const Function& function, size_t number) {
  return any_of(function.root, [number](const Instruction& each) {
    return each.op == Op::Invoke && each.immediate == static_cast<Wide>(number);
  });
}

}  // namespace

std::vector<Type> ProgramSpecialiser::types_to_pass(const Shape& shape) {
  std::vector<Type> types;
  for (const Type type : out_.types_of(out_.flatten(shape, {})))
    types.insert(types.end(), type == Type::Int && is_wide_ ? 2 : 1,
                 type == Type::Int ? Type::I64 : type);
  return types;
}

// Past a few registers, a tuple is quicker to pass in memory.
Values ProgramSpecialiser::send(Interface& interface, size_t place, const Typed& value) {
  constexpr size_t kMostPassed = 24;
  if (interface.places.size() <= place) interface.places.resize(place + 1);
  Place& target = interface.places[place];
  const Shape before = target.shape;
  target.cover(value);
  if (types_to_pass(target.shape).size() > kMostPassed) target.store_all();
  interface.has_changed |= target.shape != before;

  Values passed;
  for (const Value part : out_.flatten(target.shape, value)) {
    if (out_.type_of(part) != Type::Int) {
      passed.push_back(part);
    } else if (is_wide_) {
      passed.push_back(out_.to_word(out_.with(Op::Shr, part, 64)));
      passed.push_back(out_.make(Op::Wrap, Type::I64, {part}));
    } else {
      passed.push_back(out_.to_word(part));
    }
  }
  return passed;
}

Typed ProgramSpecialiser::receive(const Shape& shape, std::span<const Value> passed) {
  Values parts;
  size_t next = 0;
  for (const Type type : out_.types_of(out_.flatten(shape, {}))) {
    const Value first = passed[next++];
    parts.push_back(type != Type::Int ? first
                    : is_wide_        ? out_.make(Op::FromHalves, type, {first, passed[next++]})
                                      : out_.make(Op::Convert, type, {first}));
  }
  std::span<const Value> all = parts;
  return out_.unflatten(shape, all);
}

Typed ProgramSpecialiser::invoke(Interface& callee, Wide number, const Operands& in) {
  Values operands;
  for (size_t i = 0; i < in.size(); ++i)
    std::ranges::copy(send(callee, i, in[i]), std::back_inserter(operands));
  callee.places.resize(in.size() + 1);
  ++memory_.allocations;
  const Shape& result = callee.places.back().shape;
  return receive(result, out_.append({Op::Invoke, operands, number}, types_to_pass(result)));
}

Typed ProgramSpecialiser::parameter() {
  std::vector<Place>& places = shapes_.own->places;
  const Shape shape = parameters_ < places.size() ? places[parameters_].shape : Shape{};
  ++parameters_;
  Values passed;
  for (const Type type : types_to_pass(shape)) passed.push_back(out_.make(Op::Parameter, type));
  return receive(shape, passed);
}

// Each round goes from the kernel down, so that a procedure has its callers' shapes.
Function specialise_program(const Function& kernel, Specialisation& specialisation) {
  const size_t count = kernel.procedures.size();
  const auto source = [&](size_t i) -> auto& { return i < count ? kernel.procedures[i] : kernel; };
  std::vector<Interface> interfaces(count);
  std::vector<Shapes> shapes(count + 1, {.interfaces = interfaces});
  std::vector<Function> typed(count + 1);
  std::vector<std::vector<size_t>> callers(count);
  std::set<size_t> due = {count};
  for (size_t callee = 0; callee < count; ++callee) {
    shapes[callee].own = &interfaces[callee];
    due.insert(callee);
    for (size_t caller = callee + 1; caller <= count; ++caller) {
      if (invokes(source(caller), callee)) callers[callee].push_back(caller);
    }
  }

  for (size_t next = count; !due.empty(); next = (next + count) % (count + 1)) {
    if (due.erase(next) == 0) continue;
    typed[next] = until_shapes_hold(source(next), shapes[next], [&] {
      return ProgramSpecialiser(source(next), specialisation, shapes[next]).attempt();
    });
    for (size_t i = 0; i < count; ++i) {
      if (!std::exchange(interfaces[i].has_changed, false)) continue;
      due.insert(i);
      due.insert(callers[i].begin(), callers[i].end());
    }
  }
  Function result = std::move(typed.back());
  typed.pop_back();
  result.procedures = std::move(typed);
  return result;
}

}  // namespace pelemay
