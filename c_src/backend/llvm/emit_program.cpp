#include "backend/llvm/emit_program.hpp"

#include <algorithm>
#include <cstddef>
#include <set>
#include <utility>

#include "backend/llvm/bytes.hpp"
#include "backend/llvm/effort.hpp"
#include "backend/llvm/emit_lanes.hpp"
#include "backend/llvm/emit_vector.hpp"
#include "backend/llvm/gamble.hpp"
#include "backend/llvm/operations.hpp"
#include "backend/llvm/recursions.hpp"
#include "compiler/analysis/liveness.hpp"
#include "compiler/ir/runtime_calls.hpp"
#include "compiler/refusals.hpp"
#include "erts/term_layout.h"
#include "pelemay/kernel_abi.h"

namespace pelemay::cpu {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Region;
using ir::Type;

class ProgramEmitter {
 public:
  ProgramEmitter(Ref function, const ir::Function& program, unsigned vector_bits,
                 const VectorMaths& maths)
      : out_(function),
        program_(program),
        vector_bits_(vector_bits),
        maths_(maths),
        live_(program),
        context_(out_, LLVMGetParam(function, 0)),
        recursions_(out_, context_),
        word_(out_.scalar(Type::I64)),
        values_(program.types.size()) {}

  void emit() {
    size_t most_roots = 1;
    size_t saved = 0;
    walk(program_.root, [&](const Instruction& each) {
      if (each.op == Op::Filter) filters_.insert(each.result());
      if (each.op != Op::Loop && each.op != Op::Recur && each.op != Op::Vector && !suspends(each))
        return;
      const size_t roots = live_.roots_at(each).size();
      most_roots = std::max(most_roots, roots);

      // Each of these places saves and restores every live value, so the code may be quadratic.
      constexpr size_t kInstructionsForEach = 4;
      saved += roots + (each.op == Op::Recur ? live_.frame_of(each).size() : 0);
      if (kInstructionsForEach * saved > kMostInstructions) refuse_size(each.location.line);
    });
    roots_ = out_.slot(LLVMArrayType2(word_, most_roots));
    context_.set(offsetof(PelemayContext, roots), roots_);

    fuel_ = out_.variable(context_.get(offsetof(PelemayContext, fuel)));
    body(program_.root);
    LLVMBuildRet(out_, status(PELEMAY_DONE));
  }

 private:
  static bool suspends(const Instruction& instruction) {
    return instruction.op == Op::RuntimeCall &&
           ir::kRuntimeCalls.at(static_cast<size_t>(instruction.immediate)).suspends;
  }

  static bool takes_elements_apart(const Instruction& loop) {
    bool found = false;
    walk(loop.regions[1], [&](const Instruction& each) {
      found |=
          each.op == Op::Loop || (each.op == Op::RuntimeCall && each.immediate == pelemay_find);
    });
    return found;
  }

  Refs body(const Region& region) {
    for (const Instruction& instruction : region.body) {
      const Refs results = emit(instruction);
      for (size_t i = 0; i < results.size(); ++i) define(instruction.results[i], results[i]);
    }
    return read(region.outputs);
  }

  // So that a pause or a return can change it.
  [[nodiscard]] bool needs_variable(ir::Value value) const {
    return program_.type_of(value) == Type::Ref || live_.is_in_a_frame(value);
  }

  void define(ir::Value value, Ref result) {
    values_[value.id] = needs_variable(value) ? out_.variable(result) : result;
  }

  Refs read(const ir::Values& values) {
    Refs refs;
    for (const ir::Value value : values)
      refs.push_back(needs_variable(value) ? out_.get(values_[value.id]) : values_[value.id]);
    return refs;
  }

