// Destructive update lets `put_elem` overwrite a tuple that the call has made and nothing else
// refers to. Each value that may be such a tuple gets a stamp beside it: the count of collections
// when it was copied, or -1 once it may be shared. An update consumes its tuple if that is dead
// afterwards. An older tuple may be in the old generation, so it takes only an immediate.
//
//     %3 = RuntimeCall[with_field] %t %i %x        %3 %4 = If (%stamp allows %x) {
//                                            =>      Store (%t + %i) %x; output %t %stamp
//                                                  } { output (with_field %t %i %x) collections }
#include <algorithm>
#include <cstddef>
#include <map>
#include <ranges>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"
#include "erts/term_layout.h"

namespace pelemay {
namespace {

using namespace ir;
using Set = std::set<Value>;

bool is_update(const Instruction& each) { return each.calls(pelemay_with_field); }

// `sink` moves each update down to its first use, past the reads of the old tuple that a swap
// makes.
void sink(Region& region) {
  for (auto each = region.body.end(); each != region.body.begin();) {
    for (Region& inner : (--each)->regions) sink(inner);
    if (!is_update(*each)) continue;
    const auto uses = [result = each->result()](const Instruction& later) {
      return free_values(later).contains(result) || std::ranges::count(later.operands, result) > 0;
    };
    std::rotate(each, each + 1, std::find_if(each + 1, region.body.end(), uses));
  }
}

// Ownership finds the values that may be an update's result, and which of those are live after each
// instruction and each region.
class Ownership {
 public:
  explicit Ownership(const Function& function) {
    for (size_t before = SIZE_MAX; before != tracked.size();) {
      before = tracked.size();
      walk(function.root, [this](const Instruction& each) { track(each); });
    }
    Set live;
    scan(function.root, live);
  }

  Set tracked;
  std::map<const void*, Set> live_after;

 private:
  void track(const Instruction& each) {
    if (is_update(each)) tracked.insert(each.result());
    if (each.op != Op::If && each.op != Op::Loop) return;
    for (size_t i = 0; i < each.results.size(); ++i) {
      const Value other = each.op == Op::If ? each.regions[0].outputs[i] : each.operands[i];
      if (!tracked.contains(other) && !tracked.contains(each.next()[i])) continue;
      tracked.insert(each.results[i]);
      if (each.op == Op::Loop) tracked.insert(each.parameters[i]);
    }
  }

  template <typename Range>
  void use(const Range& values, Set& live) const {
    for (const Value value : values) {
      if (tracked.contains(value)) live.insert(value);
    }
  }

  void scan(const Region& region, Set& live) {
    live_after[&region] = live;
    use(region.outputs, live);
    for (const Instruction& each : region.body | std::views::reverse) {
      for (const Value result : each.results) live.erase(result);
      // A region that may run again needs what it captures throughout.
      if (!each.regions.empty() && each.op != Op::If) use(free_values(each), live);
      if (is_update(each) || each.op == Op::Loop) live_after[&each] = live;
      const Set after = live;
      for (const Region& inner : each.regions) {
        Set inside = after;
        if (&inner != &each.regions.back()) use(each.parameters, inside);
        scan(inner, inside);
        live.merge(inside);
      }
      for (const Value parameter : each.parameters) live.erase(parameter);
      use(each.operands, live);
    }
  }
};

class Updating : public Rewriter {
 public:
  explicit Updating(const Function& function) : Rewriter(function), ownership_(function) {}

 private:
  using Stamps = std::map<Value, Value>;  // by old value; one that is absent is -1

  void rewrite(const Instruction& instruction) override {
    if (is_update(instruction)) return update(instruction);
    if (instruction.op == Op::If) return branch(instruction);
    if (instruction.op == Op::Loop) return loop(instruction);
    const bool only_reads = instruction.op == Op::BitsOfRef || instruction.op == Op::SmallMapSize;
    if (!only_reads) share(instruction.operands);
    if (instruction.regions.empty()) return copy(instruction);
    share(free_values(instruction));
    const Stamps before = stamps_;
    copy(instruction);
    stamps_ = before;
  }

  template <typename Range>
  void share(const Range& values) {
    for (const Value value : values) stamps_.erase(value);
  }

  Value stamp_of(Value old) { return stamps_.contains(old) ? stamps_.at(old) : out_.word(-1); }

  // `pass` gives the stamps that go with `values` to the tracked ones of `targets`. A value that
  // lives on, or goes twice, is shared from now on.
  Values pass(std::span<const Value> values, const Values& targets, const void* place) {
    Values stamps;
    for (size_t i = 0; i < targets.size(); ++i) {
      const bool moves = !ownership_.live_after.at(place).contains(values[i]) &&
                         std::ranges::count(values, values[i]) == 1;
      if (ownership_.tracked.contains(targets[i]))
        stamps.push_back(moves ? stamp_of(values[i]) : out_.word(-1));
    }
    share(values);
    return stamps;
  }

