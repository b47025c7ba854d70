// The outer loop looks ahead: a copy of its rounds, on copies of its variables and with no effect,
// notes how the inner loop will start for the next elements. Those then run in lanes. When the
// outer loop really gets to each, and it does start that way, it goes on from where its lane
// stopped.
#include <algorithm>
#include <set>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/lanes/lane_iteration.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

std::vector<const Instruction*> all_in(const Instruction& owner, Op op) {
  std::vector<const Instruction*> found;
  for (const Region& region : owner.regions) {
    walk(region, [&](const Instruction& each) {
      if (each.op == op) found.push_back(&each);
    });
  }
  return found;
}

bool holds(const Instruction& owner, const Instruction* inner) {
  return &owner == inner || std::ranges::count(all_in(owner, Op::Loop), inner) > 0;
}

// Whether the inner loop starts from what the round before worked out after its own, as in a CRC.
bool needs_last_result(const Instruction& outer, const Instruction* inner, const Values& columns) {
  std::set<Value> stale;
  bool after = false;
  walk(outer.regions[1], [&](const Instruction& each) {
    after |= &each == inner;
    if (after && each.op == Op::Set) stale.insert(each.operands[0]);
  });
  for (const Instruction* own : all_in(outer, Op::Variable)) stale.erase(own->result());

  const auto is_stale = [&](Value value) { return stale.contains(value); };
  after = false;
  walk(outer.regions[1], [&](const Instruction& each) {
    after |= &each == inner;
    if (after || std::ranges::none_of(each.operands, is_stale)) return;
    stale.insert(each.results.begin(), each.results.end());
    if (each.op == Op::Set) stale.insert(each.operands[0]);
  });
  return std::ranges::any_of(columns, is_stale);
}

