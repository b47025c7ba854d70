#include "backend/llvm/emit_program.hpp"

#include <cstddef>

#include "backend/llvm/bytes.hpp"
#include "backend/llvm/emit_lanes.hpp"
#include "backend/llvm/emit_vector.hpp"
#include "backend/llvm/operations.hpp"
#include "backend/llvm/recursions.hpp"
#include "compiler/analysis/liveness.hpp"
#include "compiler/ir/runtime_calls.hpp"
#include "erts/term_layout.h"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Type;

constexpr size_t kTop = offsetof(PelemayContext, heap_top);
constexpr size_t kFuel = offsetof(PelemayContext, fuel);

// A Procedure is one that has been emitted. If it cannot suspend, its caller's terms stay put.
struct Procedure {
  Ref code = nullptr;
  bool may_suspend = false;
};

std::vector<size_t> busy_fields(const Region& code) {
  std::vector<size_t> fields = {kFuel};
  if (contains(code, Op::Allocate)) fields.push_back(kTop);
  if (contains(code, Op::Recur))
    fields.insert(fields.end(),
                  {offsetof(PelemayContext, frames), offsetof(PelemayContext, saved_top)});
  return fields;
}

class ProgramEmitter {
 public:
  ProgramEmitter(Ref function, const ir::Function& program, unsigned vector_bits,
                 const VectorMaths& maths, std::span<const Procedure> procedures)
      : out_(function),
        function_(function),
        program_(program),
        vector_bits_(vector_bits),
        maths_(maths),
        procedures_(procedures),
        live_(program),
        context_(out_, LLVMGetParam(function, 0), busy_fields(program.root)),
        recursions_(out_, context_),
        word_(out_.scalar(Type::I64)),
        values_(program.types.size()),
        slots_(program.types.size()) {}

  // `emit` returns whether the function may suspend.
  bool emit() {
    roots_ = out_.slot(LLVMArrayType2(word_, live_.most_roots() + 1));
    atoms_ = context_.get(offsetof(PelemayContext, atoms));
    body(program_.root);
    if (!is_procedure()) leave({});
    return may_suspend_;
  }

 private:
  // The region of a Masked runs whatever its mask, until it comes to something that would show.
  struct Speculation {
    Ref mask;
    LLVMBasicBlockRef end;
  };

  Refs body(const Region& region) {
    for (const Instruction& instruction : region.body)
      define(instruction.results, emit(instruction));
    return read(region.outputs);
  }

  void define(const ir::Values& values, const Refs& refs) {
    for (size_t i = 0; i < refs.size(); ++i) {
      const uint32_t id = values[i].id;
      if (live_.is_saved(values[i])) slots_[id] = out_.variable(refs[i]);
      values_[id] = refs[i];
    }
  }

  Refs read(const ir::Values& values) {
    Refs refs;
    for (const ir::Value value : values)
      refs.push_back(slots_[value.id] != nullptr ? out_.get(slots_[value.id]) : values_[value.id]);
    return refs;
  }

