#include "passes/vectorise/chunk.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <set>

#include "ir/formats.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Of a value in round `k`, counted from the start of the chunk.
struct Known {
  enum class As : uint8_t {
    Invariant,  // `value`
    Moving,     // what `variable` holds at the start of the round, plus `offset`
    Varying,    // `value`, in the Vector
    Summing,    // what `variable` holds at the start of the round, plus `value` in the Vector
  };
  As as = As::Varying;
  Value value;
  Value variable;
  Wide offset = 0;
  bool is_as_read = false;  // from `variable`, so that it may start a sum
};
using As = Known::As;

struct Unfit {
  std::optional<Value> no_sum;  // a variable that was wrongly taken for one
};

bool is_scalar_call(const Instruction& each) {
  return each.calls_library() && !each.is_approximate();
}

bool only_computes(const Region& region) {
  bool fits = true;
  walk(region, [&](const Instruction& each) {
    fits &= !is_scalar_call(each) &&
            (info(each.op).effect == Effect::None || info(each.op).effect == Effect::Fails ||
             each.op == Op::If || each.op == Op::Spend);
  });
  return fits;
}

// Goes through a round twice. The first time it takes every variable to be moving, and learns the
// strides. The second time it makes the Vector's region, and puts invariant code in front of it.
class Round {
 public:
  using Strides = std::map<Value, Wide>;
  using Outside = std::function<Value(Value)>;

  Round(Builder& out, const Function& source, Outside outside, Guesses& guesses, Strides strides,
        bool learning)
      : out_(out),
        source_(source),
        outside_(std::move(outside)),
        guesses_(guesses),
        strides_(std::move(strides)),
        learning_(learning),
        fits_(out.truth(true)) {}

  void go_through(const Instruction& loop) {
    walk(loop.regions[1], [this](const Instruction& each) {
      if (each.op == Op::Set && !guesses_.no_sums.contains(each.operands[0]))
        may_be_sums_.insert(each.operands[0]);
    });
    require(body(loop.regions[0])[0]);
    body(loop.regions[1]);
    bool sums = false;
    for (const auto& [variable, last] : held_) {
      if (last.as == As::Varying || (last.as != As::Invariant && last.variable != variable))
        throw Unfit{};
      if (last.as == As::Summing && looked_at_.contains(variable)) throw Unfit{};
      sums |= last.as == As::Summing;
      if (last.as == As::Invariant) assume(same(start_of(variable), last.value));
    }
    if (written_.empty() && (!sums || bounds_.empty())) throw Unfit{};
  }

  [[nodiscard]] Strides strides() const {
    Strides all;
    for (const auto& [variable, last] : held_) {
      if (last.as == As::Moving && last.offset != 0) all[variable] = last.offset;
    }
    return all;
  }

  [[nodiscard]] Value fits() const { return fits_; }

  Value run() {
    constexpr Wide kLeast = 8;
    const auto word = [this](Wide value) { return out_.constant(Type::I64, value); };
    const auto least = [this](Value a, Value b) {
      return out_.select(out_.apply(Op::Less, {a, b}), a, b);
    };
    Value to_read = word(INT64_MAX >> 16);
    Value count = word(most_rounds());
    for (const Bound& bound : bounds_) {
      const Value spare = out_.apply(
          Op::Sub, {bound.to, out_.apply(Op::Add, {start_of(bound.variable),
                                                   word(bound.bits - stride(bound.variable))})});
      const Value rounds = out_.apply(Op::Quot, {spare, word(stride(bound.variable))});
      count = least(count, rounds);
      if (!written_.contains(bound.variable)) to_read = least(to_read, rounds);
    }

    // A writer with no room grows in the next round, by as much as the rest of the loop needs.
    const auto too_few = [&] {
      const auto reads = [this](const Bound& bound) { return !written_.contains(bound.variable); };
      if (written_.size() == 1 && std::ranges::any_of(bounds_, reads)) {
        const Value bits = out_.apply(Op::Mul, {to_read, word(stride(*written_.begin()))});
        out_.effect(
            Op::SetContext,
            {out_.select(out_.apply(Op::Less, {count, least(to_read, word(1))}), bits, word(0))},
            offsetof(PelemayContext, expected_bits));
      }
      return Values{out_.select(out_.apply(Op::Less, {count, word(1)}), word(0), count)};
    };
    const auto enough = [&] {
      const std::map<Value, Value> parts = start_partial_sums();
      std::vector<Region> regions;
      regions.push_back(std::move(vector_));
      regions[0].yields = {out_.truth(true)};
      Value held = out_.nest(Op::Vector, {count}, std::move(regions))[0];
      for (const auto& [variable, part] : parts) {
        if (out_.type_of(part) == Type::F64)
          held = out_.both(held, out_.apply(Op::IsFinite, {total(variable, part)}));
      }
      out_.when(held, [&] {
        for (const auto& [variable, part] : parts)
          out_.set(outside_(variable), total(variable, part));
        advance(count);
      });
      return Values{out_.select(held, word(0), count)};
    };
    return out_.branch(out_.apply(Op::Less, {count, word(kLeast)}), too_few, enough)[0];
  }