  // `receive` takes the new values of `targets`, and then their stamps. It returns the rest.
  std::span<const Value> receive(const Values& targets, const Values& all) {
    rename(targets, all);
    std::span<const Value> rest = std::span(all).subspan(targets.size());
    for (const Value target : targets) {
      if (!ownership_.tracked.contains(target)) continue;
      stamps_[target] = rest[0];
      rest = rest.subspan(1);
    }
    return rest;
  }

  static Values joined(Values first, const Values& more) {
    first.insert(first.end(), more.begin(), more.end());
    return first;
  }

  void branch(const Instruction& choice) {
    const Stamps before = stamps_;
    const auto arm = [&](const Region& side) {
      return [&] {
        stamps_ = before;
        Values outputs = rewrite_body(side);
        outputs = joined(outputs, pass(side.outputs, choice.results, &side));
        for (const auto& [old, stamp] : before) outputs.push_back(stamp_of(old));
        return outputs;
      };
    };
    const Values all =
        out_.branch(renamed(choice.operands[0]), arm(choice.regions[0]), arm(choice.regions[1]));
    stamps_.clear();
    const Value* next = receive(choice.results, all).data();
    for (const auto& [old, stamp] : before) stamps_[old] = *next++;
  }

  // A value from outside the loop stays unshared only if no part of the loop shares it, and a
  // parameter only if the test does not.
  void loop(const Instruction& owner) {
    const Values initial =
        joined(renamed(owner.operands), pass(owner.operands, owner.parameters, &owner));
    Stamps outside = stamps_;
    Set shared_in_test;
    const auto region = [&](const Region& code, const Values& carried) {
      stamps_ = outside;
      receive(owner.parameters, carried);
      share(shared_in_test);
      const Stamps before = stamps_;
      Values outputs = rewrite_body(code);
      const bool is_body = &code == &owner.regions.back();
      if (is_body) outputs = joined(outputs, pass(code.outputs, owner.parameters, &code));
      for (const auto& [old, stamp] : before) {
        if (stamp_of(old) == stamp) continue;
        outside.erase(old);
        if (!is_body) shared_in_test.insert(old);
      }
      return outputs;
    };
    const Values last = out_.loop(
        initial, [&](const Values& carried) { return region(owner.regions[0], carried); },
        [&](const Values& carried) { return region(owner.regions[1], carried); });
    stamps_ = outside;
    receive(owner.results, last);
    for (size_t i = 0; i < owner.results.size(); ++i) {
      if (shared_in_test.contains(owner.parameters[i])) stamps_.erase(owner.results[i]);
    }
  }

  void update(const Instruction& call) {
    const Value old = call.operands[0];
    share(Values{call.operands[2]});
    const Value stamp =
        ownership_.live_after.at(&call).contains(old) ? out_.word(-1) : stamp_of(old);
    const Values in = renamed(call.operands);
    const auto with = [this](Op op, Value a, Wide b) { return out_.apply(op, {a, out_.word(b)}); };
    const auto bits = [this](Value ref) { return out_.make(Op::BitsOfRef, Type::I64, {ref}); };

    const Value now = out_.make(Op::Context, Type::I64, {}, offsetof(PelemayContext, collections));
    const Value is_immediate =
        with(Op::Equal, with(Op::And, bits(in[2]), PELEMAY_PRIMARY_MASK), PELEMAY_IMMEDIATE_TAG);
    const Value may = out_.both(out_.negated(with(Op::Less, stamp, 0)),
                                out_.either(is_immediate, out_.apply(Op::Equal, {stamp, now})));
    const auto overwritten = [&] {
      const Value header = with(Op::Add, bits(in[0]), -PELEMAY_BOXED_TAG);
      out_.effect(Op::Store, {out_.apply(Op::Add, {header, with(Op::Shl, in[1], 3)}), in[2]}, 1);
      return Values{in[0], stamp};
    };
    const auto copied = [&] {
      return Values{out_.call(pelemay_with_field, in, Type::Ref).first, now};
    };
    receive({call.result()}, out_.branch(may, overwritten, copied));
  }

  Ownership ownership_;
  Stamps stamps_;
};

}  // namespace

Function update_in_place(const Function& function) {
  if (!any_of(function.root, is_update)) return function;
  Function sunk = function;
  sink(sunk.root);
  return Updating(sunk).run();
}

}  // namespace pelemay
