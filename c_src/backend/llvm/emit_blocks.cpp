#include "backend/llvm/emit_blocks.hpp"

#include <cstddef>
#include <map>
#include <utility>

#include "backend/llvm/operations.hpp"
#include "pelemay/kernel_abi.h"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Type;

class KernelEmitter {
 public:
  KernelEmitter(Ref function, const ir::Function& kernel, unsigned lanes, const VectorMaths& maths)
      : out_(function),
        kernel_(kernel),
        maths_(maths),
        block_(LLVMGetParam(function, 0)),
        lanes_(lanes),
        values_(kernel.types.size()),
        mask_(out_.scalar_constant(Type::Bool, 1)) {}

  void emit() {
    captures_ = pointer(offsetof(PelemayBlock, captures));
    body(kernel_.root);
    LLVMBuildRet(out_, out_.status({}));
  }

 private:
  Refs body(const Region& region) {
    for (const Instruction& instruction : region.body) {
      Ref result = emit(instruction);
      if (result != nullptr) values_[instruction.result().id] = result;
    }
    return spread(region.outputs);
  }

  Ref emit(const Instruction& instruction) {
    const Refs in = spread(instruction.operands);
    const auto immediate = static_cast<int64_t>(instruction.immediate);
    LLVMTypeRef word = out_.scalar(Type::I64);
    switch (instruction.op) {
      case Op::Const:
        return out_.scalar_constant(kernel_.type_of(instruction.result()), instruction.immediate);
      case Op::Capture: return out_.load(word, out_.at(word, captures_, out_.word(immediate)));
      case Op::Element:
        return instruction.has(ir::kOfRange) ? out_.get(range_values_) : column(word, words_);
      case Op::ElementKind:
        return LLVMBuildZExt(out_, column(byte(), kinds_), out_.type(Type::I64), "");
      case Op::Contains:
        return emit_contains(out_, out_.at(word, captures_, values_[instruction.operands[0].id]),
                             in[1], mask_);
      case Op::EachElement: each_element(instruction.regions[0]); break;
      case Op::Masked: masked(instruction, in[0]); break;
      case Op::Check: fail(LLVMBuildNot(out_, in[0], ""), instruction.bailout()); break;
      case Op::Emit: out_.store(in[0], out_.at(word, out_words_, index_)); break;
      case Op::EmitKind:
        out_.store(LLVMBuildTrunc(out_, in[0], out_.widen(byte()), ""),
                   out_.at(byte(), out_kinds_, index_));
        break;
      case Op::Sum: add_to_sum(instruction, in[0]); break;
      default:
        if (maths_.serves(instruction) && out_.count() > 1)
          return maths_.call(out_, instruction.math(), in);
        return emit_operation(out_, instruction, kernel_.type_of(instruction.operands.at(0)),
                              kernel_.type_of(instruction.result()), in, mask_);
    }
    return nullptr;
  }

  void each_element(const Region& region) {
    LLVMTypeRef word = out_.scalar(Type::I64);
    out_.set_count(lanes_);
    const auto spread_field = [&](size_t offset) {
      return out_.spread(out_.load(word, field(offset)));
    };
    Ref count = out_.load(word, field(offsetof(PelemayBlock, count)));
    Ref lanes = out_.spread(out_.word(lanes_));
    Ref step = spread_field(offsetof(PelemayBlock, step));
    Ref range_stride = LLVMBuildMul(out_, step, lanes, "");
    range_values_ = out_.variable(LLVMBuildAdd(out_, spread_field(offsetof(PelemayBlock, first)),
                                               LLVMBuildMul(out_, out_.indices(), step, ""), ""));
    words_ = pointer(offsetof(PelemayBlock, words));
    kinds_ = pointer(offsetof(PelemayBlock, kinds));
    out_words_ = pointer(offsetof(PelemayBlock, out_words));
    out_kinds_ = pointer(offsetof(PelemayBlock, out_kinds));
    start_sums(region);

    // This is positive in the lanes that hold an element.
    Ref left = out_.variable(LLVMBuildSub(out_, out_.spread(count), out_.indices(), ""));
    Ref index = out_.variable(out_.word(0));
    const auto advance = [&](Ref variable, Ref by) {
      out_.store(LLVMBuildAdd(out_, out_.get(variable), by, ""), variable);
    };
    out_.while_do([&] { return LLVMBuildICmp(out_, LLVMIntSLT, out_.get(index), count, ""); },
                  [&] {
                    index_ = out_.get(index);
                    mask_ = out_.compare(LLVMIntSGT, out_.get(left), out_.spread(out_.word(0)));
                    body(region);
                    leave_if_failed();
                    advance(index, out_.word(lanes_));
                    advance(left, LLVMBuildNeg(out_, lanes, ""));
                    advance(range_values_, range_stride);
                  });
    finish_sums();
  }

  // The region is skipped when no lane is active in it.
  void masked(const Instruction& instruction, Ref active) {
    leave_if_failed();
    Ref outer = std::exchange(mask_, LLVMBuildAnd(out_, mask_, active, ""));
    const auto run = [&] {
      Refs outputs = body(instruction.regions[0]);
      leave_if_failed();
      return outputs;
    };
    const Refs results = out_.choose(out_.any(mask_), run, [&] {
      Refs zeros;
      for (const ir::Value value : instruction.results)
        zeros.push_back(LLVMConstNull(out_.type(kernel_.type_of(value))));
      return zeros;
    });
    for (size_t i = 0; i < results.size(); ++i) values_[instruction.results[i].id] = results[i];
    mask_ = outer;
  }

