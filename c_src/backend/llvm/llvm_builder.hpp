// An LlvmBuilder builds LLVM instructions that work on all the lanes of a vector at once. With one
// lane, as in a program or before a block's loop, values are plain scalars.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "backend/llvm/llvm.hpp"
#include "compiler/ir/ir.hpp"

namespace pelemay::cpu {

using Ref = LLVMValueRef;
using Refs = std::vector<Ref>;
// This gives the code of a value from before a loop that is emitted by itself.
using OuterValue = std::function<Ref(ir::Value)>;

LLVMTypeRef scalar_type(LLVMContextRef context, ir::Type type);
LLVMAttributeRef attribute(Ref any_value, std::string_view name);
unsigned attribute_kind(std::string_view name);

class LlvmBuilder {
 public:
  explicit LlvmBuilder(Ref function);

  // This lets it be passed to the C API's LLVMBuild functions.
  operator LLVMBuilderRef() const { return builder_.get(); }

  [[nodiscard]] unsigned count() const { return count_; }
  // With fewer `bits`, a lane holds only words that fit them.
  void set_count(unsigned count, unsigned bits = 64) {
    count_ = count;
    bits_ = bits;
  }

  [[nodiscard]] LLVMTypeRef scalar(ir::Type type) const;
  [[nodiscard]] LLVMTypeRef integer_type(unsigned bits) const;
  [[nodiscard]] LLVMTypeRef float_type(unsigned bits) const;
  [[nodiscard]] LLVMTypeRef widen(LLVMTypeRef scalar) const;
  [[nodiscard]] LLVMTypeRef type(ir::Type type) const;

  [[nodiscard]] Ref scalar_constant(ir::Type type, Wide immediate) const;
  [[nodiscard]] Ref word(int64_t value) const { return scalar_constant(ir::Type::I64, value); }
  [[nodiscard]] Ref real(double value) const;
  [[nodiscard]] Ref status(Bailout bailout) const;
  // This puts a scalar in every lane, and leaves a vector as it is.
  [[nodiscard]] Ref spread(Ref value) const;
  // Each lane of this has its own number.
  [[nodiscard]] Ref indices() const;

  // A Bool in a vector is 64 equal bits a lane, as vector units without mask registers have it.
  // Given vectors of i1, LLVM packs and unpacks them around every operation.
  [[nodiscard]] Ref compare(LLVMIntPredicate predicate, Ref a, Ref b) const;
  [[nodiscard]] Ref compare(LLVMRealPredicate predicate, Ref a, Ref b) const;
  [[nodiscard]] Ref select(Ref mask, Ref a, Ref b) const;
  // This gives an integer with one bit for each lane.
  [[nodiscard]] Ref bits(Ref mask) const;
  [[nodiscard]] Ref any(Ref mask) const;

  [[nodiscard]] Ref intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads,
                              Refs arguments) const;
  [[nodiscard]] Ref intrinsic(std::string_view name, const Refs& arguments) const {
    return intrinsic(name, {LLVMTypeOf(arguments[0])}, arguments);
  }
  Ref call(Ref function, Refs arguments) const;
  // LLVM may neither fold nor replace this call to libm.
  [[nodiscard]] Ref library_call(std::string_view name, Refs arguments) const;
  Ref library_function(const std::string& symbol, LLVMTypeRef type, size_t arity) const;

  // Memory needs only its element's alignment.
  [[nodiscard]] Ref load(LLVMTypeRef type, Ref address) const;
  void store(Ref value, Ref address) const;
  void store(const Refs& values, const Refs& addresses) const;
  void prefetch(Ref address) const;
  [[nodiscard]] Ref at(LLVMTypeRef element, Ref base, Ref index) const;

  [[nodiscard]] Ref field(Ref base, size_t offset) const;

  // A variable is a stack slot, which LLVM turns into registers and phis.
  [[nodiscard]] Refs variables(Refs initial) const;
  [[nodiscard]] Ref variable(Ref initial) const;
  // This variable is set to `constant` just once, when the function starts.
  [[nodiscard]] Ref lasting_variable(Ref constant) const;
  [[nodiscard]] Ref slot(LLVMTypeRef type) const;
  [[nodiscard]] Ref get(Ref variable) const;
  [[nodiscard]] Refs get(Refs variables) const;

  [[nodiscard]] LLVMBasicBlockRef new_block(const char* name) const;
  void if_then(Ref test, const std::function<void()>& then) const;
  // This is `if_then` with the code laid out of the way.
  void if_rarely(Ref test, const std::function<void()>& then) const;
  // This branches, and gives the values of the side that was taken.
  Refs choose(Ref test, const std::function<Refs()>& then,
              const std::function<Refs()>& otherwise) const;
  void while_do(const std::function<Ref()>& test, const std::function<void()>& body) const;

 private:
  [[nodiscard]] Ref to_mask(Ref truths) const;
  [[nodiscard]] Ref from_mask(Ref mask) const;

  Ref function_;
  LLVMModuleRef module_;
  LLVMContextRef context_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> slots_;
  unsigned count_ = 1;
  unsigned bits_ = 64;
};

}  // namespace pelemay::cpu
