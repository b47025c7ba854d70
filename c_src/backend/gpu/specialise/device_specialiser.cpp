#include "backend/gpu/specialise/device_specialiser.hpp"

#include <algorithm>

#include "backend/gpu/specialise/device_data.hpp"
#include "compiler/refusals.hpp"
#include "compiler/specialise/program_specialiser.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Output = DeviceOutput::Tag;

class DeviceSpecialiser : public ProgramSpecialiser {
 public:
  DeviceSpecialiser(const Function& source, const Specialisation& specialisation, Shapes& shapes,
                    const DevicePlan& plan, const DeviceSignature& signature)
      : ProgramSpecialiser(source, specialisation, shapes),
        plan_(plan),
        signature_(signature),
        device_(out_, bits_, plan, signature) {}

  DeviceOutput output;

 private:
  // A Best has the variables that hold a thread's best element so far.
  struct Best {
    Value number;
    Value key;
    DeviceData::Record record;
  };

  Typed specialise_other(const Instruction& instruction, const Operands& in) override {
    const Wide immediate = instruction.immediate;
    const auto count = [&] { return out_.integer_of(in.at(1)); };
    switch (instruction.op) {
      case Op::Input: return device_.input(static_cast<size_t>(immediate));
      case Op::Items:
        return in[0].kinds.size() == 0 ? Typed{}
                                       : ProgramSpecialiser::specialise_other(instruction, in);
      case Op::EachElement: each_element(instruction.regions[0]); return {};
      case Op::Element: return device_.element(static_cast<size_t>(immediate));
      case Op::HasElement:
        return boolean((signature_.short_sources >> immediate & 1) == 0
                           ? out_.truth(true)
                           : out_.make(Op::HasElement, Type::Bool, {}, immediate));
      case Op::Index:
        return bits_.number_of(device_.index(static_cast<int>(immediate)), {kNarrowInputBits});
      case Op::Across: out_.effect(Op::Across, {out_.to_word(out_.integer_of(in[0]))}); return {};
      case Op::Set:
        latest_.erase(instruction.operands[0]);
        if (out_.depth() == element_depth_) latest_[instruction.operands[0]] = in[1];
        return ProgramSpecialiser::specialise_other(instruction, in);
      case Op::Get:
        return out_.depth() == element_depth_ && latest_.contains(instruction.operands[0])
                   ? latest_[instruction.operands[0]]
                   : ProgramSpecialiser::specialise_other(instruction, in);
      // With these refused, the only views are of a generator's element, which fits its pattern.
      case Op::View:
      case Op::TakeBits:
      case Op::Writer: refuse_device("its elements need binaries of their own");
      case Op::HasBits: return boolean(out_.truth(true));
      case Op::SkipBits: return device_.skip(in[0], count());
      case Op::ReadBits: return device_.read(in[0], count(), Format::of_code(immediate));
      case Op::Emit: emit(in[0]); return {};
      case Op::Sum: sum(in[0]); return {};
      case Op::Best: keep_best(in[0], in[1], instruction.has(kGreatest)); return {};
      default: return ProgramSpecialiser::specialise_other(instruction, in);
    }
  }

  void each_element(const Region& body) {
    out_.open();
    element_depth_ = out_.depth();
    kept_ = out_.variable(out_.word(0));
    region(body);
    if (output.record.may_be_dropped) {
      const int64_t at = output.tag == Output::Bits ? output.bytes - 1 : output.record.kept_at();
      device_.put(out_.get(kept_), at, DeviceData::kByte);
    }
    out_.nest(Op::EachElement, {}, out_.close());
    for (const Best& best : bests_) put_best(best);
  }

  void emit(const Typed& value) {
    const bool may_be_dropped = out_.depth() > element_depth_;
    out_.set(kept_, out_.word(1));
    if (plan_.combine == DevicePlan::Combine::Bits) {
      output = {Output::Bits, {.may_be_dropped = may_be_dropped}};
      output.bytes = device_.put_bits(value) + (may_be_dropped ? 1 : 0);
      return;
    }
    DeviceData::Record record = device_.record_of(value);
    record.type.may_be_dropped = may_be_dropped;
    device_.put(record, 0);
    output = {Output::Records, record.type, record.type.bytes()};
  }