  Refs emit(const Instruction& instruction) {
    const auto immediate = static_cast<int64_t>(instruction.immediate);

    if (!instruction.can_speculate()) end_speculation();
    if (instruction.op == Op::Set) {
      out_.store(read({instruction.operands[1]})[0], slots_[instruction.operands[0].id]);
      return {};
    }
    Refs in = read(instruction.operands);
    switch (instruction.op) {
      case Op::Const:
        return {
            out_.scalar_constant(program_.type_of(instruction.result()), instruction.immediate)};
      case Op::If: branch(instruction, in[0]); return {};
      case Op::Masked: return masked(instruction, in[0]);
      case Op::Loop: return loop(instruction, in);
      case Op::Recursion: recursions_.recursion([&] { body(instruction.regions[0]); }); return {};
      case Op::Recur: recur(instruction); return {};
      case Op::Invoke: invoke(instruction, in); return {};
      case Op::Parameter: return {LLVMGetParam(function_, ++parameters_)};
      case Op::Return: give_back(in); return {};
      case Op::Variable: slots_[instruction.result().id] = out_.variable(in[0]); return {};
      case Op::Get: return in;
      case Op::Vector: return counted(vector(instruction, in));
      case Op::LaneLoop:
        return counted(
            {emit_lanes(out_, program_, instruction, {context_.address(in[0], 0), in[1], in[2]},
                        vector_bits_, outer())});
      case Op::LoadBytes: return {load_bytes(out_, in[0], in[1], ir::Format::of_code(immediate))};
      case Op::StoreBytes:
        store_bytes(out_, in[0], in[1], ir::Format::of_code(immediate), in[2]);
        return {};
      case Op::SetContext: context_.set(immediate, in[0]); return {};
      case Op::Static: return {new_static()};
      case Op::Allocate: return {allocate(instruction, in[0])};
      case Op::CopyWords: copy_words(in[0], in[1], in[2]); return {};
      case Op::AtomBits: return {atom_bits(in[0])};
      case Op::Scratch:
        return {LLVMBuildPtrToInt(out_, out_.slot(LLVMArrayType2(word_, immediate)), word_, "")};
      case Op::Prefetch: prefetch(in[0], in[1]); return {};
      case Op::Spend: {
        Ref time = LLVMBuildMul(out_, out_.word(immediate), in.empty() ? out_.word(1) : in[0], "");
        context_.set(kFuel, LLVMBuildSub(out_, context_.get(kFuel), time, ""));
        return {};
      }
      case Op::Check: check(in[0], instruction.bailout()); return {};
      case Op::IsFinite:
        if (immediate != 0) break;
        return {is_finite(in[0])};
      case Op::Context: return {context_.get(immediate)};
      case Op::Load:
        return {out_.load(out_.scalar(program_.type_of(instruction.result())),
                          context_.address(in[0], immediate))};
      case Op::SmallMapSize: return {small_map_size(in[0])};
      case Op::LoadTail: return {out_.load(word_, context_.address(in[0], 1))};
      case Op::Store: out_.store(in[1], context_.address(in[0], immediate)); return {};
      case Op::Anchor:
      case Op::BitsOfRef:
      case Op::RefOfBits: return {in[0]};
      case Op::RuntimeCall: return runtime_call(instruction, in);
      default:
        if (instruction.calls_library()) return {library_call(instruction, in)};
    }
    return {emit_operation(out_, instruction, program_.type_of(instruction.operands.at(0)),
                           program_.type_of(instruction.result()), in, nullptr)};
  }

  [[nodiscard]] bool is_procedure() const {
    return LLVMGetFunctionCallConv(function_) == LLVMFastCallConv;
  }

  // Older terms may point to the newest, so the VM must know of those even after a bailout.
  void leave(Bailout why) {
    if (is_procedure()) {
      context_.call(pelemay_bail_out, {out_.word(why.status())});
      LLVMBuildUnreachable(out_);
      return;
    }
    context_.flush();
    LLVMBuildRet(out_, out_.status(why));
  }

  void give_back(const Refs& results) {
    Ref all = LLVMGetPoison(LLVMGetReturnType(LLVMGlobalGetValueType(function_)));
    for (unsigned i = 0; i < results.size(); ++i)
      all = LLVMBuildInsertValue(out_, all, results[i], i, "");
    context_.flush();
    LLVMBuildRet(out_, all);
  }

  // Calls with no loop among them may still take exponential time, so each is followed by a poll.
  void invoke(const Instruction& call, const Refs& arguments) {
    const Procedure& callee = procedures_[static_cast<size_t>(call.immediate)];
    Refs terms;
    for (const ir::Value value : callee.may_suspend ? live_.frame_of(call) : ir::Values{})
      terms.push_back(slots_[value.id]);
    recursions_.push_terms(terms);
    define(call.results, context_.invoke(callee.code, arguments));
    recursions_.pop_terms(terms);
    poll(call);
  }

  Ref new_static() {
    Ref word = LLVMAddGlobal(LLVMGetGlobalParent(function_), word_, "static");
    LLVMSetLinkage(word, LLVMInternalLinkage);
    LLVMSetInitializer(word, out_.word(0));
    return LLVMBuildPtrToInt(out_, word, word_, "");
  }

  Ref allocate(const Instruction& instruction, Ref words) {
    Ref bytes = LLVMBuildShl(out_, words, out_.word(3), "");
    const auto next = [&] { return LLVMBuildAdd(out_, context_.get(kTop), bytes, ""); };
    Ref end = context_.get(offsetof(PelemayContext, heap_end));
    out_.if_rarely(out_.compare(LLVMIntUGT, next(), end), [&] {
      note_origin(instruction);
      context_.call(pelemay_grow_heap, {words});
    });
    Ref address = context_.get(kTop);
    context_.set(kTop, next());
    return address;
  }