  Refs emit(const Instruction& instruction) {
    const auto immediate = static_cast<int64_t>(instruction.immediate);
    if (instruction.op == Op::Get) return {out_.get(values_[instruction.operands[0].id])};
    if (gamble_ != nullptr && !Gamble::can_undo(instruction)) gamble_->leave_unless_passed();
    const Refs in = read(instruction.operands);
    switch (instruction.op) {
      case Op::Const:
        return {
            out_.scalar_constant(program_.type_of(instruction.result()), instruction.immediate)};
      case Op::If: return branch(instruction, in[0]);
      case Op::Vector: return {counted(vector(instruction, in[0], in[1]))};
      case Op::LoadBytes: return {load_bytes(out_, in[0], in[1], ir::Format::of_code(immediate))};
      case Op::StoreBytes:
        store_bytes(out_, in[0], in[1], ir::Format::of_code(immediate), in[2]);
        return {};
      case Op::SetContext: context_.set(immediate, in[0]); return {};
      case Op::Loop: loop(instruction); return {};
      case Op::Recursion:
        recursions_.recursion(live_.recurs(instruction), [&] { body(instruction.regions[0]); });
        return {};
      case Op::Scratch:
        return {LLVMBuildPtrToInt(out_, out_.slot(LLVMArrayType2(word_, immediate)), word_, "")};
      case Op::LaneLoop:
        return {counted(emit_lanes(out_, program_, instruction, {context_.address(in[0], 0), in[1]},
                                   vector_bits_,
                                   [this](ir::Value outer) { return read({outer})[0]; }))};
      case Op::Recur: recur(instruction); return {};
      case Op::Variable: values_[instruction.result().id] = out_.variable(in[0]); return {};
      case Op::Set: out_.store(in[1], values_[instruction.operands[0].id]); return {};
      case Op::Spend: {
        Ref time = LLVMBuildMul(out_, out_.word(immediate), in.empty() ? out_.word(1) : in[0], "");
        out_.store(LLVMBuildSub(out_, out_.get(fuel_), time, ""), fuel_);
        return {};
      }
      case Op::Check: check(in[0], instruction.bailout().status()); return {};
      case Op::IsFinite:
        if (immediate != 0) break;
        return {is_finite(in[0])};
      case Op::Context: return {context_.get(immediate)};
      case Op::Load:
        return {out_.load(out_.scalar(program_.type_of(instruction.result())),
                          context_.address(in[0], immediate))};
      case Op::SmallMapSize: return {small_map_size(in[0])};
      case Op::LoadTail: return {load_tail(in[0])};
      case Op::Store: out_.store(in[1], context_.address(in[0], immediate)); return {};
      case Op::BitsOfRef:
      case Op::RefOfBits: return {in[0]};
      case Op::RuntimeCall: {
        const auto runtime_call = static_cast<PelemayRuntimeCall>(immediate);
        context_.set(offsetof(PelemayContext, origin), out_.word(instruction.location.origin));
        // Its caller counts the task's work.
        if (runtime_call == pelemay_finish_task)
          context_.set(offsetof(PelemayContext, fuel), out_.get(fuel_));
        if (suspends(instruction))
          return call_with_roots(runtime_call, in, live_.roots_at(instruction));
        return ir::spends_fuel(runtime_call) ? call_with_fuel(runtime_call, in)
                                             : context_.call(runtime_call, in);
      }
      default:
        if (instruction.calls_library()) return {library_call(instruction, in)};
    }
    return {emit_operation(out_, instruction, program_.type_of(instruction.operands.at(0)),
                           program_.type_of(instruction.result()), in, nullptr)};
  }

  // A comparison with infinity would go through an integer register, in twice as many steps.
  Ref is_finite(Ref real) {
    Ref zero_or_nan = LLVMBuildFSub(out_, real, real, "");
    return out_.compare(LLVMRealORD, zero_or_nan, zero_or_nan);
  }

