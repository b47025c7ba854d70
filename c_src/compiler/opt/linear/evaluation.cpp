#include "compiler/opt/linear/evaluation.hpp"

#include <map>

namespace pelemay::linear {
namespace {

using namespace ir;
using Words = std::vector<Word>;

class Evaluation {
 public:
  Evaluation(const Function& source, const Definitions& definitions)
      : source_(source), definitions_(definitions) {}

  Words step(const Instruction& each) {
    constexpr int kMostSteps = 8000;
    if (++steps_ > kMostSteps) throw NotLinear{};
    Words in = of(each.operands);
    if (each.op == Op::If) return branch(each, in[0][0]);
    if (each.op == Op::Loop) {
      for (; define(each.parameters, in), known(body(each.regions[0])[0]) != 0;
           ++summary.iterations)
        in = body(each.regions[1]);
      return in;
    }
    if (each.op == Op::Spend && in.empty()) return summary.spent += each.immediate, Words{};
    if (each.op == Op::Check && known(in[0]) != 0) return {};
    if (!info(each.op).is_pure() || in.empty() || each.immediate != 0) throw NotLinear{};
    require_bits(each.result());
    return {each.op == Op::Select ? chosen(in[0][0], in[1], in[2])
                                  : calculate(each.op, in[0], in.back())};
  }

  void define(const Values& values, const Words& words) {
    for (size_t i = 0; i < values.size(); ++i) words_[values[i]] = words[i];
  }

  Summary summary;

 private:
  Words body(const Region& region) {
    for (const Instruction& each : region.body) define(each.results, step(each));
    return of(region.outputs);
  }

  Words branch(const Instruction& each, const Bit& test) {
    if (is_known(test)) return body(each.regions[test[kOne] ? 0 : 1]);
    const Wide spent_before = summary.spent;
    Words outputs = body(each.regions[0]);
    summary.spent = spent_before;
    const Words others = body(each.regions[1]);
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = chosen(test, outputs[i], others[i]);
    return outputs;
  }

  // A value from before the loop is a constant, or becomes an input.
  Words of(const Values& values) {
    Words words;
    for (const Value value : values) {
      require_bits(value);
      if (const auto constant = definitions_.constant(value)) {
        words_[value] = word_of(static_cast<uint64_t>(*constant));
      } else if (!words_.contains(value)) {
        if (source_.type_of(value) != Type::I64 || summary.inputs.size() == kMostInputs)
          throw NotLinear{};
        words_[value] = input_word(summary.inputs.size());
        summary.inputs.push_back(value);
      }
      words.push_back(words_[value]);
    }
    return words;
  }

  void require_bits(Value value) const {
    if (source_.type_of(value) != Type::I64 && source_.type_of(value) != Type::Bool)
      throw NotLinear{};
  }

  const Function& source_;
  const Definitions& definitions_;
  std::map<Value, Word> words_;
  int steps_ = 0;
};

}  // namespace

std::optional<Summary> evaluate(const Function& source, const Definitions& definitions,
                                std::span<const Instruction> code) try {
  Evaluation evaluation(source, definitions);
  for (const Instruction& each : code.first(code.size() - 1))
    evaluation.define(each.results, evaluation.step(each));
  evaluation.summary.spent = 0;
  evaluation.summary.results = evaluation.step(code.back());
  return std::move(evaluation.summary);
} catch (const NotLinear&) {
  return std::nullopt;
}

}  // namespace pelemay::linear