  // The last four words overlap those before them, so that no step is shorter than a vector.
  void copy_words(Ref to, Ref from, Ref count) {
    constexpr int kStep = 4;
    const auto copy = [&](Ref index) {
      const auto at = [&](Ref base) { return out_.at(word_, context_.address(base, 0), index); };
      out_.store(out_.load(LLVMVectorType(word_, kStep), at(from)), at(to));
    };
    Ref last = LLVMBuildSub(out_, count, out_.word(kStep), "");
    Ref done = out_.variable(out_.word(0));
    out_.while_do([&] { return out_.compare(LLVMIntSLT, out_.get(done), last); },
                  [&] {
                    copy(out_.get(done));
                    out_.store(LLVMBuildAdd(out_, out_.get(done), out_.word(kStep), ""), done);
                  });
    copy(last);
  }

  // The table never changes, so LLVM may merge and move these loads.
  Ref atom_bits(Ref index) {
    Ref load = out_.load(word_, out_.at(word_, context_.address(atoms_, 0), index));
    mark(load, "invariant.load");
    return load;
  }

  // A comparison with infinity would go through an integer register, in twice as many steps.
  Ref is_finite(Ref real) {
    Ref zero_or_nan = LLVMBuildFSub(out_, real, real, "");
    return out_.compare(LLVMRealORD, zero_or_nan, zero_or_nan);
  }

  // The results live in slots. Phis would be simpler, but in code that is too large to optimise
  // each takes stack of its own. An inner If that passes its result on shares the slot.
  void branch(const Instruction& instruction, Ref test) {
    for (const ir::Value result : instruction.results) {
      Ref& slot = slots_[result.id];
      if (slot == nullptr) slot = out_.slot(out_.scalar(program_.type_of(result)));
    }
    const auto side = [&](size_t index) {
      return [&, index] { return emit_side(instruction, instruction.regions[index]), Refs{}; };
    };
    out_.choose(test, side(0), side(1));
  }

  void emit_side(const Instruction& branch, const Region& side) {
    const auto slot = [&](size_t index) { return slots_[branch.results[index].id]; };
    std::set<ir::Value> inner;
    for (const Instruction& each : side.body) {
      if (each.op == Op::If) inner.insert(each.results.begin(), each.results.end());
    }
    for (size_t i = 0; i < side.outputs.size(); ++i) {
      if (inner.erase(side.outputs[i]) > 0) slots_[side.outputs[i].id] = slot(i);
    }
    for (const Instruction& each : side.body) define(each.results, emit(each));
    for (size_t i = 0; i < side.outputs.size(); ++i) {
      const ir::Value output = side.outputs[i];
      if (slots_[output.id] != slot(i)) out_.store(read({output})[0], slot(i));
    }
  }

  Refs masked(const Instruction& instruction, Ref mask) {
    Refs results;
    for (const ir::Value result : instruction.results)
      results.push_back(out_.variable(LLVMConstNull(out_.scalar(program_.type_of(result)))));
    LLVMBasicBlockRef end = out_.new_block("speculated");
    speculation_ = {mask, end};
    out_.store(body(instruction.regions[0]), results);
    speculation_.reset();
    LLVMBuildBr(out_, end);
    LLVMPositionBuilderAtEnd(out_, end);
    return out_.get(results);
  }

  void end_speculation() const {
    if (!speculation_) return;
    out_.if_then(LLVMBuildNot(out_, speculation_->mask, ""),
                 [end = speculation_->end, this] { LLVMBuildBr(out_, end); });
  }

