// Every operation of the IR. See docs/architecture.md for the three levels that share them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace pelemay::ir {

// What a pass may do with an instruction. On `Term` operands every operation may raise, and none
// is removed or moved.
enum class Effect : uint8_t {
  None,        // may be merged, removed, or moved anywhere its operands reach
  PerElement,  // as None, but stays inside the loop over the block
  Reads,       // may be removed
  Fails,       // may be merged with an identical one before it
  Ordered,     // stays as it is
};

constexpr int kAnyCount = -1;
// Hands back on a negative operand, so that the result's sign is known too.
constexpr int kNaturalsOnly = 128;

// Of a Raise where Elixir may not raise. It hands the call back even from a guard.
constexpr int kPerhaps = 1;

constexpr int kUnpredictable = 1;
// For `math: :fast`. Of a float's Add or Sum; and added to a library's MathFn.
constexpr int kInAnyOrder = 1;
constexpr int kApproximate = 256;
// Of a device's Index: the number of the pair.
constexpr int kBothAxes = 2;

// Of Lanes.
constexpr int kMostColumns = 10;
constexpr int kColumnWords = 32;
constexpr int kBitsInAllLanes = 1024;

// What a function does with a parameter.
enum class Use : uint8_t { Any, AppendsTo, MatchesBits };