 private:
  // The variable's place, plus `bits`, must not pass `to`.
  struct Bound {
    Value variable;
    Wide bits;
    Value to;
  };

  // About 100 microseconds, should LLVM leave it scalar.
  [[nodiscard]] Wide most_rounds() const {
    const size_t rounds = 400'000 / (count_instructions(vector_) + 1);
    return std::bit_floor(std::clamp<size_t>(rounds, 64, size_t{1} << kIndexBits));
  }

  // A variable for each sum, of the chunk's terms alone. Those of integers leave room in a word.
  std::map<Value, Value> start_partial_sums() {
    std::map<Value, Value> parts;
    for (const auto& [variable, last] : held_) {
      if (last.as != As::Summing) continue;
      const bool is_real = out_.type_of(last.value) == Type::F64;
      const Value part = out_.variable(out_.constant(is_real ? Type::F64 : Type::I64, 0));
      parts[variable] = part;
      in_vector([&, term = last.value]() mutable {
        if (!is_real) {
          const Value most = out_.constant(Type::Int, power_of_two(62 - kIndexBits));
          out_.check(out_.apply(Op::LessEqual, {out_.apply(Op::Abs, {term}), most}),
                     PELEMAY_HAND_BACK);
          term = out_.make(Op::Wrap, Type::I64, {term});
        }
        out_.set(part, out_.apply(Op::Add, {out_.get(part), term}, is_real ? kInAnyOrder : 0));
      });
    }
    return parts;
  }

  Value total(Value variable, Value part) {
    Value more = out_.get(part);
    if (out_.type_of(more) != Type::F64) more = out_.make(Op::Convert, Type::Int, {more});
    return out_.apply(Op::Add, {start_of(variable), more});
  }

  // Of a sum, or of what may start one. A float's can be regrouped only under `math: :fast`.
  std::optional<Value> terms_of(const Known& known) {
    if (known.as == As::Summing) return known.value;
    if (!known.is_as_read || strides_.contains(known.variable)) return std::nullopt;
    const Type type = source_.type_of(known.variable);
    const bool can = type == Type::Int || (type == Type::F64 && guesses_.floats_in_any_order);
    return can ? std::optional(out_.constant(type, 0)) : std::nullopt;
  }

  std::optional<Known> as_sum(Op op, const std::vector<Known>& in) {
    if (op == Op::IsFinite && in[0].as == As::Summing)
      return Known{As::Invariant, out_.truth(true)};
    for (size_t side = 0; op == Op::Add && side < in.size(); ++side) {
      const Known& other = in[1 - side];
      const bool is_term =
          other.as == As::Varying || in[side].as == As::Summing || (masked_ && !other.is_as_read);
      const auto terms =
          is_term && may_be_sums_.contains(in[side].variable) ? terms_of(in[side]) : std::nullopt;
      if (!terms) continue;
      Known sum{As::Summing, prepared(other), in[side].variable};
      if (in[side].as == As::Summing)
        in_vector([&] { sum.value = out_.apply(Op::Add, {*terms, sum.value}); });
      return sum;
    }
    return std::nullopt;
  }

  // For any use of a value but as part of a sum.
  void look_at(const Known& known) {
    if (known.as == As::Summing) throw Unfit{known.variable};
    if (known.variable != Value{}) looked_at_.insert(known.variable);
  }