  void check(Ref holds, Bailout otherwise) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(out_);
    out_.if_rarely(LLVMBuildNot(out_, holds, ""), [&] {
      end_speculation();
      leave(otherwise);
    });
    // LLVM would branch on each operand, and one of them is the mask of a converted branch.
    if (LLVMIsABinaryOperator(holds) != nullptr && LLVMGetInstructionOpcode(holds) == LLVMOr)
      mark(LLVMGetBasicBlockTerminator(before), "unpredictable");
  }

  // The poll is at the start of the body, so an iteration that ends the loop can jump straight out.
  Refs loop(const Instruction& instruction, const Refs& initial) {
    const Refs carried = out_.variables(initial);
    for (size_t i = 0; i < carried.size(); ++i) slots_[instruction.parameters[i].id] = carried[i];
    out_.while_do([&] { return body(instruction.regions[0])[0]; },
                  [&] {
                    poll(instruction);
                    out_.store(body(instruction.regions[1]), carried);
                  });
    return read(instruction.parameters);
  }

  void recur(const Instruction& instruction) {
    Refs plain;
    Refs terms;
    for (const ir::Value value : live_.frame_of(instruction))
      (program_.type_of(value) == Type::Ref ? terms : plain).push_back(slots_[value.id]);
    recursions_.recur(static_cast<size_t>(instruction.immediate), plain, terms);
    poll(instruction);  // A long way back up starts no iteration.
  }

  // The last result of a vector loop is its number of iterations.
  Refs counted(Refs results) {
    constexpr size_t kTotal = offsetof(PelemayContext, vector_iterations);
    context_.set(kTotal, LLVMBuildAdd(out_, context_.get(kTotal), results.back(), ""));
    return results;
  }

  OuterValue outer() {
    return [this](ir::Value value) { return read({value})[0]; };
  }

  // A long Vector goes to the runtime, which polls between its steps and may share them out.
  Refs vector(const Instruction& instruction, const Refs& in) {
    const VectorLoop loop{program_, instruction, maths_, outer()};
    Ref count = in[0];
    Ref zero = out_.word(0);
    if (instruction.immediate == 0) {
      Refs results = emit_loop(out_, loop, zero, count, {in.begin() + 2, in.end()});
      results.back() = out_.select(results.back(), count, zero);
      return results;
    }

    const OutlinedLoop outlined = outline_loop(out_, loop);
    Ref step = out_.word(static_cast<int64_t>(instruction.immediate));
    const auto at_once = [&] {
      return Refs{
          LLVMBuildMul(out_, out_.call(outlined.code, {outlined.address, zero, count}), count, "")};
    };
    const auto in_steps = [&] {
      out_.store(outlined.code, out_.field(outlined.address, offsetof(PelemayParallelFor, code)));
      out_.store(step, out_.field(outlined.address, offsetof(PelemayParallelFor, step)));
      out_.store(in[1], out_.field(outlined.address, offsetof(PelemayParallelFor, cost)));
      Ref address = LLVMBuildPtrToInt(out_, outlined.address, word_, "");
      return Refs{call_with_roots(pelemay_parallel_for, {address, count}, instruction)[0]};
    };
    return out_.choose(out_.compare(LLVMIntSLE, count, step), at_once, in_steps);
  }

  // The count is fixed, since a loop over the lines would mispredict where elements vary in size.
  void prefetch(Ref from, Ref to) {
    constexpr int kPoints = 16;
    Ref step = LLVMBuildUDiv(out_, LLVMBuildSub(out_, to, from, ""), out_.word(kPoints), "");
    for (int point = 0; point < kPoints; ++point) {
      out_.prefetch(context_.address(from, 0));
      from = LLVMBuildAdd(out_, from, step, "");
    }
  }

  Ref small_map_size(Ref term) {
    const auto word = [&](int index) {
      return out_.load(
          word_,
          context_.address(LLVMBuildSub(out_, term, out_.word(PELEMAY_BOXED_TAG), ""), index));
    };
    Ref size = out_.variable(out_.word(0));
    Ref tag = LLVMBuildAnd(out_, term, out_.word(PELEMAY_PRIMARY_MASK), "");
    out_.if_then(out_.compare(LLVMIntEQ, tag, out_.word(PELEMAY_BOXED_TAG)), [&] {
      Ref header = context_.get(offsetof(PelemayContext, small_map_header));
      out_.if_then(out_.compare(LLVMIntEQ, word(0), header),
                   [&] { out_.store(word(PELEMAY_SMALL_MAP_SIZE), size); });
    });
    return out_.get(size);
  }

  // Each call of libm remembers its last result, since in a loop its arguments often stay the same,
  // and LLVM cannot move it past the checks before it. It starts as if it had been called on a NaN.
  Ref library_call(const Instruction& instruction, const Refs& arguments) {
    Refs lasts;
    Ref differs = out_.scalar_constant(Type::Bool, 0);
    for (Ref argument : arguments) {
      lasts.push_back(out_.lasting_variable(out_.word(-1)));
      differs = LLVMBuildOr(out_, differs,
                            out_.compare(LLVMIntNE, out_.get(lasts.back()),
                                         LLVMBuildBitCast(out_, argument, word_, "")),
                            "");
    }
    Ref result = out_.lasting_variable(out_.scalar_constant(Type::F64, -1));
    out_.if_then(differs, [&] {
      for (size_t i = 0; i < lasts.size(); ++i)
        out_.store(LLVMBuildBitCast(out_, arguments[i], word_, ""), lasts[i]);
      out_.store(out_.library_call(name_of(instruction.math()), arguments), result);
    });
    return out_.get(result);
  }

  void note_origin(const Instruction& instruction) {
    context_.set(offsetof(PelemayContext, origin), out_.word(instruction.location.origin));
  }

  Refs runtime_call(const Instruction& instruction, const Refs& arguments) {
    const auto callee = static_cast<PelemayRuntimeCall>(instruction.immediate);
    note_origin(instruction);
    return ir::kRuntimeCalls.at(callee).suspends ? call_with_roots(callee, arguments, instruction)
                                                 : context_.call(callee, arguments);
  }

  void poll(const Instruction& point) {
    out_.if_rarely(out_.compare(LLVMIntSLT, context_.get(kFuel), out_.word(0)),
                   [&] { call_with_roots(pelemay_poll, {}, point); });
  }

  Refs call_with_roots(PelemayRuntimeCall callee, const Refs& arguments, const Instruction& point) {
    const ir::Values& live = live_.roots_at(point);
    const auto root = [&](size_t index) { return out_.field(roots_, index * sizeof(uint64_t)); };
    for (size_t i = 0; i < live.size(); ++i) out_.store(out_.get(slots_[live[i].id]), root(i));
    context_.set(offsetof(PelemayContext, root_count), out_.word(std::ssize(live)));
    context_.set(offsetof(PelemayContext, roots), roots_);
    may_suspend_ = true;
    Refs results = context_.call(callee, arguments);
    for (size_t i = 0; i < live.size(); ++i)
      out_.store(out_.load(word_, root(i)), slots_[live[i].id]);
    return results;
  }

  LlvmBuilder out_;
  Ref function_;
  const ir::Function& program_;
  unsigned vector_bits_;
  const VectorMaths& maths_;
  std::span<const Procedure> procedures_;
  ir::Liveness live_;
  Context context_;
  Recursions recursions_;
  LLVMTypeRef word_;
  Refs values_;
  Refs slots_;  // of the values that are kept in memory
  Ref roots_ = nullptr;
  unsigned parameters_ = 0;
  bool may_suspend_ = false;
  Ref atoms_ = nullptr;
  std::optional<Speculation> speculation_;
};