// X(name, operand count, effect)
#define PELEMAY_OPS(X)                                                                             \
  /* Structure. */                                                                                 \
  X(Const, 0, None)        /* immediate: the value, or a float's bits */                           \
  X(If, 1, Ordered)        /* regions: then, else */                                               \
  X(Loop, 0, Ordered)      /* regions: a test that yields a Bool, and the body while it holds */   \
  X(Recursion, 0, Ordered) /* region. Arguments and results pass in variables from before it. */   \
  X(Recur, 0, Ordered)     /* runs a Recursion around it afresh; immediate: 0 for the innermost */ \
  X(Variable, kAnyCount, Ordered) /* (first value), or none if it is set before it is read */      \
  X(Get, 1, Reads)                                                                                 \
  X(Set, 2, Ordered) /* immediate: 1 if the value holds nothing newer than the last one */         \
  X(Spend, kAnyCount, Ordered) /* (times), or once; immediate: nanoseconds on the BEAM */          \
  X(EachElement, 0, Ordered)   /* region: run for every element of the block */                    \
  X(Task, 0, Ordered)          /* region: run for each part of a source; gives what it captures */ \
  /* Elixir values. */                                                                             \
  X(Input, 0, None)      /* immediate: 0 for the source, then the captures */                      \
  X(Box, 1, None)        /* Int, F64 or Bool to Term */                                            \
  X(Atom, 0, None)       /* immediate: index in the site's atoms */                                \
  X(IsKind, 1, None)     /* immediate: KindSet */                                                  \
  X(Same, 2, None)       /* === */                                                                 \
  X(Member, 1, None)     /* immediate: the input that holds the list or range */                   \
  X(ListMember, 1, None) /* as Member, but raises on a range */                                    \
  X(Guard, 0, Ordered)   /* region -> Bool; false where the region raises */                       \
  X(Raise, 0, Ordered)   /* immediate: 0, or kPerhaps */                                           \
  X(TooDeep, 0, Ordered) /* ends a block whose unrolled recursion goes on */                       \
  X(Plus, 1, None)       /* immediate: 1 for a term of Enum.sum, which the VM adds as it is */     \
  X(ToFloat, 1, None)                                                                              \
  X(ToInteger, 1, None)    /* of a float with no fraction */                                       \
  X(RoundDecimal, 2, None) /* (float, places); immediate: MathFn Round, Floor or Ceil */           \
  /* Elixir's data. An access must be under a test that it fits. */                                \
  X(Is, 1, None)      /* immediate: PelemayClass */                                                \
  X(IsRange, 1, None) /* of what Items gave */                                                     \
  X(Unbox, 1, None)   /* the same value, in the form that a loop keeps; immediate: a Use */        \
  X(Tuple, kAnyCount, None)                                                                        \
  X(TupleSize, 1, None)                                                                            \
  X(Field, 2, None)  /* from 0 */                                                                  \
  X(Lookup, 2, None) /* (any value, key) -> {whether it is a map with that key, its value} */      \
  X(Update, kAnyCount, None) /* (map, atom that is a key of it, value, ...) */                     \
  X(Range, 3, None)                                                                                \
  X(RangeField, 1, None) /* immediate: 0 for the first, 1 for the last, 2 for the step */          \
  X(EmptyList, 0, None)                                                                            \
  X(Cons, 2, None)                                                                                 \
  X(Window, 2, None)  /* (list, count): the list of its first elements, with no copy */            \
  X(Items, 1, None)   /* an enumerable as a list or a range; immediate: index in kMapVisitors */   \
  X(HasNext, 1, None) /* this and the next two take a list or a range */                           \
  X(Head, 1, None)                                                                                 \
  X(Tail, 1, None)                                                                                 \
  X(IsArray, 1, None)      /* of what Items or Bytes gave, which the last three also take */       \
  X(SkipElements, 2, None) /* of an array that has so many */                                      \
  /* Bitstrings. A count is of bits. The first two take any bitstring, and the rest a view. */     \
  X(View, 1, None) /* immediate: 1 to hand back unless it is a binary */                           \
  X(BitSize, 1, None)                                                                              \
  X(HasBits, 2, None)                                                                              \
  X(SkipBits, 2, None)                                                                             \
  X(TakeBits, 2, None)                                                                             \
  X(ReadBits, 2, None) /* (view, count); immediate: a Format with no size */                       \
  X(Bytes, 1, None)                                                                                \
  X(Pack, kAnyCount, None) /* (number, constant Format, ...) */                                    \
  /* A writer is used once, and each of these gives the next. */                                   \
  X(Writer, 1, Ordered) /* appends to a bitstring or an array */                                   \
  X(IsWriter, 1, None)                                                                             \
  X(Write, 2, Ordered)     /* (writer, bitstring or element) */                                    \
  X(WriteBits, 3, Ordered) /* (writer, integer, count); immediate: a Format with no size */        \
  X(Written, 1, Ordered)   /* gives its bits */                                                    \
  X(ListStart, 0, Ordered)                                                                         \
  X(ListAppend, 2, Ordered) /* (builder, element) */                                               \
  X(ListEnd, 2, Ordered)    /* (builder, tail) */                                                  \
  X(RuntimeCall, kAnyCount,                                                                        \
    Ordered) /* immediate: PelemayRuntimeCall; typed, it has a cell's two words */                 \
  /* Arithmetic, at every level. A nonzero immediate is, on words, a size that is enough; and */   \
  /* on terms, how many of the result's low bits matter, perhaps plus kNaturalsOnly. */            \
  X(Add, 2, None)                                                                                  \
  X(Sub, 2, None)                                                                                  \
  X(Mul, 2, None)                                                                                  \
  X(Div, 2, None)  /* of floats */                                                                 \
  X(Quot, 2, None) /* of integers, towards zero */                                                 \
  X(Rem, 2, None)                                                                                  \
  X(Neg, 1, None)                                                                                  \
  X(Abs, 1, None)                                                                                  \
  X(And, 2, None)                                                                                  \
  X(Or, 2, None)                                                                                   \
  X(Xor, 2, None)                                                                                  \
  X(Shl, 2, None)          /* the count is not negative */                                         \
  X(Shr, 2, None)          /* likewise; keeps the sign */                                          \
  X(Math, kAnyCount, None) /* immediate: MathFn */                                                 \
  X(Less, 2, None)                                                                                 \
  X(LessEqual, 2, None)                                                                            \
  X(Equal, 2, None)                                                                                \
  /* Typed values only. */                                                                         \
  X(Not, 1, None)                                                                                  \
  X(Filter, 1, None)     /* the same Bool. Code in an If on it may also run where it is false. */  \
  X(Select, 3, None)     /* immediate: 0 or kUnpredictable */                                      \
  X(Convert, 1, None)    /* by value; immediate: a Format that a word is known to have, or 0 */    \
  X(Wrap, 1, None)       /* the low 64 bits of an Int */                                           \
  X(FromHalves, 2, None) /* the Int of a high and a low word */                                    \
  X(ConvertSmall, 1, None) /* between I64 and F64, for a whole number below 2^51 */                \
  X(Bitcast, 1, None)      /* between I64 and F64 */                                               \
  X(FloatOfBits, 1, None)  /* immediate: the size of the float */                                  \
  X(BitsOfFloat, 1, None)  /* likewise */                                                          \
  X(Fma, 3, None)                                                                                  \
  X(ExactMulAdd, 3, None) /* fused or not, so exact only if the product is */                      \
  X(CopySign, 2, None)                                                                             \
  X(IsFinite, 1, None)       /* immediate: 0, or the smaller size that it is rounded to first */   \
  X(MayOverflow, 2, None)    /* true wherever the product does not fit, and perhaps near it */     \
  X(Overflows, 2, None)      /* immediate: Op::Add or Op::Sub. Only in a program for a CPU. */     \
  X(Contains, 2, None)       /* (offset of a table among the captures, word) */                    \
  X(Check, 1, Fails)         /* immediate: the PelemayStatus when the operand is false */          \
  X(CheckZeroSign, 1, Fails) /* hands back on -0.0, whose sign the VM may not keep here */         \
  /* A program's memory (program_abi.h). No pause may come between a Ref's bits and their use. */  \
  X(Context, 0, Reads)     /* immediate: the offset of a word in PelemayContext */                 \
  X(Load, 1, Reads)        /* immediate: an offset in words */                                     \
  X(LoadTail, 1, Reads)    /* of the list cell at this address */                                  \
  X(Store, 2, Ordered)     /* (address, value); likewise */                                        \
  X(SmallMapSize, 1, None) /* of a Ref; 0 for anything but a map of up to 32 keys */               \
  X(BitsOfRef, 1, Reads)                                                                           \
  X(RefOfBits, 1, Reads)                                                                           \
  X(SetContext, 1, Ordered)                                                                        \
  X(IsAligned, 1, None)     /* of a place in a bitstring */                                        \
  X(HasRoom, 2, None)       /* (from, to); immediate: bits */                                      \
  X(LoadBytes, 2, Reads)    /* (aligned place, bytes after it); immediate: an integer Format */    \
  X(StoreBytes, 3, Ordered) /* likewise, then the word */                                          \
  /* Gives how many rounds from the first are done, which a failed Check leaves short. The */      \
  /* immediate is a step as in PelemayRounds, or 0 if it sets variables and so must be short. */   \
  X(Vector, 2, Ordered) /* (count, cost) region */                                                 \
  X(Index, 0, PerElement)                                                                          \
  /* Runs rounds in each lane until one fails a Check, which then changes nothing; or until few */ \
  /* lanes are left. Gives how many there were in all. The immediate is the bits of a lane. */     \
  X(LaneLoop, 2, Ordered)  /* (scratch with the columns, count) region */                          \
  X(Column, 0, PerElement) /* immediate: its number */                                             \
  X(SetColumn, 1, Ordered) /* likewise. The last values go kMostColumns further on. */             \
  X(Scratch, 0, Ordered)   /* the address of so many words */                                      \
  /* The block (kernel_abi.h). */                                                                  \
  X(Capture, 0, None)       /* immediate: index of a word */                                       \
  X(Element, 0, PerElement) /* immediate: 1 if the source is a range */                            \
  X(ElementKind, 0, PerElement)                                                                    \
  X(Emit, 1, Ordered)                                                                              \
  X(EmitKind, 1, Ordered)                                                                          \
  X(Sum, 1, Ordered) /* immediate: an integer's limb, or kInAnyOrder for a float */                \
  /* A device kernel, whose Element has a source for its immediate, and whose Index an axis. */    \
  X(HasElement, 0, PerElement) /* immediate: a source */                                           \
  X(Across, 1, Ordered)        /* the size of the second axis, which must be the same for all */   \
  X(Best, 2, Ordered)     /* (key, element); immediate: 1 for the greatest, 0 for the least */     \
  X(Fetch, 2, PerElement) /* (source, offset in its element); immediate: an integer Format */      \
  X(Put, 2, Ordered)      /* (offset in the element's or the thread's output, word); likewise */

