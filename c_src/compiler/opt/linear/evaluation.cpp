#include "compiler/opt/linear/evaluation.hpp"

#include <algorithm>
#include <utility>

namespace pelemay::linear {
namespace {

using namespace ir;

class Evaluation {
 public:
  Evaluation(const Function& source, const std::map<Value, Wide>& constants)
      : source_(source), constants_(constants) {}

  Outcome run(const Instruction& loop) {
    step(loop);
    std::erase_if(held_, [this](const auto& each) { return own_.contains(each.first); });
    return {inputs_, held_, spent_, iterations_};
  }

 private:
  void step(const Instruction& each) {
    constexpr int kMostSteps = 8000;
    if (++steps_ > kMostSteps) throw NotLinear{};
    const Values& in = each.operands;
    switch (each.op) {
      case Op::Spend:
        if (!in.empty()) throw NotLinear{};
        spent_ += each.immediate;
        return;
      case Op::Variable:
        own_.insert(each.result());
        held_[each.result()] = of(in.at(0));
        return;
      case Op::Get: values_[each.result()] = get(in[0]); return;
      case Op::Set: held_[in[0]] = of(in[1]); return;
      case Op::Check:
        if (known(of(in[0])) == 0) throw NotLinear{};
        return;
      case Op::Recursion: body(each.regions[0]); return;
      case Op::If: return branch(each);
      case Op::Loop:
        for (; known(body(each.regions[0])[0]) != 0; ++iterations_) body(each.regions[1]);
        return;
      default:
        if (info(each.op).effect != Effect::None || in.empty()) throw NotLinear{};
        values_[each.result()] = compute(each);
    }
  }

  std::vector<Word> body(const Region& region) {
    for (const Instruction& each : region.body) step(each);
    std::vector<Word> outputs;
    for (const Value value : region.outputs) outputs.push_back(of(value));
    return outputs;
  }

  void branch(const Instruction& each) {
    const Bit test = of(each.operands[0])[0];
    const auto before = is_known(test) ? std::nullopt : std::optional(held_);
    const Wide spent_before = spent_;
    std::vector<Word> outputs = body(each.regions[before || test[kOne] ? 0 : 1]);
    if (before) {
      const std::map<Value, Word> taken = std::exchange(held_, *before);
      spent_ = spent_before;
      const std::vector<Word> others = body(each.regions[1]);
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = chosen(test, outputs[i], others[i]);
      for (auto& [variable, word] : held_) {
        if (!taken.contains(variable) && !own_.contains(variable))
          word = chosen(test, outer(variable, true), word);
      }
      for (const auto& [variable, word] : taken) {
        if (!own_.contains(variable) || before->contains(variable))
          held_[variable] = chosen(test, word, get(variable));
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) values_[each.results[i]] = outputs[i];
  }

  Word compute(const Instruction& each) {
    const Type type = source_.type_of(each.result());
    if (type != Type::I64 && type != Type::Bool) throw NotLinear{};
    const Word a = of(each.operands[0]);
    const Word b = of(each.operands.back());
    if (each.op == Op::Select) return chosen(a[0], of(each.operands[1]), b);
    if (each.op == Op::AddOverflows || each.op == Op::SubOverflows) {
      const Wide by = each.op == Op::AddOverflows ? known(b) : -Wide{known(b)};
      return word_of(known(a) + by != static_cast<int64_t>(known(a) + by) ? 1 : 0);
    }
    if (each.immediate != 0) throw NotLinear{};
    return calculate(each.op, a, b);
  }

  Word of(Value value) { return values_.contains(value) ? values_[value] : outer(value, false); }
  Word get(Value variable) {
    return held_.contains(variable) ? held_[variable] : outer(variable, true);
  }

  Word outer(Value value, bool is_variable) {
    const Type type = source_.type_of(value);
    if (type != Type::I64 && type != Type::Bool) throw NotLinear{};
    if (constants_.contains(value)) return word_of(static_cast<uint64_t>(constants_.at(value)));

    const Outcome::Input input{value, is_variable};
    const size_t number = std::ranges::find(inputs_, input) - inputs_.begin();
    if (type != Type::I64 || number == kMostInputs) throw NotLinear{};
    if (number == inputs_.size()) inputs_.push_back(input);
    return input_word(number);
  }

  const Function& source_;
  const std::map<Value, Wide>& constants_;
  std::vector<Outcome::Input> inputs_;
  std::map<Value, Word> held_;
  std::set<Value> own_;
  std::map<Value, Word> values_;
  Wide spent_ = 0;
  int iterations_ = 0;
  int steps_ = 0;
};

}  // namespace

std::optional<Outcome> evaluate(const Function& source, const Instruction& loop,
                                const std::map<Value, Wide>& constants) try {
  return Evaluation(source, constants).run(loop);
} catch (const NotLinear&) {
  return std::nullopt;
}

}  // namespace pelemay::linear
