#include "backend/llvm/llvm_builder.hpp"

#include <array>

namespace pelemay::cpu {

unsigned attribute_kind(std::string_view name) {
  return LLVMGetEnumAttributeKindForName(name.data(), name.size());
}

LLVMAttributeRef attribute(Ref any_value, std::string_view name) {
  return LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(any_value)), attribute_kind(name),
                                 0);
}

LlvmBuilder::LlvmBuilder(Ref function)
    : function_(function),
      module_(LLVMGetGlobalParent(function)),
      context_(LLVMGetModuleContext(module_)),
      builder_(LLVMCreateBuilderInContext(context_)),
      slots_(LLVMCreateBuilderInContext(context_)) {
  LLVMPositionBuilderAtEnd(slots_.get(), new_block("slots"));
  LLVMBasicBlockRef start = new_block("start");
  LLVMPositionBuilderBefore(slots_.get(), LLVMBuildBr(slots_.get(), start));
  LLVMPositionBuilderAtEnd(*this, start);
}

LLVMTypeRef LlvmBuilder::scalar(ir::Type type) const { return scalar_type(context_, type); }

LLVMTypeRef scalar_type(LLVMContextRef context, ir::Type type) {
  switch (type) {
    case ir::Type::Bool: return LLVMInt1TypeInContext(context);
    case ir::Type::Ref:
    case ir::Type::I64: return LLVMInt64TypeInContext(context);
    case ir::Type::I128: return LLVMInt128TypeInContext(context);
    case ir::Type::F64: return LLVMDoubleTypeInContext(context);
    default: throw InternalError("a value reached the back end with no representation");
  }
}

LLVMTypeRef LlvmBuilder::integer_type(unsigned bits) const {
  return LLVMIntTypeInContext(context_, bits);
}

LLVMTypeRef LlvmBuilder::float_type(unsigned bits) const {
  if (bits == 16) return LLVMHalfTypeInContext(context_);
  return bits == 32 ? LLVMFloatTypeInContext(context_) : LLVMDoubleTypeInContext(context_);
}

LLVMTypeRef LlvmBuilder::widen(LLVMTypeRef scalar) const {
  return count_ == 1 ? scalar : LLVMVectorType(scalar, count_);
}

LLVMTypeRef LlvmBuilder::type(ir::Type type) const {
  const bool fills_lane = count_ > 1 && (type == ir::Type::Bool || type == ir::Type::I64);
  return widen(fills_lane ? integer_type(bits_) : scalar(type));
}

Ref LlvmBuilder::scalar_constant(ir::Type type, Wide immediate) const {
  if (type == ir::Type::F64) return LLVMConstReal(scalar(type), ir::to_double(immediate));
  const std::array words = {static_cast<uint64_t>(immediate),
                            static_cast<uint64_t>(immediate >> 64)};
  return LLVMConstIntOfArbitraryPrecision(scalar(type), words.size(), words.data());
}

Ref LlvmBuilder::real(double value) const {
  return spread(LLVMConstReal(scalar(ir::Type::F64), value));
}

Ref LlvmBuilder::status(Bailout bailout) const {
  return LLVMConstInt(integer_type(32), bailout.status(), 0);
}

Ref LlvmBuilder::spread(Ref value) const {
  if (count_ == 1 || LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMVectorTypeKind) return value;
  if (LLVMTypeOf(value) == integer_type(1) || LLVMTypeOf(value) == integer_type(64))
    value = LLVMBuildIntCast2(*this, value, integer_type(bits_), 1, "");
  Ref empty = LLVMGetPoison(widen(LLVMTypeOf(value)));
  return LLVMBuildShuffleVector(*this, LLVMBuildInsertElement(*this, empty, value, word(0), ""),
                                empty, LLVMConstNull(widen(integer_type(32))), "");
}