  void advance(Value count) {
    out_.effect(Op::Spend, {count}, spent_);
    for (const auto& [variable, step] : strides_) {
      const Type type = source_.type_of(variable);
      const Value rounds =
          type == Type::Int ? out_.make(Op::Convert, type, {count}, Format{kIndexBits + 1}.code())
                            : count;
      out_.set(outside_(variable),
               out_.apply(Op::Add, {start_of(variable),
                                    out_.apply(Op::Mul, {rounds, out_.constant(type, step)})}));
    }
  }

  std::vector<Known> body(const Region& region) {
    for (const Instruction& instruction : region.body) step(instruction);
    std::vector<Known> yields;
    for (const Value value : region.yields) yields.push_back(of(value));
    return yields;
  }

  void step(const Instruction& instruction) {
    std::vector<Known> in;
    for (const Value operand : instruction.operands) in.push_back(of(operand));
    const auto define = [&](const Known& known) { known_[instruction.result()] = known; };
    switch (instruction.op) {
      case Op::If: return branch(instruction, in[0]);
      case Op::Spend: spent_ += masked_ ? 0 : instruction.immediate; return;
      case Op::Variable: own_[instruction.result()] = in[0]; return;
      case Op::Get: return define(get(instruction.operands[0]));
      case Op::Set:
        if (in[1].variable != instruction.operands[0] && !own_.contains(instruction.operands[0]))
          look_at(in[1]);
        (own_.contains(instruction.operands[0]) ? own_ : held_)[instruction.operands[0]] = in[1];
        return;
      case Op::Check: return require(in[0]);
      case Op::LoadBytes:
      case Op::StoreBytes: return access(instruction, in);
      case Op::CheckZeroSign: {
        const Value real = prepared(in[0]);
        Known other;
        in_vector([&] {
          other.value =
              out_.negated(out_.apply(Op::Equal, {out_.make(Op::Bitcast, Type::I64, {real}),
                                                  out_.constant(Type::I64, INT64_MIN)}));
        });
        return require(other);
      }
      default:
        if (info(instruction.op).effect != Effect::None || is_scalar_call(instruction))
          throw Unfit{};
        define(compute(instruction, in));
    }
  }

  Known compute(const Instruction& instruction, std::vector<Known> in) {
    const Op op = instruction.op;
    const Type type = source_.type_of(instruction.result());
    if (const auto sum = as_sum(op, in)) return *sum;
    for (const Known& each : in) look_at(each);
    if (op == Op::Add && in[0].as == As::Moving && in[1].as == As::Invariant) {
      if (const auto by = out_.constant_of(in[1].value); by && *by > 0 && *by < INT32_MAX) {
        in[0].offset += *by;
        in[0].is_as_read = false;
        return in[0];
      }
    }
    if (op == Op::HasRoom && in[0].as == As::Moving && in[1].as != As::Varying) {
      if (!learning_ && in[1].as == As::Moving) throw Unfit{};
      bounds_.push_back({in[0].variable, in[0].offset + instruction.immediate, in[1].value});
      return {As::Invariant, out_.truth(true)};
    }
    if (op == Op::IsAligned && in[0].as == As::Moving) {
      assume(out_.apply(op, {first_place(in[0])}));
      return {As::Invariant, out_.truth(true)};
    }

    // A variable that turns out to move makes the second time through fail.
    const auto stays = [this](const Known& each) {
      return each.as == As::Invariant || (learning_ && each.as == As::Moving);
    };
    Values operands;
    if (std::ranges::all_of(in, stays)) {
      for (const Known& each : in)
        operands.push_back(each.as == As::Moving ? start_of(each.variable) : each.value);
      return {As::Invariant, out_.make(op, type, operands, instruction.immediate)};
    }
    for (const Known& each : in) operands.push_back(prepared(each));
    Known result;
    in_vector([&] { result.value = out_.make(op, type, operands, instruction.immediate); });
    return result;
  }

  void access(const Instruction& instruction, const std::vector<Known>& in) {
    if (in[0].as != As::Moving || in[1].as != As::Invariant) throw Unfit{};
    Values operands = {first_place(in[0]), {}};
    if (instruction.op == Op::StoreBytes) {
      operands.push_back(prepared(in[2]));
      written_.insert(in[0].variable);
    }
    in_vector([&] {
      const Value moved = out_.apply(
          Op::Mul,
          {out_.make(Op::Index, Type::I64), out_.constant(Type::I64, stride(in[0].variable) / 8)});
      operands[1] = out_.apply(Op::Add, {moved, in[1].value});
      if (instruction.op == Op::StoreBytes)
        return out_.effect(instruction.op, operands, instruction.immediate);
      known_[instruction.result()] = {
          As::Varying, out_.make(instruction.op, Type::I64, operands, instruction.immediate)};
    });
  }

