#include "backend/llvm/recursions.hpp"

#include <cstddef>

namespace pelemay::cpu {
namespace {

constexpr int64_t kWordBytes = sizeof(uint64_t);
constexpr size_t kTop = offsetof(PelemayContext, frames);

int64_t words_of(Ref variable) {
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) > 64 ? 2 : 1;
}

}  // namespace

void Recursions::recursion(const std::function<void()>& body) {
  open_.push_back({out_.new_block("recursion"), {}});
  push({}, 0);
  LLVMBuildBr(out_, open_.back().start);
  LLVMPositionBuilderAtEnd(out_, open_.back().start);
  body();
  const std::vector<LLVMBasicBlockRef> returns = std::move(open_.back().returns);
  open_.pop_back();

  LLVMBasicBlockRef after = out_.new_block("after");
  Ref label = out_.load(out_.scalar(ir::Type::I64), context_.address(context_.get(kTop), -1));
  Ref choice = LLVMBuildSwitch(out_, label, after, returns.size());
  for (size_t i = 0; i < returns.size(); ++i)
    LLVMAddCase(choice, out_.word(static_cast<int64_t>(i) + 1), returns[i]);
  LLVMPositionBuilderAtEnd(out_, after);
  pop({});
}

void Recursions::recur(size_t levels, const Refs& plain, const Refs& terms) {
  if (plain.size() + terms.size() > PELEMAY_MOST_IN_FRAME)
    throw InternalError("a recursive call has too many values to keep");
  Open& target = open_.at(open_.size() - 1 - levels);
  target.returns.push_back(out_.new_block("return"));
  push(plain, target.returns.size());
  push_terms(terms);
  LLVMBuildBr(out_, target.start);

  LLVMPositionBuilderAtEnd(out_, target.returns.back());
  pop(plain);
  pop_terms(terms);
}

void Recursions::push(const Refs& variables, size_t label) {
  Ref end = context_.get(offsetof(PelemayContext, frames_end));
  out_.if_rarely(out_.compare(LLVMIntUGT, context_.get(kTop), end),
                 [&] { context_.call(pelemay_grow_frames, {}); });
  Ref frame = context_.get(kTop);
  int64_t words = 0;
  for (Ref variable : variables) {
    out_.store(out_.get(variable), context_.address(frame, words));
    words += words_of(variable);
  }
  out_.store(out_.word(static_cast<int64_t>(label)), context_.address(frame, words));
  context_.set(kTop, LLVMBuildAdd(out_, frame, out_.word(kWordBytes * (words + 1)), ""));
}

void Recursions::pop(const Refs& variables) {
  Ref top = context_.get(kTop);
  int64_t words = 1;
  for (size_t i = variables.size(); i-- > 0;) {
    words += words_of(variables[i]);
    out_.store(out_.load(LLVMGetAllocatedType(variables[i]), context_.address(top, -words)),
               variables[i]);
  }
  context_.set(kTop, LLVMBuildSub(out_, top, out_.word(kWordBytes * words), ""));
}

void Recursions::push_terms(const Refs& variables) {
  if (variables.empty()) return;
  if (variables.size() > PELEMAY_MOST_IN_FRAME)
    throw InternalError("a call has too many terms to keep");
  const auto top = [this] { return context_.get(offsetof(PelemayContext, saved_top)); };
  out_.if_rarely(out_.compare(LLVMIntUGT, top(), context_.get(offsetof(PelemayContext, saved_end))),
                 [&] { context_.call(pelemay_spill_terms, {}); });
  Ref first = top();
  for (size_t i = 0; i < variables.size(); ++i)
    out_.store(out_.get(variables[i]), context_.address(first, static_cast<int64_t>(i)));
  context_.set(offsetof(PelemayContext, saved_top),
               LLVMBuildAdd(out_, first, out_.word(kWordBytes * std::ssize(variables)), ""));
}

void Recursions::pop_terms(const Refs& variables) {
  if (variables.empty()) return;
  const auto lowest = [&] {
    return LLVMBuildSub(out_, context_.get(offsetof(PelemayContext, saved_top)),
                        out_.word(kWordBytes * std::ssize(variables)), "");
  };
  out_.if_rarely(
      out_.compare(LLVMIntULT, lowest(), context_.get(offsetof(PelemayContext, saved_begin))),
      [&] { context_.call(pelemay_refill_terms, {out_.word(std::ssize(variables))}); });
  Ref first = lowest();
  for (size_t i = 0; i < variables.size(); ++i)
    out_.store(out_.load(LLVMTypeOf(first), context_.address(first, static_cast<int64_t>(i))),
               variables[i]);
  context_.set(offsetof(PelemayContext, saved_top), first);
}

}  // namespace pelemay::cpu