  Refs branch(const Instruction& instruction, Ref test) {
    const bool may_gamble = gamble_ == nullptr && filters_.contains(instruction.operands[0]);
    if (const auto stakes = may_gamble ? Gamble::stakes_of(instruction) : std::nullopt) {
      gamble(instruction.regions[0], test, *stakes);
      return {};
    }
    return out_.choose(
        test, [&] { return body(instruction.regions[0]); },
        [&] { return body(instruction.regions[1]); });
  }

  void gamble(const Region& then, Ref passed, const ir::Values& stakes) {
    Refs variables;
    for (const ir::Value variable : stakes) variables.push_back(values_[variable.id]);
    const Gamble own(out_, passed, variables);
    gamble_ = &own;
    body(then);
    gamble_ = nullptr;
    own.end();
  }

  void check(Ref holds, int64_t otherwise) {
    LLVMBasicBlockRef before = LLVMGetInsertBlock(out_);
    out_.if_rarely(LLVMBuildNot(out_, holds, ""), [&] {
      if (gamble_ != nullptr) gamble_->leave_unless_passed();
      LLVMBuildRet(out_, status(otherwise));
    });
    // Or LLVM branches on each operand, and one of them is a flattened branch's test.
    if (LLVMIsABinaryOperator(holds) != nullptr && LLVMGetInstructionOpcode(holds) == LLVMOr)
      mark_unpredictable(LLVMGetBasicBlockTerminator(before));
  }

  Ref counted(Ref iterations) {
    constexpr size_t kTotal = offsetof(PelemayContext, vector_iterations);
    context_.set(kTotal, LLVMBuildAdd(out_, context_.get(kTotal), iterations, ""));
    return iterations;
  }

  Ref vector(const Instruction& instruction, Ref count, Ref cost) {
    const VectorLoop loop{program_, instruction.regions[0], maths_,
                          [this](ir::Value outer) { return read({outer})[0]; }};
    Ref zero = out_.word(0);
    if (instruction.immediate == 0)
      return out_.select(emit_loop(out_, loop, zero, count), count, zero);

    const OutlinedLoop iterations = outline_loop(out_, loop);
    Ref step = out_.word(static_cast<int64_t>(instruction.immediate));
    const auto at_once = [&] {
      std::array arguments = {iterations.address, zero, count};
      Ref held = LLVMBuildCall2(out_, LLVMGlobalGetValueType(iterations.code), iterations.code,
                                arguments.data(), arguments.size(), "");
      return Refs{LLVMBuildMul(out_, held, count, "")};
    };
    const auto in_steps = [&] {
      const auto fill = [&](size_t offset, Ref value) {
        out_.store(value, out_.at(out_.integer_type(8), iterations.address,
                                  out_.word(static_cast<int64_t>(offset))));
      };
      fill(offsetof(PelemayParallelFor, code), iterations.code);
      fill(offsetof(PelemayParallelFor, step), step);
      fill(offsetof(PelemayParallelFor, cost), cost);
      Ref tag = out_.word(PELEMAY_INTEGER);
      return Refs{
          call_with_roots(pelemay_parallel_for,
                          {tag, LLVMBuildPtrToInt(out_, iterations.address, word_, ""), tag, count},
                          live_.roots_at(instruction))[1]};
    };
    return out_.choose(out_.compare(LLVMIntSLE, count, step), at_once, in_steps)[0];
  }

  // The poll is at the start of an iteration, so that an iteration which ends the loop can jump
  // straight out.
  void loop(const Instruction& instruction) {
    const bool outer = std::exchange(is_in_an_element_, is_in_an_element_ || walks_a_list_);
    const bool outer_walks = std::exchange(walks_a_list_, false);
    const bool outer_large = std::exchange(has_large_elements_, takes_elements_apart(instruction));
    out_.while_do([&] { return body(instruction.regions[0])[0]; },
                  [&] {
                    poll(instruction);
                    body(instruction.regions[1]);
                  });
    is_in_an_element_ = outer;
    walks_a_list_ = outer_walks;
    has_large_elements_ = outer_large;
  }