enum class Op : uint8_t {
#define PELEMAY_OP_NAME(name, operands, effect) name,
  PELEMAY_OPS(PELEMAY_OP_NAME)
#undef PELEMAY_OP_NAME
};

struct OpInfo {
  std::string_view name;
  int operands;
  Effect effect;
};

inline constexpr std::array kOps = {
#define PELEMAY_OP_INFO(name, operands, effect) OpInfo{#name, operands, Effect::effect},
    PELEMAY_OPS(PELEMAY_OP_INFO)
#undef PELEMAY_OP_INFO
};

constexpr const OpInfo& info(Op op) { return kOps[static_cast<size_t>(op)]; }

// The first five are exact by IEEE 754, so they are instructions. The rest are calls to the libm
// that the VM uses, and are never folded.
enum class MathFn : uint8_t { Floor, Ceil, Trunc, Round, Sqrt };
inline constexpr auto kMathNames = std::to_array<std::string_view>(
    {"floor", "ceil", "trunc", "round", "sqrt", "sin",   "cos",   "tan",   "asin",
     "acos",  "atan", "sinh",  "cosh",  "tanh", "asinh", "acosh", "atanh", "exp",
     "log",   "log2", "log10", "erf",   "erfc", "atan2", "pow",   "fmod"});

constexpr std::string_view name_of(MathFn fn) { return kMathNames[static_cast<size_t>(fn)]; }
constexpr bool is_library_call(MathFn fn) { return fn > MathFn::Sqrt; }

constexpr std::optional<MathFn> find_math(std::string_view name) {
  for (size_t index = 0; index < kMathNames.size(); ++index) {
    if (kMathNames[index] == name) return static_cast<MathFn>(index);
  }
  return std::nullopt;
}

constexpr size_t arity_of(MathFn fn) { return fn >= find_math("atan2") ? 2 : 1; }

}  // namespace pelemay::ir