Ref LlvmBuilder::indices() const {
  Refs lanes;
  for (unsigned lane = 0; lane < count_; ++lane) lanes.push_back(word(lane));
  return count_ == 1 ? lanes[0] : LLVMConstVector(lanes.data(), count_);
}

Ref LlvmBuilder::to_mask(Ref truths) const {
  return LLVMBuildSExt(*this, truths, type(ir::Type::Bool), "");
}

Ref LlvmBuilder::from_mask(Ref mask) const {
  if (count_ == 1) return mask;
  return LLVMBuildICmp(*this, LLVMIntSLT, mask, LLVMConstNull(LLVMTypeOf(mask)), "");
}

Ref LlvmBuilder::compare(LLVMIntPredicate predicate, Ref a, Ref b) const {
  return to_mask(LLVMBuildICmp(*this, predicate, a, b, ""));
}

Ref LlvmBuilder::compare(LLVMRealPredicate predicate, Ref a, Ref b) const {
  return to_mask(LLVMBuildFCmp(*this, predicate, a, b, ""));
}

Ref LlvmBuilder::select(Ref mask, Ref a, Ref b) const {
  return LLVMBuildSelect(*this, from_mask(mask), a, b, "");
}

Ref LlvmBuilder::bits(Ref mask) const {
  return LLVMBuildBitCast(*this, from_mask(mask), integer_type(count_), "");
}

Ref LlvmBuilder::any(Ref mask) const { return LLVMBuildIsNotNull(*this, bits(mask), ""); }

Ref LlvmBuilder::intrinsic(std::string_view name, std::vector<LLVMTypeRef> overloads,
                           Refs arguments) const {
  const std::string full = "llvm." + std::string(name);
  const unsigned id = LLVMLookupIntrinsicID(full.data(), full.size());
  if (id == 0) throw InternalError("LLVM has no " + full);
  return call(LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size()),
              std::move(arguments));
}

Ref LlvmBuilder::call(Ref function, Refs arguments) const {
  return LLVMBuildCall2(*this, LLVMGlobalGetValueType(function), function, arguments.data(),
                        arguments.size(), "");
}

Ref LlvmBuilder::library_function(const std::string& symbol, LLVMTypeRef type, size_t arity) const {
  std::vector parameters(arity, type);
  Ref known = LLVMGetNamedFunction(module_, symbol.c_str());
  return known != nullptr ? known
                          : LLVMAddFunction(module_, symbol.c_str(),
                                            LLVMFunctionType(type, parameters.data(), arity, 0));
}

Ref LlvmBuilder::library_call(std::string_view name, Refs arguments) const {
  Ref callee = library_function(std::string(name), LLVMTypeOf(arguments[0]), arguments.size());
  Ref result = call(callee, std::move(arguments));
  // Its only effect is on errno, so a call may leave a loop. A zero for `memory` means none.
  for (const std::string_view each : {"nobuiltin", "memory", "nounwind", "willreturn"})
    LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex, attribute(result, each));
  return result;
}

Ref LlvmBuilder::load(LLVMTypeRef type, Ref address) const {
  Ref value = LLVMBuildLoad2(*this, type, address, "");
  LLVMSetAlignment(value, 1);
  return value;
}

void LlvmBuilder::store(Ref value, Ref address) const {
  LLVMSetAlignment(LLVMBuildStore(*this, value, address), 1);
}

void LlvmBuilder::store(const Refs& values, const Refs& addresses) const {
  for (size_t i = 0; i < values.size(); ++i) store(values[i], addresses[i]);
}

void LlvmBuilder::prefetch(Ref address) const {
  // The flags ask for a read, into every level of the cache, of data.
  const auto flag = [this](int value) { return LLVMConstInt(integer_type(32), value, 0); };
  std::ignore = intrinsic("prefetch", {address, flag(0), flag(3), flag(1)});
}

Ref LlvmBuilder::at(LLVMTypeRef element, Ref base, Ref index) const {
  return LLVMBuildGEP2(*this, element, base, &index, 1, "");
}