  // A garbage collection lays the parts of each element out between the list's cells. Where those
  // are far apart, a program reads too few of the lines for the processor to fetch them ahead.
  Ref load_tail(Ref cell) {
    constexpr int64_t kLeastGap = 160;
    constexpr int64_t kAhead = 4096;
    constexpr int kShift = 4;
    Ref tail = out_.load(word_, context_.address(cell, 1));
    walks_a_list_ = true;
    if (is_in_an_element_ || !has_large_elements_) return tail;

    Ref gap = LLVMBuildSub(out_, tail, cell, "");
    Ref over = LLVMBuildSub(out_, gap, out_.word(kLeastGap), "");
    out_.if_then(out_.compare(LLVMIntULT, over, out_.word(kAhead)), [&] {
      Ref step = LLVMBuildLShr(out_, gap, out_.word(kShift), "");
      for (int point = 0; point < 1 << kShift; ++point) {
        out_.prefetch(context_.address(cell, kAhead / 8));
        cell = LLVMBuildAdd(out_, cell, step, "");
      }
    });
    return tail;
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

  // Each remembers its last call, since in a loop its arguments often stay the same, and LLVM
  // cannot move it past the checks before it. It starts as if called on a NaN.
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

  void recur(const Instruction& instruction) {
    Refs plain;
    Refs terms;
    for (const ir::Value value : live_.frame_of(instruction))
      (program_.type_of(value) == Type::Ref ? terms : plain).push_back(values_[value.id]);
    recursions_.recur(static_cast<size_t>(instruction.immediate), plain, terms);
    poll(instruction);  // A long way back up starts no round.
  }

  void poll(const Instruction& around) {
    out_.if_rarely(out_.compare(LLVMIntSLT, out_.get(fuel_), out_.word(0)),
                   [&] { call_with_roots(pelemay_poll, {}, live_.roots_at(around)); });
  }

  Refs call_with_fuel(PelemayRuntimeCall runtime_call, const Refs& arguments) {
    context_.set(offsetof(PelemayContext, fuel), out_.get(fuel_));
    Refs results = context_.call(runtime_call, arguments);
    out_.store(context_.get(offsetof(PelemayContext, fuel)), fuel_);
    return results;
  }

  Refs call_with_roots(PelemayRuntimeCall runtime_call, const Refs& arguments,
                       const ir::Values& live) {
    const auto root = [&](size_t index) {
      return out_.at(word_, roots_, out_.word(static_cast<int64_t>(index)));
    };
    for (size_t i = 0; i < live.size(); ++i) out_.store(out_.get(values_[live[i].id]), root(i));
    context_.set(offsetof(PelemayContext, root_count), out_.word(std::ssize(live)));
    Refs results = call_with_fuel(runtime_call, arguments);
    for (size_t i = 0; i < live.size(); ++i)
      out_.store(out_.load(word_, root(i)), values_[live[i].id]);
    return results;
  }

  [[nodiscard]] Ref status(int64_t value) const {
    return LLVMConstInt(out_.integer_type(32), value, 0);
  }

  LlvmBuilder out_;
  const ir::Function& program_;
  unsigned vector_bits_;
  const VectorMaths& maths_;
  Liveness live_;
  Context context_;
  Recursions recursions_;
  LLVMTypeRef word_;
  Refs values_;  // the slot, for a variable or what needs one
  Ref roots_ = nullptr;

  Ref fuel_ = nullptr;

  // Whether the loop in hand has taken a list's tail, and whether one around it has.
  bool walks_a_list_ = false;
  bool is_in_an_element_ = false;
  bool has_large_elements_ = false;

  std::set<ir::Value> filters_;
  const Gamble* gamble_ = nullptr;
};

}  // namespace

void emit_program(LLVMValueRef function, const ir::Function& program, unsigned vector_bits,
                  const VectorMaths& maths) {
  ProgramEmitter(function, program, vector_bits, maths).emit();
}

}  // namespace pelemay::cpu
