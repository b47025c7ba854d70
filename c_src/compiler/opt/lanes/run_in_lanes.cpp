// Outer-loop vectorisation runs an inner loop of uneven length, such as an escape count or Euclid's
// GCD, for several elements at once, one in each lane of a vector. It is speculative. A look-ahead
// notes how the inner loop will start for a batch of elements, and a LaneLoop takes each as far as
// it can. When the outer loop really gets to an element, and the inner loop does start that way,
// that loop goes on from where its lane stopped.
//
//     Loop (elements) {            Loop (elements) {
//       Loop %start { ... }          If (the batch is used up) { (look ahead); LaneLoop { ... } }
//     }                     =>       %resumed = (its lane's last values, or else %start)
//                                    Loop %resumed { ... }
//                                  }
#include <algorithm>

#include "compiler/opt/lanes/lane_iteration.hpp"
#include "compiler/opt/lanes/look_ahead.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

// This gives the one loop inside `outer`, if the code before it is cheap enough to run twice.
const Instruction* inner_loop_of(const Instruction& outer) {
  constexpr int kMostSteps = 300;
  const Instruction* inner = nullptr;
  int steps = 0;
  bool fits = true;
  walk(outer.regions[1], [&](const Instruction& each) {
    const bool is_before = inner == nullptr;
    steps += is_before ? 1 : 0;
    fits &= each.op != Op::Recursion && each.op != Op::Recur && each.op != Op::Vector &&
            each.op != Op::Invoke && (is_before ? !each.calls_library() : each.op != Op::Loop);
    if (each.op == Op::Loop) inner = &each;
  });
  return fits && steps < kMostSteps && !contains(outer.regions[0], Op::Loop) ? inner : nullptr;
}

class LaneRunner : public Rewriter {
 public:
  explicit LaneRunner(const Function& function) : Rewriter(function), definitions_(function) {}

 private:
  struct Batch {
    const Instruction& outer;
    InnerLoop inner;
    LaneIteration plan;
    std::set<Value> stale;
    Value scratch;
    // These are variables. They count the starts that are noted and used, the iterations until the
    // next look-ahead, and the batches in a row that have not paid.
    Value noted, used, delay, wasted;
  };

  void rewrite(const Instruction& instruction) override {
    if (batch_ && &instruction == batch_->outer.regions[1].body.data()) refill(*batch_);
    if (batch_ && &instruction == &batch_->inner.loop)
      return copy_loop(instruction, resume(*batch_));
    const bool starts = !batch_ && instruction.op == Op::Loop && plan_batch(instruction);
    copy(instruction);
    if (starts) batch_.reset();
  }

  bool plan_batch(const Instruction& outer) {
    const Instruction* loop = inner_loop_of(outer);
    if (loop == nullptr) return false;
    const InnerLoop inner{source_, definitions_, *loop};
    const std::set<Value> invariants = free_values(outer);
    auto plan =
        plan_lane_iteration(inner, [&](Value value) { return !invariants.contains(value); });
    std::set<Value> stale = stale_values(definitions_, outer, *loop);
    const auto is_stale = [&](Value column) { return stale.contains(at_start(*loop, column)); };
    if (!plan || std::ranges::any_of(plan->columns, is_stale)) return false;

    const Value zero = out_.word(0);
    batch_.emplace(Batch{outer, inner, std::move(*plan), std::move(stale),
                         out_.make(Op::Scratch, Type::I64, {}, 2 * kMostColumns * kColumnWords),
                         out_.variable(zero), out_.variable(zero), out_.lasting_variable(zero),
                         out_.lasting_variable(zero)});
    return true;
  }

  void refill(const Batch& batch) {
    out_.when(equal(out_.get(batch.used), out_.get(batch.noted)), [&] {
      out_.set(batch.delay, plus(out_.get(batch.delay), -1));
      out_.when(less(out_.get(batch.delay), out_.word(0)), [&] {
        look_ahead(batch);
        run_batch(batch);
      });
    });
  }

  void look_ahead(const Batch& batch) {
    const int lanes = kBitsInAllLanes / batch.plan.lane_bits;
    // A filter may pass few elements, so it tries several for each lane.
    const int most_iterations = 8 * lanes;
    out_.set(batch.noted, out_.word(0));
    const auto wants_more = [&] { return less(out_.get(batch.noted), out_.word(lanes)); };
    const auto note = [&](const Lookup& ahead, Value is_sound) {
      const auto [words, fits] = start_of(batch, ahead);
      out_.when(out_.both(fits, is_sound), [&] {
        const Value lane = out_.get(batch.noted);
        for (size_t i = 0; i < words.size(); ++i)
          out_.effect(Op::Store, {address_of(batch, lane), words[i]}, i * kColumnWords);
        out_.set(batch.noted, plus(lane, 1));
      });
    };
    LookAhead(source_, out_, renaming())
        .emit(batch.outer, batch.inner.loop, batch.stale, most_iterations, wants_more, note);
  }

