#include "backend/llvm/emit_lanes.hpp"

#include <map>

#include "backend/llvm/operations.hpp"
#include "compiler/analysis/definitions.hpp"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;

// This bounds the time between two polls.
constexpr int kMostIterations = 1 << 13;

// Several registers of lanes take turns, so that each has work while another waits for a result.
class LaneEmitter {
 public:
  LaneEmitter(Ref function, const ir::Function& program, const Instruction& lanes,
              unsigned vector_bits, std::map<ir::Value, Ref> outer)
      : out_(function),
        program_(program),
        iteration_(lanes.regions[0].body),
        outer_(std::move(outer)),
        word_(out_.scalar(Type::I64)),
        scratch_(LLVMGetParam(function, 0)),
        least_lanes_(LLVMGetParam(function, 2)),
        parts_(ir::kBitsInAllLanes / vector_bits) {
    const auto bits = static_cast<unsigned>(lanes.immediate);
    out_.set_count(vector_bits / bits, bits);
    for (auto& [value, scalar] : outer_) scalar = out_.spread(scalar);
    for (size_t i = 0; i < parts_.size(); ++i)
      load(parts_[i], static_cast<int64_t>(i * out_.count()), LLVMGetParam(function, 1));
  }

  void emit() {
    Ref total = out_.variable(out_.word(0));
    Ref iterations = out_.variable(out_.word(0));
    const auto all_parts = [&] {
      Ref busy = out_.word(0);
      for (const Part& part : parts_) busy = LLVMBuildAdd(out_, busy, run_iteration(part), "");
      out_.store(LLVMBuildAdd(out_, out_.get(total), busy, ""), total);
      out_.store(LLVMBuildAdd(out_, out_.get(iterations), out_.word(1), ""), iterations);
      return LLVMBuildAnd(
          out_, LLVMBuildICmp(out_, LLVMIntSGE, busy, least_lanes_, ""),
          LLVMBuildICmp(out_, LLVMIntSLT, out_.get(iterations), out_.word(kMostIterations), ""),
          "");
    };
    out_.while_do(all_parts, [] {});
    for (const Part& part : parts_) store(part);
    LLVMBuildRet(out_, out_.get(total));
  }

 private:
  struct Part {
    int64_t first = 0;
    Ref has_element = nullptr;
    std::map<Wide, Ref> columns;  // variables
  };

  [[nodiscard]] Ref place(const Part& part, Wide column) const {
    return out_.at(word_, scratch_,
                   out_.word(static_cast<int64_t>(column) * ir::kColumnWords + part.first));
  }

  [[nodiscard]] Ref in_lanes(Ref words) const {
    return LLVMBuildIntCast2(out_, words, out_.type(Type::I64), 1, "");
  }

  void load(Part& part, int64_t first, Ref count) const {
    part.first = first;
    part.has_element = out_.compare(LLVMIntSLT, in_lanes(out_.indices()),
                                    out_.spread(LLVMBuildSub(out_, count, out_.word(first), "")));
    for (const Instruction& each : iteration_) {
      if (each.op != Op::Column) continue;
      const Type type = program_.type_of(each.result());
      // An idle lane should not hold a subnormal float, which is slow to compute with.
      Ref words =
          LLVMBuildAnd(out_, in_lanes(out_.load(out_.widen(word_), place(part, each.immediate))),
                       part.has_element, "");
      part.columns[each.immediate] = out_.variable(LLVMBuildBitCast(
          out_, type == Type::Bool ? LLVMBuildNeg(out_, words, "") : words, out_.type(type), ""));
    }
  }

  // This gives how many lanes finished the iteration.
  Ref run_iteration(const Part& part) {
    std::map<ir::Value, Ref> values = outer_;
    std::map<Wide, Ref> next;
    Ref goes_on = part.has_element;
    for (const Instruction& each : iteration_) {
      Refs in;
      for (const ir::Value value : each.operands) in.push_back(values.at(value));
      switch (each.op) {
        case Op::Column: values[each.result()] = out_.get(part.columns.at(each.immediate)); break;
        case Op::SetColumn: next[each.immediate] = in[0]; break;
        case Op::Check: goes_on = LLVMBuildAnd(out_, goes_on, in[0], ""); break;
        default:
          values[each.result()] = emit_operation(out_, each, program_.type_of(each.operands.at(0)),
                                                 program_.type_of(each.result()), in, nullptr);
      }
    }
    for (const auto& [number, value] : next) {
      Ref column = part.columns.at(number);
      out_.store(out_.select(goes_on, value, out_.get(column)), column);
    }
    return out_.intrinsic("ctpop", {LLVMBuildZExt(out_, out_.bits(goes_on), word_, "")});
  }

  void store(const Part& part) const {
    for (const Instruction& each : iteration_) {
      if (each.op != Op::SetColumn) continue;
      Ref words = LLVMBuildBitCast(out_, out_.get(part.columns.at(each.immediate)),
                                   out_.type(Type::I64), "");
      out_.store(LLVMBuildIntCast2(out_, words, out_.widen(word_), 1, ""),
                 place(part, ir::kMostColumns + each.immediate));
    }
  }

  LlvmBuilder out_;
  const ir::Function& program_;
  const std::vector<Instruction>& iteration_;
  std::map<ir::Value, Ref> outer_;
  LLVMTypeRef word_;
  Ref scratch_;
  Ref least_lanes_;
  std::vector<Part> parts_;
};

}  // namespace

Ref emit_lanes(const LlvmBuilder& out, const ir::Function& program, const Instruction& lanes,
               Refs operands, unsigned vector_bits, const OuterValue& outer) {
  std::map<ir::Value, Ref> values;
  for (const ir::Value value : free_values(lanes)) values[value] = outer(value);

  const size_t first_outer = operands.size();
  for (const auto& [value, scalar] : values) operands.push_back(scalar);
  std::vector<LLVMTypeRef> types;
  for (Ref operand : operands) types.push_back(LLVMTypeOf(operand));
  LLVMTypeRef type = LLVMFunctionType(out.scalar(Type::I64), types.data(), types.size(), 0);
  Ref function = LLVMAddFunction(
      LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(out))), "lanes", type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  for (const std::string_view name : {"noinline", "optnone"})
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(function, name));

  for (size_t index = first_outer; auto& [value, scalar] : values) {
    if (LLVMIsConstant(scalar) == 0) scalar = LLVMGetParam(function, index);
    ++index;
  }
  LaneEmitter(function, program, lanes, vector_bits, values).emit();
  return out.call(function, operands);
}

bool release_lanes(LLVMModuleRef module) {
  bool found = false;
  for (Ref each = LLVMGetFirstFunction(module); each != nullptr; each = LLVMGetNextFunction(each)) {
    found |= LLVMGetEnumAttributeAtIndex(each, LLVMAttributeFunctionIndex,
                                         attribute_kind("optnone")) != nullptr;
    LLVMRemoveEnumAttributeAtIndex(each, LLVMAttributeFunctionIndex, attribute_kind("optnone"));
  }
  return found;
}

}  // namespace pelemay::cpu
