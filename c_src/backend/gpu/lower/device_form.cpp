#include "backend/gpu/lower/device_form.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "backend/gpu/lower/additive.hpp"
#include "compiler/analysis/definitions.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/refusals.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Combine = DevicePlan::Combine;

[[noreturn]] void refuse_state() { refuse_device("each of its elements depends on those before"); }

[[noreturn]] void refuse_result() {
  refuse_device("its result is no list, binary, array, sum, count, minimum or maximum");
}

class KernelForm : public Rewriter {
 public:
  KernelForm(const Function& lowered, DevicePlan& plan) : Rewriter(lowered), plan_(plan) {
    walk(lowered.root, [this](const Instruction& each) {
      if (each.op == Op::EachElement) axes_.push_back(&each);
    });
    if (axes_.empty()) refuse_device("it walks no input");
  }

  void find_combiner(std::optional<Value> combined) {
    const Value result = source_.root.body.back().operands.at(0);
    if (combined) {
      if (result != *combined) refuse_result();
    } else if (of(result).op == Op::Get) {
      find_sum(of(result).operands[0]);
    } else {
      find_list(result);
    }
  }

 private:
  [[nodiscard]] const Instruction& of(Value value) const { return definitions_.of(value); }
  [[nodiscard]] const Region& innermost() const { return axes_.back()->regions[0]; }

  void find_sum(Value variable) {
    const Values& start = of(variable).operands;
    const auto is_zero = [this](const Instruction& boxed) {
      return boxed.op == Op::Box && definitions_.constant(boxed.operands[0]) == 0 &&
             source_.type_of(boxed.operands[0]) != Type::Bool;
    };
    const auto additions = additions_to(variable, innermost());
    if (!additions || start.empty()) refuse_state();
    if (!is_zero(of(start[0]))) refuse_device("its sum does not start from a literal zero");
    plan_.combine = Combine::Sum;
    plan_.adds_once = *additions <= 1;
    sum_ = variable;
    dropped_.insert(variable);
  }

  // `drop_list` leaves a list out of the kernel, and returns the one instruction that appends to
  // it.
  const Instruction& drop_list(Value list) {
    const Instruction& end = of(list);
    if (end.op != Op::ListEnd || of(end.operands[1]).op != Op::EmptyList) refuse_result();
    dropped_.insert({list, end.operands[0]});
    std::vector<const Instruction*> appends;
    walk(source_.root, [&](const Instruction& each) {
      if (each.op == Op::ListAppend && each.operands[0] == end.operands[0])
        appends.push_back(&each);
    });
    if (appends.size() != 1) refuse_result();
    return *appends[0];
  }

  void find_list(Value result) {
    append_ = &drop_list(result);
    const auto& first_axis = axes_[0]->regions[0].body;
    if (axes_.size() > 1 && &first_axis.back() == append_) {
      plan_.combine = Combine::Rows;
      row_append_ = std::exchange(append_, &drop_list(append_->operands[1]));
    }
    if (of(append_->operands[1]).op == Op::ListEnd)
      refuse_device("each of its results is a list of its own making");
  }

  void rewrite(const Instruction& instruction) override {
    const Op op = instruction.op;
    if (has_ended_) return check_after_the_loop(instruction);
    if (op == Op::EachElement) return axis(instruction);
    const auto is_dropped = [this](Value value) { return dropped_.contains(value); };
    if (&instruction == row_append_ || std::ranges::any_of(instruction.results, is_dropped)) return;

    const bool emits = &instruction == append_ || op == Op::Emit;
    if (emits && (open_axes_ < axes_.size() || loops_ > 0))
      refuse_device("an element may give several results");
    if (op == Op::Best && open_axes_ < axes_.size()) refuse_state();
    if (emits) return out_.effect(Op::Emit, {renamed(instruction.operands.back())});

    if (std::ranges::any_of(instruction.operands, is_dropped)) refuse_state();
    if (op == Op::Variable || op == Op::ListStart) local_.insert(instruction.result());
    if ((op == Op::Set || op == Op::ListAppend) && !local_.contains(instruction.operands[0]))
      refuse_state();
    loops_ += op == Op::Loop ? 1 : 0;
    copy(instruction);
    loops_ -= op == Op::Loop ? 1 : 0;
  }

  // Two axes become one EachElement, so each pair of elements repeats the code of the first axis.
  void axis(const Instruction& instruction) {
    const bool is_first = open_axes_++ == 0;
    if (!is_first && out_.depth() != 2) refuse_device("its inner loop is in a branch");
    if (is_first) out_.open();
    std::set<Value> outer = std::exchange(local_, {});
    if (sum_ && open_axes_ == axes_.size()) {
      sum_of_element(*sum_);
    } else {
      rewrite_body(instruction.regions[0]);
    }
    local_ = std::move(outer);
    --open_axes_;
    if (!is_first) return;

    out_.nest(Op::EachElement, {}, out_.close());
    has_ended_ = true;
  }

  void sum_of_element(Value sum) {
    dropped_.erase(sum);
    local_.insert(sum);
    copy(of(sum));
    rewrite_body(innermost());
    out_.effect(Op::Sum, {out_.get(renamed(sum))});
    dropped_.insert(sum);
  }

  void check_after_the_loop(const Instruction& instruction) const {
    constexpr std::array kHarmless = {Op::Const, Op::Box,       Op::Atom,    Op::Variable,
                                      Op::Get,   Op::EmptyList, Op::ListEnd, Op::Spend};
    if (&instruction != &source_.root.body.back() &&
        std::ranges::find(kHarmless, instruction.op) == kHarmless.end())
      refuse_result();
  }

  DevicePlan& plan_;
  Definitions definitions_{source_};
  std::vector<const Instruction*> axes_;
  std::set<Value> dropped_;  // the lists and the sum that combined the results
  std::set<Value> local_;    // the variables and lists that belong to one element
  std::optional<Value> sum_;
  const Instruction* append_ = nullptr;
  const Instruction* row_append_ = nullptr;
  size_t open_axes_ = 0;
  int loops_ = 0;
  bool has_ended_ = false;
};

}  // namespace

void form_device_kernel(const Function& lowered, DevicePlan& plan, std::optional<Value> combined) {
  KernelForm form(lowered, plan);
  form.find_combiner(combined);
  plan.kernel = form.run();
}

}  // namespace pelemay