Ref LlvmBuilder::field(Ref base, size_t offset) const {
  return at(integer_type(8), base, word(static_cast<int64_t>(offset)));
}

Refs LlvmBuilder::variables(Refs initial) const {
  for (Ref& each : initial) each = variable(each);
  return initial;
}

Refs LlvmBuilder::get(Refs variables) const {
  for (Ref& each : variables) each = get(each);
  return variables;
}

Ref LlvmBuilder::slot(LLVMTypeRef type) const { return LLVMBuildAlloca(slots_.get(), type, ""); }

Ref LlvmBuilder::variable(Ref initial) const {
  Ref place = slot(LLVMTypeOf(initial));
  store(initial, place);
  return place;
}

Ref LlvmBuilder::lasting_variable(Ref constant) const {
  Ref place = slot(LLVMTypeOf(constant));
  LLVMBuildStore(slots_.get(), constant, place);
  return place;
}

Ref LlvmBuilder::get(Ref variable) const { return load(LLVMGetAllocatedType(variable), variable); }

void LlvmBuilder::if_then(Ref test, const std::function<void()>& then) const {
  LLVMBasicBlockRef taken = new_block("then");
  LLVMBasicBlockRef after = new_block("after");
  LLVMBuildCondBr(*this, test, taken, after);
  LLVMPositionBuilderAtEnd(*this, taken);
  then();
  if (LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(*this)) == nullptr) LLVMBuildBr(*this, after);
  LLVMPositionBuilderAtEnd(*this, after);
}

void LlvmBuilder::if_rarely(Ref test, const std::function<void()>& then) const {
  LLVMBasicBlockRef before = LLVMGetInsertBlock(*this);
  if_then(test, then);

  constexpr std::string_view kWeights = "branch_weights";
  const auto weight = [this](unsigned value) {
    return LLVMValueAsMetadata(LLVMConstInt(integer_type(32), value, 0));
  };
  std::array parts = {LLVMMDStringInContext2(context_, kWeights.data(), kWeights.size()), weight(1),
                      weight(2000)};
  LLVMSetMetadata(
      LLVMGetBasicBlockTerminator(before), LLVMGetMDKindIDInContext(context_, "prof", 4),
      LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, parts.data(), parts.size())));
}

Refs LlvmBuilder::choose(Ref test, const std::function<Refs()>& then,
                         const std::function<Refs()>& otherwise) const {
  std::array sides = {new_block("then"), new_block("else")};
  LLVMBasicBlockRef after = new_block("after");
  LLVMBuildCondBr(*this, test, sides[0], sides[1]);
  std::array<Refs, 2> outputs;
  for (size_t side = 0; side < sides.size(); ++side) {
    LLVMPositionBuilderAtEnd(*this, sides[side]);
    outputs[side] = (side == 0 ? then : otherwise)();
    sides[side] = LLVMGetInsertBlock(*this);
    LLVMBuildBr(*this, after);
  }
  LLVMPositionBuilderAtEnd(*this, after);
  Refs phis;
  for (size_t i = 0; i < outputs[0].size(); ++i) {
    std::array incoming = {outputs[0][i], outputs[1][i]};
    phis.push_back(LLVMBuildPhi(*this, LLVMTypeOf(incoming[0]), ""));
    LLVMAddIncoming(phis.back(), incoming.data(), sides.data(), sides.size());
  }
  return phis;
}

void LlvmBuilder::while_do(const std::function<Ref()>& test,
                           const std::function<void()>& body) const {
  LLVMBasicBlockRef head = new_block("loop");
  LLVMBuildBr(*this, head);
  LLVMPositionBuilderAtEnd(*this, head);
  if_then(test(), [&] {
    body();
    LLVMBuildBr(*this, head);
  });
}

LLVMBasicBlockRef LlvmBuilder::new_block(const char* name) const {
  return LLVMAppendBasicBlockInContext(context_, function_, name);
}

}  // namespace pelemay::cpu