  void branch(const Instruction& instruction, Known test) {
    const auto take = [&](bool way) {
      const std::vector<Known> yields = body(instruction.regions[way ? 0 : 1]);
      for (size_t i = 0; i < yields.size(); ++i) known_[instruction.results[i]] = yields[i];
    };
    if (test.as == As::Moving) test = {As::Invariant, start_of(test.variable)};
    if (test.as == As::Invariant) return take(guess(test.value));

    // A side that does more than compute is for the rounds that run one by one.
    const bool then_fits = only_computes(instruction.regions[0]);
    if (!then_fits || !only_computes(instruction.regions[1])) {
      if (!then_fits && !only_computes(instruction.regions[1])) throw Unfit{};
      if (writes(instruction.regions[then_fits ? 1 : 0])) throw Unfit{};
      in_vector([&] {
        out_.check(then_fits ? test.value : out_.negated(test.value), PELEMAY_HAND_BACK);
      });
      return take(then_fits);
    }
    both_sides(instruction, test.value);
  }

  void both_sides(const Instruction& instruction, Value test) {
    const std::optional<Value> outer = masked_;
    std::array<std::vector<Known>, 2> yields;
    for (size_t side = 0; side < yields.size(); ++side) {
      in_vector([&] {
        const Value taken = side == 0 ? test : out_.negated(test);
        masked_ = outer ? out_.both(*outer, taken) : taken;
      });
      yields[side] = body(instruction.regions[side]);
    }
    masked_ = outer;
    for (size_t i = 0; i < instruction.results.size(); ++i)
      known_[instruction.results[i]] = chosen(test, yields[0][i], yields[1][i]);
  }

  Known chosen(Value test, const Known& a, const Known& b) {
    const bool sums = (a.as == As::Summing || b.as == As::Summing) && a.variable == b.variable &&
                      terms_of(a) && terms_of(b);
    const Value x = sums ? terms_of(a).value() : prepared(a);
    const Value y = sums ? terms_of(b).value() : prepared(b);
    Known result = sums ? Known{As::Summing, {}, a.variable}
                        : Known{x == y && out_.constant_of(x) ? As::Invariant : As::Varying};
    in_vector([&] { result.value = out_.select(test, x, y); });
    return result;
  }

  static bool writes(const Region& region) {
    bool found = false;
    walk(region, [&](const Instruction& each) { found |= each.op == Op::StoreBytes; });
    return found;
  }

  bool guess(Value test) {
    if (const auto known = out_.constant_of(test)) return *known != 0;
    if (!guessed_.contains(test)) {
      if (guessed_.size() == guesses_.ways.size()) guesses_.ways.push_back(true);
      const bool way = guesses_.ways[guessed_.size()];
      guessed_[test] = way;
      assume(way ? test : out_.negated(test));
    }
    return guessed_[test];
  }

  void require(const Known& holds) {
    if (holds.as != As::Varying && !masked_)
      return assume(holds.as == As::Moving ? start_of(holds.variable) : holds.value);
    const Value value = prepared(holds);
    in_vector([&] {
      out_.check(masked_ ? out_.either(out_.negated(*masked_), value) : value, PELEMAY_HAND_BACK);
    });
  }

  void assume(Value holds) {
    if (out_.constant_of(holds) == 0) throw Unfit{};
    fits_ = out_.both(fits_, holds);
  }

  Value same(Value a, Value b) {
    if (a == b) return out_.truth(true);
    const Type type = out_.type_of(a);
    if (type == Type::Bool) return out_.negated(out_.apply(Op::Xor, {a, b}));
    const auto bits = [&](Value value) {
      if (type == Type::F64) return out_.make(Op::Bitcast, Type::I64, {value});
      return type == Type::Ref ? out_.make(Op::BitsOfRef, Type::I64, {value}) : value;
    };
    return out_.apply(Op::Equal, {bits(a), bits(b)});
  }

  Known of(Value old) {
    const auto found = known_.find(old);
    if (found != known_.end()) return found->second;
    return {As::Invariant, own_.contains(old) ? Value{} : outside_(old)};
  }

