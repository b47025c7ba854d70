// The table of costs: every estimate of time that a decision rests on, in nanoseconds.
#pragma once

#include <cstdint>

namespace pelemay::costs {

using Nanoseconds = int64_t;

// The BEAM's time for calls, and for the steps of the library's functions. Lowering charges these
// with Spend instructions.
constexpr Nanoseconds kLocalCall = 2;
constexpr Nanoseconds kClosureCall = 8;
constexpr Nanoseconds kFrame = 3;  // on top of a call that is no tail call
constexpr Nanoseconds kConsOfCall = kFrame + 2;
constexpr Nanoseconds kIteration = 2;
constexpr Nanoseconds kEagerElement = 4;  // to pass through a list between two stages
constexpr Nanoseconds kGeneratedElement = 10;
constexpr Nanoseconds kFixedSizeElement = 4;  // of a bitstring generator
constexpr Nanoseconds kTermOfTotal = 4;
constexpr Nanoseconds kTermOfBlockSum = 8;
constexpr Nanoseconds kComparison = 4;  // in `Enum.min`, `Enum.max` and `Enum.dedup`
constexpr Nanoseconds kMinMaxElement = 12;
constexpr Nanoseconds kElementOfTwoLists = 6;
constexpr Nanoseconds kZippedElement = 4;  // for each source
constexpr Nanoseconds kChunk = 40;

// The BEAM's time for the operations of a program, which counts them as fuel. None may be far below
// the native time, or the program would look at the clock too seldom.
constexpr Nanoseconds kArithmetic = 2;
constexpr Nanoseconds kMath = 12;
constexpr Nanoseconds kFmod = 400;
constexpr Nanoseconds kRoundDecimal = 40;
constexpr Nanoseconds kNewTupleOrCell = 3;
constexpr Nanoseconds kMapLookup = 3;
constexpr Nanoseconds kMapUpdate = 15;
constexpr Nanoseconds kMapPut = 10;
constexpr Nanoseconds kReadSegment = 4;
constexpr Nanoseconds kWriteSegment = 15;

// The least time that a block kernel saves on an operation. Both sides spend the time in libm.
constexpr Nanoseconds kSavedOnArithmetic = 1;
constexpr Nanoseconds kSavedOnMath = 8;

// The worst native time of a block kernel's operations. `fmod` loops over the gap between its
// operands' exponents, and a division may be of 128 bits.
constexpr Nanoseconds kWorstFmod = 5000;
constexpr Nanoseconds kWorstMath = 100;
constexpr Nanoseconds kWorstMember = 100;
constexpr Nanoseconds kWorstDivision = 20;
constexpr Nanoseconds kWorstOther = 1;

// The native overheads of a block kernel's call.
constexpr Nanoseconds kNativeEntry = 260;  // the gate, the NIF call and finding the kernel
constexpr Nanoseconds kNativeCapture = 25;
constexpr Nanoseconds kNativeElement = 8;  // to count, read and build a float of a short list

// A block kernel cannot suspend within a vector, so these bound the worst time of one element.
constexpr Nanoseconds kLongestElement = 50'000;
constexpr Nanoseconds kLongestUnrolledElement = 4'000;

// An element that takes longer than this repays handing it to another thread and back.
constexpr Nanoseconds kHeavyElement = 120;

}  // namespace pelemay::costs