  // Each mask takes a register until it is tested. Overflows that a wider kernel will take need no
  // line, so they share one.
  void fail(Ref lanes, Bailout bailout) {
    constexpr size_t kMostUntested = 6;
    Ref failed = LLVMBuildAnd(out_, mask_, lanes, "");
    if (bailout.reason == BailoutReason::TooWide && lanes_ > 1 && !failures_.empty() &&
        failures_.back().first.reason == bailout.reason) {
      failures_.back().second = LLVMBuildOr(out_, failures_.back().second, failed, "");
      return;
    }
    if (failures_.size() == kMostUntested) leave_if_failed();
    failures_.emplace_back(bailout, failed);
  }

  // One branch serves all the checks since the last. The first that failed gives the status,
  // because what follows a failure may fail only as a result of it.
  void leave_if_failed() {
    if (failures_.empty()) return;
    Ref any = failures_[0].second;
    for (const auto& [bailout, lanes] : failures_) any = LLVMBuildOr(out_, any, lanes, "");
    out_.if_rarely(out_.any(any), [&] {
      Ref first = out_.status(failures_.back().first);
      for (size_t i = failures_.size() - 1; i-- > 0;) {
        const auto& [bailout, lanes] = failures_[i];
        first = LLVMBuildSelect(out_, out_.any(lanes), out_.status(bailout), first, "");
      }
      LLVMBuildRet(out_, first);
    });
    failures_.clear();
  }

  void start_sums(const Region& region) {
    for (const Instruction& each : region.body) {
      if (each.op != Op::Sum) continue;
      sums_[&each] = out_.variable(
          keeps_order(each) ? out_.load(out_.scalar(Type::F64), total(each))
                            : LLVMConstNull(out_.type(kernel_.type_of(each.operands[0]))));
    }
  }

  void add_to_sum(const Instruction& sum, Ref value) {
    Ref slot = sums_.at(&sum);
    if (!sums_floats(sum)) {
      Ref term = out_.select(mask_, value, out_.spread(out_.word(0)));
      out_.store(LLVMBuildAdd(out_, out_.get(slot), term, ""), slot);
      return;
    }
    // With no fast-math flag this reduction adds the lanes in order.
    Ref terms = out_.select(mask_, value, out_.real(0));
    out_.store(
        lanes_ == 1 || !keeps_order(sum)
            ? LLVMBuildFAdd(out_, out_.get(slot), terms, "")
            : out_.intrinsic("vector.reduce.fadd", {LLVMTypeOf(terms)}, {out_.get(slot), terms}),
        slot);
  }

  void finish_sums() {
    for (const auto& [sum, slot] : sums_) {
      Ref value = out_.get(slot);
      if (!sums_floats(*sum)) {
        if (lanes_ > 1) value = out_.intrinsic("vector.reduce.add", {value});
        value = LLVMBuildAdd(out_, value, out_.load(LLVMTypeOf(value), total(*sum)), "");
      } else if (!keeps_order(*sum)) {
        Ref before = out_.load(out_.scalar(Type::F64), total(*sum));
        value = lanes_ == 1
                    ? LLVMBuildFAdd(out_, before, value, "")
                    : out_.intrinsic("vector.reduce.fadd", {LLVMTypeOf(value)}, {before, value});
      }
      out_.store(value, total(*sum));
    }
  }

  [[nodiscard]] bool sums_floats(const Instruction& sum) const {
    return kernel_.type_of(sum.operands[0]) == Type::F64;
  }

  [[nodiscard]] bool keeps_order(const Instruction& sum) const {
    return sums_floats(sum) && !sum.has(ir::kReassociates);
  }

  [[nodiscard]] Ref total(const Instruction& sum) const {
    const size_t limb = offsetof(PelemayBlock, integer_sum) + sum.immediate * sizeof(int64_t);
    return field(sums_floats(sum) ? offsetof(PelemayBlock, float_sum) : limb);
  }

  [[nodiscard]] Refs spread(const ir::Values& values) const {
    Refs refs;
    for (const ir::Value value : values) refs.push_back(out_.spread(values_[value.id]));
    return refs;
  }

  [[nodiscard]] LLVMTypeRef byte() const { return out_.integer_type(8); }
  [[nodiscard]] Ref field(size_t offset) const { return out_.field(block_, offset); }
  [[nodiscard]] Ref pointer(size_t offset) const {
    return out_.load(LLVMTypeOf(block_), field(offset));
  }
  [[nodiscard]] Ref column(LLVMTypeRef element, Ref base) const {
    return out_.load(out_.widen(element), out_.at(element, base, index_));
  }

  LlvmBuilder out_;
  const ir::Function& kernel_;
  const VectorMaths& maths_;
  Ref block_;
  unsigned lanes_;
  Refs values_;  // What was computed before the loop is a scalar.

  Ref mask_;
  Ref index_ = nullptr;
  Ref range_values_ = nullptr;
  Ref captures_ = nullptr;
  Ref words_ = nullptr;
  Ref kinds_ = nullptr;
  Ref out_words_ = nullptr;
  Ref out_kinds_ = nullptr;
  std::vector<std::pair<Bailout, Ref>> failures_;  // the lanes that fail each untested check
  std::map<const Instruction*, Ref> sums_;
};

}  // namespace

void emit_blocks(LLVMValueRef function, const ir::Function& kernel, unsigned lanes,
                 const VectorMaths& maths) {
  KernelEmitter(function, kernel, lanes, maths).emit();
}

}  // namespace pelemay::cpu
