// SSA construction (mem2reg) replaces mutable variables with values. Control flow is structured, so
// it needs no dominators: an If outputs the variables that its sides leave different, and a loop
// carries those that it sets. Only a Recursion's arguments and results stay in variables, because
// carrying them past every Recur would double its code. One that nothing recurs to is dissolved.
//
//     %0 = Variable 0:int                  %0 = Loop 0:int as %1 {
//     Loop { ... } {                         ...
//       %1 = Get %0                        } {
//       %2 = Add %1 1:int         =>         %2 = Add %1 1:int
//       Set %0 %2                            output %2
//     }                                    }
#include <algorithm>
#include <map>
#include <set>

#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Slots = std::set<size_t>;  // places in the state

class Promotion : public Rewriter {
 public:
  explicit Promotion(const Function& function) : Rewriter(function) {
    walk(function.root, [this](const Instruction& each) {
      if (each.op == Op::Get) read_.insert(each.operands[0]);
      if (each.op != Op::Recursion || !recurs(each.regions[0], 0)) return;
      const std::set<Value> outer = free_values(each);
      walk(each.regions[0], [&](const Instruction& inner) {
        if (inner.op == Op::Set && outer.contains(inner.operands[0]))
          kept_.insert(inner.operands[0]);
      });
    });
  }

 private:
  void rewrite(const Instruction& instruction) override {
    const Values& old = instruction.operands;
    switch (instruction.op) {
      case Op::Variable: return access(instruction, instruction.result());
      case Op::Get:
      case Op::Set: return access(instruction, old[0]);
      case Op::If:
        return rename(instruction.results, branch(renamed(old[0]), {instruction.regions.data(),
                                                                    &instruction.regions[1]}));
      case Op::Loop:
        if (!assigned_in(std::span(instruction.regions).first(1)).empty())
          return rotate(instruction);
        [[fallthrough]];
      case Op::EachElement: return repeat(instruction);
      case Op::Recursion: return recursion(instruction);
      case Op::Recur:
        return out_.effect(
            Op::Recur, {},
            std::count(is_kept_.end() - static_cast<ptrdiff_t>(instruction.immediate),
                       is_kept_.end(), true));
      default: copy(instruction);
    }
  }

  void access(const Instruction& instruction, Value variable) {
    if (!read_.contains(variable)) return;
    if (kept_.contains(variable)) return copy(instruction);
    if (instruction.op == Op::Variable) {
      slots_[variable] = state_.size();
      state_.emplace_back();
    }
    Value& held = state_.at(slots_.at(variable));
    if (instruction.op == Op::Get) return rename(instruction.results, {held});
    held = renamed(instruction.operands.back());
  }

  // Each side outputs the whole state, and the builder drops what the two agree on.
  Values branch(Value test, std::array<const Region*, 2> sides) {
    const Values before = state_;
    const auto arm = [&](size_t side) {
      return [&, side] {
        state_ = before;
        Values outputs = rewrite_body(*sides[side]);
        outputs.insert(outputs.end(), state_.begin(), state_.begin() + std::ssize(before));
        return outputs;
      };
    };
    Values joined = out_.branch(test, arm(0), arm(1));
    state_.assign(joined.end() - std::ssize(before), joined.end());
    return joined;
  }

  void repeat(const Instruction& owner) {
    const Slots slots = assigned_in(owner.regions);
    const size_t in_scope = state_.size();
    std::vector<Builder::Body> bodies;
    for (const Region& region : owner.regions) {
      bodies.emplace_back([&](const Values& parameters) {
        take(owner.parameters, slots, parameters);
        const Values outputs = rewrite_body(region);
        state_.resize(in_scope);
        return &region == &owner.regions.back() ? with_state(outputs, slots) : outputs;
      });
    }
    const Values initial = with_state(renamed(owner.operands), slots);
    take(owner.results, slots, out_.carry(owner.op, initial, bodies));
  }

  // A test cannot change what its loop carries. So one that sets a variable moves into the body,
  // and the loop carries its outcome.
  void rotate(const Instruction& loop) {
    const Slots slots = assigned_in(loop.regions);
    const size_t in_scope = state_.size();
    const auto body = [&](const Values& parameters) {
      take({}, slots, parameters);
      const Value goes_on = rewrite_body(loop.regions[0])[0];
      state_.resize(in_scope);
      const Region nothing;
      branch(goes_on, {&loop.regions[1], &nothing});
      Values next = with_state({}, slots);
      next.push_back(goes_on);
      return next;
    };
    Values initial = with_state({}, slots);
    initial.push_back(out_.truth(true));
    take({}, slots,
         out_.loop(initial, [](const Values& carried) { return Values{carried.back()}; }, body));
  }

  void recursion(const Instruction& owner) {
    const size_t in_scope = state_.size();
    is_kept_.push_back(recurs(owner.regions[0], 0));
    if (is_kept_.back()) {
      copy(owner);
    } else {
      rewrite_body(owner.regions[0]);
    }
    is_kept_.pop_back();
    state_.resize(in_scope);
  }

  // This gives whether the region has a Recur to the Recursion that is `depth` others away.
  static bool recurs(const Region& region, int depth) {
    return std::ranges::any_of(region.body, [&](const Instruction& each) {
      const auto inside = [&](const Region& inner) {
        return recurs(inner, depth + (each.op == Op::Recursion ? 1 : 0));
      };
      return (each.op == Op::Recur && each.immediate == depth) ||
             std::ranges::any_of(each.regions, inside);
    });
  }

  // A variable that the regions declare has no slot yet, so this gives only those from outside.
  [[nodiscard]] Slots assigned_in(std::span<const Region> regions) const {
    Slots slots;
    for (const Region& region : regions) {
      walk(region, [&](const Instruction& each) {
        if (each.op == Op::Set && slots_.contains(each.operands[0]))
          slots.insert(slots_.at(each.operands[0]));
      });
    }
    return slots;
  }

  // An instruction carries the values that it already did, and then the variables.
  [[nodiscard]] Values with_state(Values values, const Slots& slots) const {
    for (const size_t slot : slots) values.push_back(state_[slot]);
    return values;
  }

  void take(const Values& old, const Slots& slots, const Values& values) {
    rename(old, values);
    for (size_t next = old.size(); const size_t slot : slots) state_[slot] = values[next++];
  }

  std::set<Value> read_;
  std::set<Value> kept_;
  std::map<Value, size_t> slots_;
  Values state_;               // what each variable in scope holds
  std::vector<bool> is_kept_;  // for each open Recursion
};

}  // namespace

// The second copy stops carrying the variables that are only set to what they held.
Function promote_variables(const Function& function) {
  const Function promoted =
      Promotion(function).run(function.level == kTyped ? kSsa : function.level);
  return Rewriter(promoted).run();
}

}  // namespace pelemay