class LaneRunner : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  struct Batch {
    const Instruction* inner;
    LaneIteration plan;
    Value scratch;
    // Variables: how many starts are noted and used; the rounds until it looks ahead again; and how
    // many batches in a row have not paid.
    Value noted, used, pause, wasted;
  };

  void rewrite(const Instruction& instruction) override {
    if (batch_ && &instruction == batch_->inner) resume(*batch_);
    if (instruction.op != Op::Loop || batch_ || !rewrite_outer(instruction)) copy(instruction);
  }

  bool rewrite_outer(const Instruction& outer) {
    const auto loops = all_in(outer, Op::Loop);
    const auto recursions = all_in(outer, Op::Recursion);
    if (loops.size() != 1 || recursions.size() != 1 || !holds(*recursions[0], loops[0]) ||
        !all_in(outer, Op::Recur).empty() || !can_look_ahead(outer, loops[0]))
      return false;

    std::set<Value> varying;
    for (const Region& region : outer.regions) {
      walk(region, [&](const Instruction& each) {
        varying.insert(each.results.begin(), each.results.end());
        if (each.op == Op::Get || each.op == Op::Set) varying.insert(each.operands[0]);
      });
    }
    auto plan = plan_lane_iteration(source_, *loops[0],
                                    [&](Value value) { return varying.contains(value); });
    if (!plan || needs_last_result(outer, loops[0], plan->columns)) return false;

    const Batch& batch = batch_.emplace(
        Batch{loops[0], std::move(*plan),
              out_.make(Op::Scratch, Type::I64, {}, Wide{2} * kMostColumns * kColumnWords),
              out_.variable(word(0)), out_.variable(word(0)), out_.lasting_variable(word(0)),
              out_.lasting_variable(word(0))});
    out_.open();
    out_.when(out_.apply(Op::Equal, {out_.get(batch.used), out_.get(batch.noted)}), [&] {
      out_.set(batch.pause, plus(out_.get(batch.pause), -1));
      out_.when(out_.apply(Op::Less, {out_.get(batch.pause), word(0)}),
                [&] { run_batch(outer, batch); });
    });
    Region test = out_.close(rewrite_body(outer.regions[0]));
    out_.open();
    rewrite_body(outer.regions[1]);
    out_.loop(std::move(test), out_.close());
    batch_.reset();
    return true;
  }

  // Whether the code before the inner loop is cheap enough to run twice, and on its usual way only
  // computes.
  static bool can_look_ahead(const Instruction& outer, const Instruction* inner) {
    constexpr int kMostSteps = 300;
    int steps = 0;
    bool reached = false;
    bool cheap = true;
    walk(outer.regions[1], [&](const Instruction& each) {
      reached |= &each == inner;
      steps += reached ? 0 : 1;
      cheap &= reached || (!each.calls_library() && each.op != Op::Vector);
    });
    return reached && cheap && steps < kMostSteps;
  }

  void run_batch(const Instruction& outer, const Batch& batch) {
    constexpr int kLeastStarts = 6;
    constexpr int kLeastIterationsEach = 6;

    look_ahead(outer, batch);
    const Value count = out_.get(batch.noted);
    const auto in_lanes = [&] {
      std::vector<Region> iteration;
      iteration.push_back(make_lane_iteration(out_, source_, *batch.inner, batch.plan,
                                              [this](Value old) { return renamed(old); }));
      return out_.nest(Op::LaneLoop, {batch.scratch, count}, std::move(iteration[0]),
                       batch.plan.lane_bits);
    };
    const Value enough = out_.apply(Op::LessEqual, {word(kLeastStarts), count});
    const Value iterations = out_.branch(enough, in_lanes, [&] { return Values{word(0)}; })[0];
    out_.effect(Op::Spend, {iterations}, batch.plan.spent);
    out_.set(batch.used, out_.select(enough, word(0), count));

    // Several batches in a row may have little to do, as outside a fractal.
    constexpr int kPatience = 16;
    constexpr int kPause = 1024;
    const Value paid = out_.apply(
        Op::Less, {out_.apply(Op::Mul, {count, word(kLeastIterationsEach)}), iterations});
    const Value wasted = out_.select(paid, word(0), plus(out_.get(batch.wasted), 1));
    const Value rests = out_.apply(Op::Less, {word(kPatience), wasted});
    out_.set(batch.wasted, wasted);
    out_.set(batch.pause, out_.select(rests, word(kPause), word(0)));
  }

  void look_ahead(const Instruction& outer, const Batch& batch) {
    Values olds;
    for (uint32_t id = 0; id < source_.types.size(); ++id) olds.push_back({id});
    const Values real = renamed(olds);
    std::set<Value> own;
    for (const Instruction* variable : all_in(outer, Op::Variable)) own.insert(variable->result());
    for (const Instruction* set : all_in(outer, Op::Set)) {
      const Value variable = set->operands[0];
      if (own.insert(variable).second)
        rename({variable}, {out_.variable(out_.get(renamed(variable)))});
    }

    const int lanes = kBitsInAllLanes / batch.plan.lane_bits;
    const Value tries = out_.variable(word(Wide{8} * lanes));
    sound_ = out_.variable(out_.truth(true));
    out_.set(batch.noted, word(0));
    out_.open();
    const Value has_room = out_.both(out_.apply(Op::Less, {out_.get(batch.noted), word(lanes)}),
                                     out_.apply(Op::Less, {word(0), out_.get(tries)}));
    const Value goes_on = harmless(outer.regions[0], batch)[0];
    Region test = out_.close({out_.both(out_.both(has_room, goes_on), out_.get(sound_))});
    out_.open();
    out_.set(tries, plus(out_.get(tries), -1));
    harmless(outer.regions[1], batch);
    out_.loop(std::move(test), out_.close());
    rename(olds, real);
  }

  // A copy that cannot fail and has no effect. It ends at the inner loop, and then yields nothing.
  Values harmless(const Region& region, const Batch& batch) {
    for (const Instruction& each : region.body) {
      if (!holds(each, batch.inner)) {
        harmless(each, batch);
        continue;
      }
      if (each.op == Op::Loop) note_start(batch);
      if (each.op == Op::Recursion) harmless(each.regions[0], batch);
      if (each.op == Op::If) {
        const bool then = std::ranges::any_of(each.regions[0].body, [&](const Instruction& inner) {
          return holds(inner, batch.inner);
        });
        const Value test = renamed(each.operands[0]);
        out_.when(then ? test : out_.negated(test),
                  [&] { harmless(each.regions[then ? 0 : 1], batch); });
      }
      return {};
    }
    return renamed(region.outputs);
  }

  void harmless(const Instruction& each, const Batch& batch) {
    const auto zeros = [&] {
      Values all;
      for (const Value result : each.results)
        all.push_back(out_.constant(source_.type_of(result), 0));
      return all;
    };
    const auto arm = [&](size_t side) {
      return [&, side] { return harmless(each.regions[side], batch); };
    };
    switch (each.op) {
      case Op::Spend: return;
      case Op::Check:
        return out_.set(sound_, out_.both(out_.get(sound_), renamed(each.operands[0])));
      case Op::If:
        return rename(each.results, out_.branch(renamed(each.operands[0]), arm(0), arm(1)));
      case Op::Load:
      case Op::LoadTail:
      case Op::SmallMapSize:
      case Op::LoadBytes:
        return rename(each.results, out_.branch(
                                        out_.get(sound_),
                                        [&] { return copy(each), renamed(each.results); }, zeros));
      default:
        if (info(each.op).effect != Effect::Ordered || each.op == Op::Variable ||
            each.op == Op::Set)
          return copy(each);
        out_.set(sound_, out_.truth(false));
        rename(each.results, zeros());
    }
  }

  // The columns as words, and whether the loop starts as its lanes need.
  std::pair<Values, Value> start_of(const Batch& batch) {
    const LaneIteration& plan = batch.plan;
    std::set<Value> variables;
    for (const Op op : {Op::Get, Op::Set}) {
      for (const Instruction* each : all_in(*batch.inner, op)) variables.insert(each->operands[0]);
    }
    const auto as_word = [&](Value old) {
      const Value value = variables.contains(old) ? out_.get(renamed(old)) : renamed(old);
      if (out_.type_of(value) == Type::Bool) return out_.select(value, word(1), word(0));
      return out_.type_of(value) == Type::F64 ? out_.make(Op::Bitcast, Type::I64, {value}) : value;
    };

    Value fits = out_.truth(true);
    Value spread = word(0);
    Values words;
    for (const auto& [variable, constant] : plan.constants)
      fits = out_.both(fits, out_.apply(Op::Equal, {as_word(variable), word(constant)}));
    for (const Value column : plan.columns) words.push_back(as_word(column));
    if (plan.lane_bits == 64) return {words, fits};

    for (const Value each : words) spread = out_.apply(Op::Or, {spread, plus(each, kLaneWindow)});
    for (const Value each : plan.shared)
      spread = out_.apply(Op::Or, {spread, plus(as_word(each), kLaneWindow)});
    return {words,
            out_.both(fits,
                      out_.apply(Op::Equal, {out_.apply(Op::And, {spread, word(-2 * kLaneWindow)}),
                                             word(0)}))};
  }

  void note_start(const Batch& batch) {
    const auto [words, fits] = start_of(batch);
    out_.when(out_.both(fits, out_.get(sound_)), [&] {
      const Value lane = out_.get(batch.noted);
      for (size_t i = 0; i < words.size(); ++i)
        out_.effect(Op::Store, {address_of(batch, lane), words[i]}, i * Wide{kColumnWords});
      out_.set(batch.noted, plus(lane, 1));
    });
  }

  void resume(const Batch& batch) {
    constexpr int kPauseAfterAMiss = 4096;
    const auto [words, fits] = start_of(batch);
    const Value lane = out_.get(batch.used);
    out_.when(out_.both(fits, out_.apply(Op::Less, {lane, out_.get(batch.noted)})), [&] {
      const auto column = [&](size_t index) {
        return out_.make(Op::Load, Type::I64, {address_of(batch, lane)},
                         index * Wide{kColumnWords});
      };
      Value differences = word(0);
      for (size_t i = 0; i < words.size(); ++i)
        differences = out_.apply(Op::Or, {differences, out_.apply(Op::Xor, {words[i], column(i)})});

      const auto go_on = [&] {
        for (size_t i = 0; i < batch.plan.changed; ++i) {
          const Value variable = renamed(batch.plan.columns[i]);
          Value last = column(kMostColumns + i);
          if (out_.type_of(variable) == Type::Bool)
            last = out_.negated(out_.apply(Op::Equal, {last, word(0)}));
          out_.set(variable, out_.type_of(variable) == Type::F64
                                 ? out_.make(Op::Bitcast, Type::F64, {last})
                                 : last);
        }
        out_.set(batch.used, plus(lane, 1));
        return Values{};
      };
      out_.branch(out_.apply(Op::Equal, {differences, word(0)}), go_on, [&] {
        out_.set(batch.used, out_.get(batch.noted));
        out_.set(batch.pause, word(kPauseAfterAMiss));
        return Values{};
      });
    });
  }

  Value address_of(const Batch& batch, Value lane) {
    return out_.apply(Op::Add, {batch.scratch, out_.apply(Op::Shl, {lane, word(3)})});
  }
  Value word(Wide value) { return out_.constant(Type::I64, value); }
  Value plus(Value value, Wide by) { return out_.apply(Op::Add, {value, word(by)}); }

  std::optional<Batch> batch_;
  Value sound_;  // a variable: whether the look ahead has met nothing that the real round would
                 // stop at
};

}  // namespace

Function run_in_lanes(const Function& function) { return LaneRunner(function).run(); }

}  // namespace pelemay
