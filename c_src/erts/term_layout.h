// This is the layout of ERTS's terms on 64-bit OTP 25 to 29, following erl_term.h. Terms are read
// and written this way only after `inline_terms_work` has checked these facts against enif_*.
#pragma once

enum {
  PELEMAY_PRIMARY_MASK = 0x3,
  PELEMAY_CELL_TAG = 0x1,   // points to a head and a tail
  PELEMAY_BOXED_TAG = 0x2,  // points to a header
  PELEMAY_IMMEDIATE_TAG = 0x3,

  PELEMAY_SMALL_TAG = 0xF,
  PELEMAY_SMALL_SHIFT = 4,
  PELEMAY_ATOM_MASK = 0x3F,
  PELEMAY_ATOM_TAG = 0xB,
  PELEMAY_NIL = 0x3B,  // []

  // A header has a subtag in its low bits, and a size above them.
  PELEMAY_SUBTAG_MASK = 0x3F,
  PELEMAY_SIZE_SHIFT = 6,
  PELEMAY_TUPLE_SUBTAG = 0x0,
  PELEMAY_BIGNUM_MASK = 0x3B,
  PELEMAY_BIGNUM_SUBTAG = 0x8,
  PELEMAY_BIGNUM_NEGATIVE = 0x4,
  PELEMAY_FLOAT_HEADER = 0x58,

  // These index the words of a map of up to 32 keys. Its header differs between releases.
  PELEMAY_SMALL_MAP_SIZE = 1,
  PELEMAY_SMALL_MAP_KEYS = 2,  // a tuple
  PELEMAY_SMALL_MAP_VALUES = 3,
};
