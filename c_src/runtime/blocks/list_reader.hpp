// The list reader unboxes the elements of a list into a block's columns.
#pragma once

#include "runtime/blocks/atom_table.hpp"
#include "runtime/blocks/block_runner.hpp"

namespace pelemay::runtime {

struct Scalar {
  Kind kind;
  int64_t word;
};

// `read_scalar` returns nothing for a term that no block kernel can hold.
std::optional<Scalar> read_scalar(ErlNifEnv* env, Term term, AtomTable& atoms);

struct ListBlock {
  int64_t count = 0;
  ElementTypes types;
  // `last` says that the list has nothing left, and `odd` that an element or its tail stopped the
  // reader.
  bool last = false;
  bool odd = false;
};

// `read_block` reads up to `most` elements and moves `list` past them. It pads the columns with
// zeros.
ListBlock read_block(ErlNifEnv* env, bool inline_terms, Term& list, AtomTable& atoms, int64_t most,
                     int64_t* words, uint8_t* kinds);

}  // namespace pelemay::runtime