  Known get(Value variable) {
    if (own_.contains(variable)) return own_[variable];
    if (held_.contains(variable)) return held_[variable];
    const Type type = source_.type_of(variable);
    const bool moves =
        learning_ ? type == Type::I64 || type == Type::Int : strides_.contains(variable);
    return {moves ? As::Moving : As::Invariant, moves ? Value{} : start_of(variable), variable, 0,
            true};
  }

  Value start_of(Value variable) {
    if (!starts_.contains(variable)) starts_[variable] = out_.get(outside_(variable));
    return starts_[variable];
  }

  [[nodiscard]] Wide stride(Value variable) const { return learning_ ? 8 : strides_.at(variable); }

  Value first_place(const Known& place) {
    if (stride(place.variable) % 8 != 0) throw Unfit{};
    return out_.apply(Op::Add, {start_of(place.variable), out_.constant(Type::I64, place.offset)});
  }

  Value narrowed(Value integer, Format format) {
    const auto bound = [this](Wide value) { return out_.constant(Type::Int, value); };
    assume(out_.both(out_.apply(Op::LessEqual, {bound(format.lowest()), integer}),
                     out_.apply(Op::LessEqual, {integer, bound(format.highest())})));
    return out_.make(Op::Convert, Type::Int, {out_.make(Op::Wrap, Type::I64, {integer})},
                     format.code());
  }

  // As an operand in the Vector.
  Value prepared(const Known& known) {
    look_at(known);
    if (known.as == As::Varying) return known.value;
    if (known.as == As::Invariant) {
      if (out_.type_of(known.value) != Type::Int || out_.constant_of(known.value))
        return known.value;
      guesses_.met_integers = true;
      return guesses_.small_integers ? narrowed(known.value, {16, true}) : known.value;
    }

    const Type type = source_.type_of(known.variable);
    const Value start = type == Type::Int ? narrowed(start_of(known.variable), {31, true})
                                          : start_of(known.variable);
    Value value;
    in_vector([&] {
      Value index = out_.make(Op::Index, Type::I64);
      if (type == Type::Int)
        index = out_.make(Op::Convert, type, {index}, Format{kIndexBits}.code());
      const Value moved = out_.apply(Op::Mul, {index, out_.constant(type, stride(known.variable))});
      value = out_.apply(Op::Add,
                         {start, out_.apply(Op::Add, {moved, out_.constant(type, known.offset)})});
    });
    return value;
  }

  void in_vector(const std::function<void()>& work) {
    out_.open(std::move(vector_));
    work();
    vector_ = out_.close();
  }

  static constexpr int kIndexBits = 14;

  Builder& out_;
  const Function& source_;
  Outside outside_;
  Guesses& guesses_;
  Strides strides_;
  bool learning_;

  std::map<Value, Known> known_;
  std::map<Value, Known> held_;  // by the variables from before the loop that the round has set
  std::map<Value, Known> own_;   // by its own
  std::map<Value, Value> starts_;
  std::map<Value, bool> guessed_;
  std::vector<Bound> bounds_;
  std::set<Value> written_;
  std::set<Value> may_be_sums_;
  std::set<Value> looked_at_;
  std::optional<Value> masked_;  // in the Vector, whether a round takes this branch
  Value fits_;
  Region vector_;
  Wide spent_ = 0;
};

}  // namespace

std::optional<Chunk> plan_chunk(Builder& out, const Function& source, const Instruction& loop,
                                const std::function<Value(Value)>& outside, Guesses& guesses) {
  const size_t known_before = guesses.no_sums.size();
  const auto attempt = [&](Round& round) {
    try {
      round.go_through(loop);
      return true;
    } catch (const Unfit& unfit) {
      if (unfit.no_sum) guesses.no_sums.insert(*unfit.no_sum);
      return false;
    }
  };

  out.open();
  Round first(out, source, outside, guesses, {}, true);
  const bool learned = attempt(first);
  out.close();
  if (guesses.no_sums.size() > known_before) return plan_chunk(out, source, loop, outside, guesses);
  if (!learned) return std::nullopt;

  const auto second =
      std::make_shared<Round>(out, source, outside, guesses, first.strides(), false);
  if (!attempt(*second) || second->strides() != first.strides()) return std::nullopt;
  return Chunk{second->fits(), [second] { return second->run(); }};
}

}  // namespace pelemay