  void sum(const Typed& term) {
    if (out_.depth() > element_depth_) refuse_device("its inner loop is in a branch");
    const bool is_real = term.kinds == KindSet{Kind::Float};
    if (!term.kinds.has(Kind::Float) || (is_real && plan_.options.fast_math)) {
      out_.effect(Op::Sum, {out_.payload(is_real ? Kind::Float : Kind::Integer, term)});
      output = {is_real ? Output::Real : Output::Limbs, {}, sizeof(double)};
      return;
    }
    if (!plan_.adds_once && !plan_.options.fast_math)
      refuse_device("an element adds several floats, which must be added in order");
    emit(term);
    output.tag = Output::Terms;
  }

  void keep_best(const Typed& key, const Typed& value, bool greatest) {
    output.has_float_keys = key.kinds == KindSet{Kind::Float};
    if (!output.has_float_keys && key.kinds != KindSet{Kind::Integer})
      refuse_device("it compares more than integers, or than floats");
    const Value number = output.has_float_keys ? out_.payload(Kind::Float, key) : out_.word_of(key);
    const DeviceData::Record record = device_.record_of(value);

    Best best{out_.lasting_variable(out_.word(-1)),
              out_.lasting_variable(out_.constant(out_.type_of(number), 0)), record};
    for (Values* values : {&best.record.words, &best.record.kinds}) {
      for (Value& each : *values) each = out_.lasting_variable(out_.word(0));
    }
    const Value so_far = out_.get(best.key);
    const Value wins = out_.either(
        out_.with(Op::Less, out_.get(best.number), 0),
        out_.apply(Op::Less, greatest ? Values{so_far, number} : Values{number, so_far}));
    out_.when(wins, [&] {
      out_.set(best.number, device_.index(kBothAxes));
      out_.set(best.key, number);
      for (size_t leaf = 0; leaf < record.words.size(); ++leaf) {
        out_.set(best.record.words[leaf], record.words[leaf]);
        out_.set(best.record.kinds[leaf], record.kinds[leaf]);
      }
    });
    bests_.push_back(std::move(best));
    output.greatest.push_back(greatest);
  }

  void put_best(Best best) {
    const Value key = out_.get(best.key);
    device_.put(out_.get(best.number), output.bytes);
    device_.put(output.has_float_keys ? out_.bits_of_float(key) : key, output.bytes + 8);
    for (Values* values : {&best.record.words, &best.record.kinds}) {
      for (Value& each : *values) each = out_.get(each);
    }
    device_.put(best.record, output.bytes + DeviceOutput::kBeforeBestRecord);
    output.tag = Output::Best;
    output.record = best.record.type;
    output.bytes += DeviceOutput::kBeforeBestRecord + output.record.bytes();
  }

  const DevicePlan& plan_;
  const DeviceSignature& signature_;
  DeviceData device_;
  size_t element_depth_ = 0;
  Value kept_;
  std::vector<Best> bests_;
  // This has each variable's latest value, which may have fewer kinds than its shape.
  std::map<Value, Typed> latest_;
};

// A list, an array or a binary is on the device only as a source.
void check_uses_of_inputs(const Function& kernel, const DeviceSignature& signature) {
  std::set<Value> absent;
  const auto use = [&absent](const Values& values) {
    if (std::ranges::any_of(values, [&](Value value) { return absent.contains(value); }))
      refuse_device("it uses a list, an array or a binary in another way than as a source");
  };
  walk(kernel.root, [&](const Instruction& each) {
    const bool is_absent =
        each.op == Op::Input
            ? signature.inputs.at(static_cast<size_t>(each.immediate)).tag >= InputType::Tag::List
            : each.op == Op::Items && absent.contains(each.operands[0]);
    if (is_absent) absent.insert(each.result());
  });
  walk(kernel.root, [&](const Instruction& each) {
    if (each.op != Op::Items) use(each.operands);
    for (const Region& region : each.regions) use(region.outputs);
  });
}

}  // namespace

Function specialise_for_device(const Function& kernel, const DevicePlan& plan,
                               const DeviceSignature& signature, const VmFacts& vm,
                               DeviceOutput& output) {
  check_uses_of_inputs(kernel, signature);
  const Specialisation specialisation{{.source = Source::Terms}, vm};
  Shapes shapes;
  return until_shapes_hold(kernel, shapes, [&] {
    DeviceSpecialiser specialiser(kernel, specialisation, shapes, plan, signature);
    auto typed = specialiser.attempt();
    output = specialiser.output;
    return typed;
  });
}

}  // namespace pelemay