Ref declare(Ref kernel, const ir::Function& procedure, size_t number) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(kernel));
  std::vector parameters = {LLVMTypeOf(LLVMGetParam(kernel, 0))};
  std::vector<LLVMTypeRef> results;
  for (const Instruction& each : procedure.root.body) {
    if (each.op == Op::Parameter)
      parameters.push_back(scalar_type(context, procedure.type_of(each.result())));
    for (const ir::Value value : each.op == Op::Return ? each.operands : ir::Values{})
      results.push_back(scalar_type(context, procedure.type_of(value)));
  }
  LLVMTypeRef all = LLVMStructTypeInContext(context, results.data(), results.size(), 0);
  size_t length = 0;
  const std::string name = LLVMGetValueName2(kernel, &length) + (".p" + std::to_string(number));
  Ref code = LLVMAddFunction(LLVMGetGlobalParent(kernel), name.c_str(),
                             LLVMFunctionType(all, parameters.data(), parameters.size(), 0));
  LLVMSetLinkage(code, LLVMInternalLinkage);
  LLVMSetFunctionCallConv(code, LLVMFastCallConv);
  return code;
}

// This gives how many functions may be under way at once, from `function` down. It leaves a 0 for
// each procedure that is never reached.
size_t depth_from(const ir::Function& function, const ir::Function& kernel,
                  std::vector<size_t>& depths) {
  size_t deepest = 0;
  walk(function.root, [&](const Instruction& each) {
    if (each.op != Op::Invoke) return;
    const auto number = static_cast<size_t>(each.immediate);
    if (depths[number] == 0) depths[number] = depth_from(kernel.procedures[number], kernel, depths);
    deepest = std::max(deepest, depths[number]);
  });
  return deepest + 1;
}

}  // namespace

size_t emit_program(LLVMValueRef function, const ir::Function& program, unsigned vector_bits,
                    const VectorMaths& maths) {
  std::vector<size_t> depths(program.procedures.size());
  const size_t depth = depth_from(program, program, depths);
  std::vector<Procedure> procedures(depths.size());
  for (size_t i = 0; i < depths.size(); ++i) {
    if (depths[i] == 0) continue;
    Ref code = declare(function, program.procedures[i], i);
    procedures[i] = {
        code, ProgramEmitter(code, program.procedures[i], vector_bits, maths, procedures).emit()};
  }
  ProgramEmitter(function, program, vector_bits, maths, procedures).emit();
  return depth;
}

}  // namespace pelemay::cpu
