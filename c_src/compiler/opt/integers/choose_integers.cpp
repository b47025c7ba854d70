#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/integers/integer_builder.hpp"
#include "compiler/opt/passes.hpp"

namespace pelemay {
namespace {

using namespace ir;

bool divides(const Function& function) {
  bool found = false;
  walk(function.root, [&found](const Instruction& each) {
    found |= each.op == Op::Quot || each.op == Op::Rem || each.op == Op::Div;
  });
  return found;
}

class IntegerChoice : public Rewriter {
 public:
  IntegerChoice(const Function& function, const Signature& signature)
      : Rewriter(function),
        integers_(out_, signature.width, divides(function)),
        chosen_(function.types.size()) {
    integers_.is_program = signature.is_program();
    walk(function.root, [this](const Instruction& each) {
      if (each.op == Op::Math) maths_[each.result()] = &each;
    });
  }

 private:
  void rewrite(const Instruction& instruction) override {
    const Values& operands = instruction.operands;
    if (instruction.op == Op::If) {
      const auto arm = [&](size_t side) -> std::function<Values()> {
        return [&, side] {
          rewrite_body(instruction.regions[side]);
          return instruction.regions[side].outputs;
        };
      };
      merge(instruction, arm(0), arm(1));
    } else if (instruction.op == Op::Vector) {
      integers_.in_vector = true;
      copy(instruction);
      integers_.in_vector = false;
    } else if (instruction.op == Op::Select && is_integer(operands[1])) {
      merge(instruction, [&] { return Values{operands[1]}; }, [&] { return Values{operands[2]}; });
    } else if (instruction.op == Op::Variable && is_integer(instruction.result())) {
      rename(instruction.results, {out_.variable(integers_.in_variable(of(operands[0])))});
    } else if (instruction.op == Op::Set && is_integer(operands[0])) {
      out_.set(renamed(operands[0]), integers_.in_variable(of(operands[1])));
    } else if (!instruction.results.empty() && is_integer(instruction.result())) {
      chosen_[instruction.result().id] = define(instruction);
    } else if (!operands.empty() && is_integer(operands[0])) {
      consume(instruction);
    } else {
      copy(instruction);
    }
  }

  Integer define(const Instruction& instruction) {
    const Values& operands = instruction.operands;
    switch (instruction.op) {
      case Op::Const: return IntegerBuilder::constant(instruction.immediate);
      case Op::FromHalves: return integers_.from_halves(renamed(operands[0]), renamed(operands[1]));
      case Op::Convert:
        if (instruction.immediate != 0)
          return integers_.from_word(renamed(operands[0]), Format::of_code(instruction.immediate));
        return source_.type_of(operands[0]) == Type::F64
                   ? integers_.from_float(renamed(operands[0]), uncut(operands[0]))
                   : integers_.from_input(renamed(operands[0]));
      case Op::Get: {
        const Value value = out_.get(renamed(operands[0]));
        return {IntegerBuilder::limit(out_.type_of(value)), value};
      }
      case Op::Neg:
        return integers_.arithmetic(Op::Sub, IntegerBuilder::constant(0), of(operands[0]));
      default:
        return integers_.arithmetic(instruction.op, of(operands.front()), of(operands.back()));
    }
  }

  // A conversion cuts the fraction off by itself, and rounding is that after adding almost a half.
  Value uncut(Value whole) {
    const auto found = maths_.find(whole);
    if (found == maths_.end()) return renamed(whole);
    const Value real = renamed(found->second->operands[0]);
    if (found->second->math() == MathFn::Trunc) return real;
    if (found->second->math() != MathFn::Round) return renamed(whole);
    const Value half = out_.apply(Op::CopySign, {out_.real(0x1.fffffffffffffp-2), real});
    return out_.apply(Op::Add, {real, half});
  }

  void consume(const Instruction& instruction) {
    const Integer& a = of(instruction.operands[0]);
    if (instruction.op == Op::Sum) {
      integers_.add_to_sum(a);
    } else if (instruction.op == Op::Wrap) {
      rename(instruction.results, {integers_.wrapped(a)});
    } else if (instruction.op != Op::Convert) {
      rename(instruction.results,
             {integers_.compare(instruction.op, a, of(instruction.operands[1]))});
    } else if (source_.type_of(instruction.result()) == Type::F64) {
      rename(instruction.results, {integers_.to_float(a)});
    } else {
      rename(instruction.results, {integers_.as(Type::I64, a)});
    }
  }

  // An If or a Select. Each arm rewrites its code and gives its old values; the two sides of an
  // integer result are then converted to one representation, each inside its own arm.
  void merge(const Instruction& choice, const Builder::Arm& then, const Builder::Arm& otherwise) {
    const Value test = renamed(choice.operands[0]);
    const Values& results = choice.results;
    if (const auto known = out_.constant_of(test)) {
      const Values taken = *known != 0 ? then() : otherwise();
      rename(results, renamed(taken));
      for (size_t i = 0; i < results.size(); ++i) chosen_[results[i].id] = of(taken[i]);
      return;
    }

    out_.open();
    const Values left = then();
    Region left_region = out_.close();
    out_.open();
    const Values right = otherwise();
    Region right_region = out_.close();

    const auto finish = [&](Region region, const Values& side) {
      out_.open(std::move(region));
      Values outputs;
      for (size_t i = 0; i < side.size(); ++i) {
        outputs.push_back(
            is_integer(side[i])
                ? integers_.as(integers_.common_type(of(left[i]), of(right[i])), of(side[i]))
                : renamed(side[i]));
      }
      return out_.close(std::move(outputs));
    };
    left_region = finish(std::move(left_region), left);
    right_region = finish(std::move(right_region), right);
    rename(results, out_.join(test, std::move(left_region), std::move(right_region)));

    for (size_t i = 0; i < results.size(); ++i) {
      const Value value = renamed(results[i]);
      const Range bounds = IntegerBuilder::limit(out_.type_of(value));
      chosen_[results[i].id] = {clamp(hull(of(left[i]).range, of(right[i]).range), bounds), value};
    }
  }

  [[nodiscard]] bool is_integer(Value old) const { return source_.type_of(old) == Type::Int; }
  [[nodiscard]] const Integer& of(Value old) const { return chosen_[old.id]; }

  IntegerBuilder integers_;
  std::vector<Integer> chosen_;
  std::map<Value, const Instruction*> maths_;
};

}  // namespace

Function choose_integers(const Function& function, const Specialisation& specialisation) {
  return IntegerChoice(function, specialisation.signature).run(kMachine);
}

}  // namespace pelemay