  // Several batches in a row may have little to do, as outside a fractal, before it takes a rest.
  void run_batch(const Batch& batch) {
    constexpr int kLeastStarts = 6;
    constexpr int kLeastIterationsEach = 6;
    constexpr int kPatience = 16;
    constexpr int kRest = 1024;
    const Value zero = out_.word(0);
    const Value count = out_.get(batch.noted);
    const auto in_lanes = [&] {
      Instruction loop{Op::LaneLoop,
                       {batch.scratch, count, out_.word(batch.plan.least_lanes)},
                       batch.plan.lane_bits};
      loop.regions.push_back(make_lane_iteration(out_, batch.inner, batch.plan, renaming()));
      return out_.append(std::move(loop), {Type::I64});
    };
    const Value is_enough = less(out_.word(kLeastStarts - 1), count);
    const Value iterations = out_.branch(is_enough, in_lanes, [&] { return Values{zero}; })[0];
    out_.effect(Op::Spend, {iterations}, batch.plan.spent);
    out_.set(batch.used, out_.select(is_enough, zero, count));

    const Value paid =
        less(out_.apply(Op::Mul, {count, out_.word(kLeastIterationsEach)}), iterations);
    const Value wasted = out_.select(paid, zero, plus(out_.get(batch.wasted), 1));
    out_.set(batch.wasted, wasted);
    out_.set(batch.delay, out_.select(less(out_.word(kPatience), wasted), out_.word(kRest), zero));
  }

  // This gives the initial values of the inner loop.
  Values resume(const Batch& batch) {
    constexpr int kRestAfterAMiss = 4096;
    const Instruction& loop = batch.inner.loop;
    Values fresh = renamed(loop.operands);
    const auto [words, fits] = start_of(batch, renaming());
    const Value lane = out_.get(batch.used);
    const auto column = [&](size_t index) {
      return out_.make(Op::Load, Type::I64, {address_of(batch, lane)}, index * kColumnWords);
    };
    const auto hit = [&] {
      Values resumed = fresh;
      for (size_t i = 0; i < batch.plan.changed; ++i) {
        Value& value = resumed[std::ranges::find(loop.parameters, batch.plan.columns[i]) -
                               loop.parameters.begin()];
        const Type type = out_.type_of(value);
        value = column(kMostColumns + i);
        if (type == Type::Bool) value = out_.negated(equal(value, out_.word(0)));
        if (type == Type::F64) value = out_.make(Op::Bitcast, type, {value});
      }
      out_.set(batch.used, plus(lane, 1));
      return resumed;
    };
    const auto miss = [&] {
      out_.set(batch.used, out_.get(batch.noted));
      out_.set(batch.delay, out_.word(kRestAfterAMiss));
      return fresh;
    };
    const auto compare = [&] {
      Value differences = out_.word(0);
      for (size_t i = 0; i < words.size(); ++i)
        differences = out_.apply(Op::Or, {differences, out_.apply(Op::Xor, {words[i], column(i)})});
      return out_.branch(equal(differences, out_.word(0)), hit, miss);
    };
    return out_.branch(out_.both(fits, less(lane, out_.get(batch.noted))), compare,
                       [&] { return fresh; });
  }

  // This gives the columns as words, and whether the loop starts as its lanes need.
  std::pair<Values, Value> start_of(const Batch& batch, const Lookup& now) {
    const LaneIteration& plan = batch.plan;
    const auto as_word = [&](Value old) {
      const Value value = now(at_start(batch.inner.loop, old));
      if (out_.type_of(value) == Type::Bool) return out_.select(value, out_.word(1), out_.word(0));
      return out_.type_of(value) == Type::F64 ? out_.make(Op::Bitcast, Type::I64, {value}) : value;
    };
    Value fits = out_.truth(true);
    Values words;
    for (const auto& [parameter, constant] : plan.constants)
      fits = out_.both(fits, equal(as_word(parameter), out_.word(constant)));
    for (const Value column : plan.columns) words.push_back(as_word(column));
    if (plan.lane_bits == 64) return {words, fits};

    Value spread = out_.word(0);
    for (const Values* values : {&plan.columns, &plan.shared}) {
      for (const Value old : *values)
        spread = out_.apply(Op::Or, {spread, plus(as_word(old), kLaneWindow)});
    }
    const Value beyond = out_.apply(Op::And, {spread, out_.word(-2 * kLaneWindow)});
    return {words, out_.both(fits, equal(beyond, out_.word(0)))};
  }

  static Value at_start(const Instruction& loop, Value value) {
    const auto found = std::ranges::find(loop.parameters, value);
    return found == loop.parameters.end() ? value : loop.operands[found - loop.parameters.begin()];
  }

  Value address_of(const Batch& batch, Value lane) {
    return out_.apply(Op::Add, {batch.scratch, out_.apply(Op::Shl, {lane, out_.word(3)})});
  }
  Value plus(Value value, Wide by) { return out_.apply(Op::Add, {value, out_.word(by)}); }
  Value less(Value a, Value b) { return out_.apply(Op::Less, {a, b}); }
  Value equal(Value a, Value b) { return out_.apply(Op::Equal, {a, b}); }

  Definitions definitions_;
  std::optional<Batch> batch_;
};

}  // namespace

// The batches' counters are variables until the end.
Function run_in_lanes(const Function& function) {
  const Function rewritten = LaneRunner(function).run();
  return contains(rewritten.root, Op::Variable) ? promote_variables(rewritten) : function;
}

}  // namespace pelemay
