#include "backend/llvm/emit_vector.hpp"

#include <map>

#include "backend/llvm/bytes.hpp"
#include "backend/llvm/operations.hpp"
#include "backend/llvm/vector_checks.hpp"
#include "compiler/analysis/definitions.hpp"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Type;

class IterationEmitter {
 public:
  IterationEmitter(const LlvmBuilder& out, const VectorLoop& loop)
      : out_(out), loop_(loop), checks_(out) {}

  Refs emit(Ref from, Ref to, const Refs& carried) {
    Ref next = out_.variable(from);
    LLVMBasicBlockRef preheader = LLVMGetInsertBlock(out_);
    out_.while_do([&] { return out_.compare(LLVMIntSLT, out_.get(next), to); },
                  [&] {
                    index_ = out_.get(next);
                    define(loop_.vector.parameters, out_.get(carried));
                    out_.store(body(loop_.vector.regions[0]), carried);
                    out_.store(LLVMBuildNSWAdd(out_, index_, out_.word(1), ""), next);
                  });
    Refs results = out_.get(carried);
    results.push_back(checks_.all_held(preheader));
    return results;
  }

 private:
  Refs body(const ir::Region& region) {
    for (const Instruction& each : region.body)
      define(each.results, step(each, read(each.operands)));
    return read(region.outputs);
  }

  void define(const ir::Values& values, const Refs& refs) {
    for (size_t i = 0; i < refs.size(); ++i) values_[values[i]] = refs[i];
  }

  Refs read(const ir::Values& values) {
    Refs refs;
    for (const ir::Value value : values)
      refs.push_back(values_.contains(value) ? values_.at(value) : loop_.outer(value));
    return refs;
  }

  Refs step(const Instruction& instruction, const Refs& in) {
    const ir::Format format = ir::Format::of_code(instruction.immediate);
    switch (instruction.op) {
      case Op::If:
        return out_.choose(
            in[0], [&] { return body(instruction.regions[0]); },
            [&] { return body(instruction.regions[1]); });
      case Op::Index: return {index_};
      case Op::Check: checks_.require(in[0]); return {};
      case Op::LoadBytes: return {load_bytes(out_, in[0], in[1], format)};
      case Op::StoreBytes: store_bytes(out_, in[0], in[1], format, in[2]); return {};
      default:
        if (loop_.maths.serves(instruction))
          return {loop_.maths.call(out_, instruction.math(), in)};
        if (instruction.calls_library())
          return {out_.library_call(name_of(instruction.math()), in)};
        return {emit_operation(out_, instruction, loop_.program.type_of(instruction.operands.at(0)),
                               loop_.program.type_of(instruction.result()), in, nullptr)};
    }
  }

  const LlvmBuilder& out_;
  const VectorLoop& loop_;
  VectorChecks checks_;
  std::map<ir::Value, Ref> values_;
  Ref index_ = nullptr;
};

}  // namespace

Refs emit_loop(const LlvmBuilder& out, const VectorLoop& loop, Ref from, Ref to, Refs initial) {
  return IterationEmitter(out, loop).emit(from, to, out.variables(std::move(initial)));
}

OutlinedLoop outline_loop(const LlvmBuilder& out, const VectorLoop& loop) {
  LLVMTypeRef word = out.scalar(Type::I64);
  std::map<ir::Value, Ref> passed;
  std::vector fields = {LLVMArrayType2(out.integer_type(8), sizeof(PelemayParallelFor))};
  for (const ir::Value value : free_values(loop.vector)) {
    passed[value] = loop.outer(value);
    fields.push_back(LLVMTypeOf(passed[value]));
  }
  LLVMTypeRef record =
      LLVMStructTypeInContext(LLVMGetTypeContext(word), fields.data(), fields.size(), 0);
  Ref address = out.slot(record);

  std::array parameters = {LLVMTypeOf(address), word, word};
  Ref code =
      LLVMAddFunction(LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(out))),
                      "rounds", LLVMFunctionType(word, parameters.data(), parameters.size(), 0));
  LLVMSetLinkage(code, LLVMInternalLinkage);
  const LlvmBuilder inner(code);
  unsigned field = 0;
  for (auto& [value, ref] : passed) {
    ++field;
    if (LLVMIsConstant(ref) != 0) continue;
    out.store(ref, LLVMBuildStructGEP2(out, record, address, field, ""));
    ref = inner.load(LLVMTypeOf(ref),
                     LLVMBuildStructGEP2(inner, record, LLVMGetParam(code, 0), field, ""));
  }
  const VectorLoop own{loop.program, loop.vector, loop.maths,
                       [&](ir::Value value) { return passed.at(value); }};
  Ref held = emit_loop(inner, own, LLVMGetParam(code, 1), LLVMGetParam(code, 2), {})[0];
  LLVMBuildRet(inner, LLVMBuildZExt(inner, held, word, ""));
  return {code, address};
}

}  // namespace pelemay::cpu
