#include "compiler/opt/lanes/look_ahead.hpp"

#include <algorithm>

namespace pelemay::ir {

std::set<Value> stale_values(const Definitions& definitions, const Instruction& outer,
                             const Instruction& inner) {
  std::set<Value> stale;
  const auto is_stale = [&](Value value) { return stale.contains(value); };
  for (size_t before = SIZE_MAX; before != stale.size();) {
    before = stale.size();
    bool is_past = false;
    walk(outer.regions[1], [&](const Instruction& each) {
      is_past |= &each == &inner;
      const bool is_skipped = is_past && each.op != Op::If && !info(each.op).is_pure();
      for (const Value result : each.results) {
        if (is_skipped || std::ranges::any_of(definitions.sources(result), is_stale))
          stale.insert(result);
      }
    });
    for (size_t i = 0; i < outer.parameters.size(); ++i) {
      if (is_stale(outer.next()[i])) stale.insert(outer.parameters[i]);
    }
  }
  return stale;
}

// A stale parameter keeps the value that it has in the real loop.
void LookAhead::emit(const Instruction& outer, const Instruction& inner,
                     const std::set<Value>& stale, int most_iterations,
                     const std::function<Value()>& wants_more, Note note) {
  inner_ = &inner;
  note_ = std::move(note);
  is_sound_ = out_.variable(out_.truth(true));
  Values initial = renamed(outer.parameters);
  initial.push_back(out_.word(most_iterations));
  const auto test = [&](const Values& carried) {
    const Value has_tries = out_.apply(Op::Less, {out_.word(0), carried.back()});
    return Values{out_.both(out_.both(wants_more(), has_tries), out_.get(is_sound_))};
  };
  out_.loop(initial, test, [&](const Values& carried) {
    rename(outer.parameters, carried);
    const Value goes_on = rewrite_body(outer.regions[0])[0];
    out_.set(is_sound_, out_.both(out_.get(is_sound_), goes_on));
    Values next = carried;
    const Values outputs = rewrite_body(outer.regions[1]);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!stale.contains(outer.parameters[i])) next[i] = outputs[i];
    }
    next.back() = out_.apply(Op::Sub, {carried.back(), out_.word(1)});
    return next;
  });
}

void LookAhead::rewrite(const Instruction& instruction) {
  const Op op = instruction.op;
  const auto zeros = [&] {
    Values all;
    for (const Value result : instruction.results)
      all.push_back(out_.constant(source_.type_of(result), 0));
    return all;
  };
  const auto copied = [&] { return copy(instruction), renamed(instruction.results); };
  const bool reads_memory = info(op).effect == Effect::Reads || op == Op::SmallMapSize;
  if (op == Op::If || (info(op).is_pure() && !reads_memory)) return copy(instruction);

  if (&instruction == inner_) {
    note_(renaming(), out_.get(is_sound_));
    is_past_inner_ = true;
  }
  if (is_past_inner_ || op == Op::Spend) return rename(instruction.results, zeros());
  // Memory is safe to read only after the checks that come before it.
  if (reads_memory)
    return rename(instruction.results, out_.branch(out_.get(is_sound_), copied, zeros));
  const Value holds = op == Op::Check ? renamed(instruction.operands[0]) : out_.truth(false);
  out_.set(is_sound_, out_.both(out_.get(is_sound_), holds));
  rename(instruction.results, zeros());
}

}  // namespace pelemay::ir
