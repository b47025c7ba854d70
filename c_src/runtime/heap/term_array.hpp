// A term array is a long array that a call fills or changes across garbage collections, with one
// root. It is a tree of tuples on the heap. A node is changed in place if it is newer than the
// latest collection, and is otherwise copied with the path to it. An array starts as [].
#pragma once

#include "runtime/heap/heap.hpp"

namespace pelemay::runtime {

class TermArray {
 public:
  static constexpr int kLeafBits = 5;
  static constexpr int64_t kLeaf = 1 << kLeafBits;

  // `at` takes an index that has been set.
  static Term at(Term array, uint64_t index) {
    for (int64_t shift = shift_of(array); shift > 0; shift -= kLeafBits)
      array = InlineTerms::words(array)[kChildren + (index >> shift) % kLeaf];
    return InlineTerms::words(array)[kChildren + index % kLeaf];
  }

  // `slot` returns the word for an index, which is followed by the rest of its leaf. They may be
  // written until the next suspension. `collections` is the context's count.
  static Term* slot(ErlNifEnv* env, int64_t collections, Term& array, uint64_t index);

 private:
  // These index the words of a node.
  static constexpr int kMadeAt = 1;
  static constexpr int kShift = 2;
  static constexpr int kChildren = 3;

  static int64_t shift_of(Term node) {
    return InlineTerms::value_of(InlineTerms::words(node)[kShift]);
  }
  static Term* writable(ErlNifEnv* env, Term now, Term& node, int64_t shift);
};

}  // namespace pelemay::runtime
