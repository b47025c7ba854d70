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

// The runtime's estimates for a call as a whole.
constexpr Nanoseconds kUntimedEntry = 80;  // before a timed call's clock starts
constexpr Nanoseconds kUpcall = 600;
constexpr Nanoseconds kBlockCompile = 50'000'000;
constexpr Nanoseconds kElementTerm = 10;      // to read a block's element and make its result
constexpr Nanoseconds kElementHandOver = 20;  // to pass a list's element to a block task

// A builtin counts its native time, to know when to yield, and the BEAM's time for the same work.
struct Cost {
  Nanoseconds native = 0;
  Nanoseconds beam = 0;

  constexpr Cost operator+(Cost other) const { return {native + other.native, beam + other.beam}; }
  constexpr Cost operator*(int64_t count) const { return {native * count, beam * count}; }
};

constexpr Cost kSame = {45, 15};
constexpr Cost kCompare = {40, 25};
constexpr Cost kListStep = {2, 2};
constexpr Cost kCountedCell = {1, 2};
constexpr Cost kTakenElement = {4, 8};
constexpr Cost kNewColumn = {10, 20};
constexpr Cost kTransposedElement = {4, 25};
constexpr Cost kTupleCopy = {10, 10};
constexpr Cost kNewRange = {60, 10};
constexpr Cost kSortedElement = {4, 0};
constexpr Cost kSort = {150, 0};
constexpr Cost kSortComparison = {25, 20};
constexpr Cost kMergeStep = {0, 8};  // each comparison that a radix sort spares the BEAM
constexpr Cost kTieCheck = {50, 0};

constexpr Cost kKeySearch = {20, 0};
constexpr Cost kFindInTerm = {15, 12};
constexpr Cost kFindInTable = {12, 10};
constexpr Cost kFindInLargeTable = {12, 30};
constexpr Cost kPutInTable = {14, 16};
constexpr Cost kPutInLargeTable = {14, 70};
constexpr Cost kPutInMap = {30, 25};
constexpr Cost kKeyOfNewMap = {70, 0};
constexpr Cost kNewBinary = {100, 0};
constexpr Cost kNewEntry = {30, 0};
constexpr Cost kMovedEntry = {20, 20};  // into a larger table, or into a task input's index
constexpr Cost kMapListing = {60, 30};
constexpr Cost kListedEntry = {15, 5};
constexpr Cost kCountKey = {10, 60};
constexpr Cost kAddToGroup = {20, 60};
constexpr Cost kEndGroup = {10, 10};

constexpr Cost kOpenBits = {25, 8};
constexpr Cost kGrowBits = {30, 40};
constexpr Cost kCopiedUnit = {1, 1};  // a byte of a short binary, or a slot that is cleared
constexpr Cost kOpenArray = {150, 200};
constexpr Cost kProtocolElement = {0, 50};
constexpr Cost kDotElement = {1, 20};
constexpr Cost kPackedRow = {50, 0};
constexpr Cost kPackedFloat = {1, 0};
constexpr Cost kPackedNumber = {2, 0};
constexpr Cost kWrittenCell = {4, 0};  // from a task's result, or from a product

// Native code and the BEAM take the same time for these steps of a walk over a value.
constexpr Nanoseconds kWalkStep = 6;
constexpr Nanoseconds kHashedPart = 3;
constexpr Nanoseconds kHashedDigit = 4;
constexpr Nanoseconds kComparedDigit = 2;
constexpr Nanoseconds kPackedPart = 4;
constexpr Nanoseconds kPartCopiedByVm = 12;

}  // namespace pelemay::costs
