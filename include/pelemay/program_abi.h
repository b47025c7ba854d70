// This is the calling convention of a program, which is a kernel that walks terms of any shape by
// itself, on a fiber. It returns a status as in kernel_abi.h. docs/architecture.md describes its
// memory.
#pragma once

#include <stdint.h>

// A cell is a value in memory, or on its way to or from a runtime call.
struct PelemayCell {
  int64_t tag;
  uint64_t word;
};

enum PelemayTag {
  PELEMAY_INTEGER,
  PELEMAY_FLOAT,
  // The word is a term of the VM. In memory it must be immediate, since others move at a
  // suspension.
  PELEMAY_TERM,
  // The word is an address in the call's arena, plus a PelemayObjectTag.
  PELEMAY_OBJECT,
  // The word is the number of a term in the call's table of handles. It occurs only in memory.
  PELEMAY_HANDLE,
  // A runtime call that looks something up may return this.
  PELEMAY_NOT_FOUND,
  // This is added to the tag of a list's tail, in the cell after the last element of a run.
  PELEMAY_LINK = 8,
  // A header is the cell before an object's first. A tuple's or a record's size is shifted in.
  PELEMAY_HEADER = 16,
  // A runtime call that opens an array returns this, plus its PelemayElement. The word is the
  // object that holds the array's bits.
  PELEMAY_ARRAY = 32,
};

enum PelemayObjectTag {
  PELEMAY_LIST = 1,   // its first element; never empty
  PELEMAY_TUPLE = 2,  // its first element
  PELEMAY_BIG = 3,    // an integer of 65 to 128 bits
  // Both forms of a map have the bit of PELEMAY_RECORD.
  PELEMAY_RECORD = 4,  // a map, and then keys of it with their new values
  PELEMAY_TABLE = 5,   // a hash table that is updated in place
  // This tag has no address. [] is either this or its term, so that a list need not change kind at
  // its end.
  PELEMAY_EMPTY = 8,
  PELEMAY_BITS = 9,  // a PelemayBits
};

// A bit address is a byte's address times 8, plus the bit's number from the highest. What it points
// into does not move while the program can reach it.
struct PelemayBits {
  int64_t from;
  int64_t to;
  struct PelemayStore* store;
};

// Bits that end at `used` may be appended to in place, up to `limit` and with 8 bytes to spare.
// While a writer has that right, `used` is negative. The VM's own binaries have a limit of 0.
struct PelemayStore {
  int64_t begin;
  int64_t used;
  int64_t limit;
};

// A parallel for is a loop whose iterations are independent. What its code reads follows this
// struct.
struct PelemayParallelFor {
  // `code` returns whether every check held. If one failed, what it has written is of no use.
  int64_t (*code)(const struct PelemayParallelFor* self, int64_t from, int64_t to);
  int64_t step;  // the most iterations to run without reading the clock
  int64_t cost;  // the BEAM's nanoseconds for one iteration
};

// An array's element type is one of these, plus the logarithm of the element's size in bytes.
enum PelemayElement {
  PELEMAY_SIGNED_ELEMENT = 0,
  PELEMAY_UNSIGNED_ELEMENT = 4,
  PELEMAY_FLOAT_ELEMENT = 8,
  PELEMAY_ELEMENT_TYPES = 12,
  PELEMAY_ELEMENT_SIZE_MASK = 3,
};

// The format of a number in a bitstring is these flags, plus its size in bits shifted in.
enum PelemayFormat {
  PELEMAY_SIGNED = 1,
  PELEMAY_LITTLE = 2,
  PELEMAY_REAL = 4,
  PELEMAY_FORMAT_SHIFT = 3,
};

enum {
  PELEMAY_OBJECT_TAG_MASK = 0xF,
  PELEMAY_COUNT_SHIFT = 8,
  PELEMAY_PAGE_SHIFT = 13,
  PELEMAY_MOST_IN_FRAME = 2048,  // values
};

// Each row is X(name, operands, may suspend, may allocate). A runtime call takes the context, and a
// tag and a word for each operand, and returns a cell. If it bails out, it does not return.
#define PELEMAY_RUNTIME_CALLS(X)                                                                 \
  /* These manage time and memory. Those that return two plain words say so. */                  \
  X(poll, 0, 1, 0)                                                                               \
  X(finish, 1, 1, 0)                                                                             \
  X(keep, 1, 0, 1)     /* makes a cell that memory may hold */                                   \
  X(allocate, 1, 0, 1) /* so many cells after a header; returns their address */                 \
  X(mark, 0, 0, 0)     /* returns two words for `release` */                                     \
  X(release, 2, 0, 0)                                                                            \
  X(grow_frames, 1, 0, 0)  /* from the top; returns two words: the new top and the new end */    \
  X(spill_terms, 0, 0, 0)  /* makes space among the saved terms */                               \
  X(refill_terms, 1, 0, 0) /* so that at least so many are there */                              \
  /* These read terms, where the program does not do so itself. */                               \
  X(open, 1, 0, 0) /* unboxes an integer of 64 bits or a float */                                \
  X(is, 2, 0, 0)   /* (term, PelemayClass) */                                                    \
  X(head, 1, 0, 0)                                                                               \
  X(tail, 1, 0, 0)                                                                               \
  X(tuple_size, 1, 0, 0)                                                                         \
  X(field, 2, 0, 0)                                                                              \
  X(bit_size, 1, 0, 0)                                                                           \
  X(key_place, 2, 0, 0) /* finds an atom's index among a small map's keys */                     \
  /* These take values in any form. */                                                           \
  X(big, 3, 0, 1)    /* from its 64 high bits and two times 32 low ones */                       \
  X(halves, 1, 0, 0) /* of an integer, as two words */                                           \
  X(same, 2, 0, 0)                                                                               \
  X(compare, 2, 0, 0)                                                                            \
  X(with_field, 3, 0, 1) /* (tuple, index, value) */                                             \
  /* These work on lists. */                                                                     \
  X(begin_list, 0, 0, 1) /* returns the first free cell and the last */                          \
  X(grow_list, 1, 0, 1)  /* likewise, from the last */                                           \
  X(end_list, 3, 0, 0)   /* (first cell, first free cell, tail) */                               \
  X(take, 2, 0, 1)                                                                               \
  X(length, 1, 1, 0)                                                                             \
  X(reverse, 1, 1, 1)                                                                            \
  X(sort, 2, 1, 1) /* (list, PelemaySortFlags) */                                                \
  X(transpose, 1, 1, 1)                                                                          \
  X(multiply, 3, 1, 1) /* (two operands, how many are matrices); returns a tuple or [] */        \
  X(list_to_tuple, 1, 1, 1)                                                                      \
  X(enumerate, 2, 1, 1) /* (map, visitor); returns {first, last, step}, a list or an array */    \
  /* These work on bitstrings and arrays. */                                                     \
  X(open_bits, 1, 0, 1)                                                                          \
  X(open_target, 1, 0, 1)   /* a bitstring or an array, to append to */                          \
  X(new_bits, 1, 0, 1)      /* so many; returns them as an object */                             \
  X(grow_bits, 4, 1, 1)     /* (store, from, to, more); returns a store that starts with them */ \
  X(copy_bits, 3, 1, 0)     /* (address, from, to) */                                            \
  X(read_bits, 2, 0, 0)     /* (address, format of an integer) */                                \
  X(write_bits, 3, 0, 0)    /* (address, format of an integer, word) */                          \
  X(read_element, 2, 0, 1)  /* (address, type) */                                                \
  X(write_element, 3, 0, 0) /* (address, type, number) */                                        \
  X(parallel_for, 2, 1, 0)  /* (PelemayParallelFor, count); returns how many succeeded */        \
  /* A partitioned program calls the first four of these, and a task calls the last. */          \
  X(partition, 4, 0, 1)  /* (source, captures, number of the task, bits of an element or 0) */   \
  X(await_task, 0, 1, 1) /* returns 0 if there are no more */                                    \
  X(take_task, 0, 1, 1)  /* returns its result in a tuple */                                     \
  X(end_partition, 0, 0, 0)                                                                      \
  X(finish_task, 1, 0, 0)                                                                        \
  /* These work on maps. */                                                                      \
  X(new_map, 0, 0, 1)                                                                            \
  X(find, 2, 0, 0)                                                                               \
  X(put, 3, 1, 1)                                                                                \
  X(map_size, 1, 0, 0)                                                                           \
  X(flatten_record, 1, 0, 1) /* whose map is an object */                                        \
  X(count_key, 2, 1, 1)      /* (new map, key) */                                                \
  X(add_to_group, 3, 1, 1)   /* (new map, key, member) */                                        \
  X(end_groups, 1, 1, 0)

enum PelemayRuntimeCall {
#define PELEMAY_RUNTIME_CALL_NAME(name, operands, suspends, allocates) pelemay_##name,
  PELEMAY_RUNTIME_CALLS(PELEMAY_RUNTIME_CALL_NAME)
#undef PELEMAY_RUNTIME_CALL_NAME
      PELEMAY_RUNTIME_CALL_COUNT
};

enum PelemayClass {
  PELEMAY_IS_CELL,  // a list that is not empty
  PELEMAY_IS_EMPTY,
  PELEMAY_IS_TUPLE,
  PELEMAY_IS_MAP,
  PELEMAY_IS_ATOM,
  PELEMAY_IS_BINARY,
  PELEMAY_IS_BITSTRING,
  PELEMAY_IS_FUNCTION,
  PELEMAY_IS_PID,
  PELEMAY_IS_PORT,
  PELEMAY_IS_REFERENCE,
  PELEMAY_IS_INTEGER,
};

enum PelemaySortFlags {
  PELEMAY_DESCENDING = 1,
  // The list has a key before each element.
  PELEMAY_KEYED = 2,
  // Elixir's order of equal elements depends on its algorithm, so they must be the same term.
  PELEMAY_UNSTABLE = 4,
};

struct PelemayContext {
  void* const* runtime_calls;
  const uint64_t* inputs;
  const uint64_t* atoms;
  const uint64_t* const* pages;  // of handles
  // The profiling kernel notes the paths that it takes here, in a word for each instruction.
  uint64_t* profile;
  uint64_t empty_list;
  uint64_t small_map_header;
  // Fuel counts down the nanoseconds that the BEAM would take. Below zero, the program calls
  // `poll`.
  int64_t fuel;
  // Each runtime call first notes the instruction that it came from, in case it bails out.
  int64_t origin;
  // This counts the iterations that have run in vector loops.
  int64_t vector_iterations;
  // These are the arena's free cells, the open page of handles, and the number of the next handle.
  // A program may allocate from them by itself, except for the last handle of a page.
  struct PelemayCell* arena_top;
  struct PelemayCell* arena_end;
  uint64_t* open_page;
  uint64_t next_handle;
  // Unless this is 0, it is how many more bits a writer will take in all.
  int64_t expected_bits;
  // The frames of a recursion start at `frames`, and each must begin by `frames_end`.
  char* frames;
  char* frames_end;
  // The newest of the terms in those frames are from `saved_begin` to `saved_top`. Each frame's
  // must begin by `saved_end`.
  uint64_t* saved_begin;
  uint64_t* saved_top;
  uint64_t* saved_end;
  // Before a runtime call that may suspend, the program puts its live terms here, with 0 for an
  // absent one. The runtime updates them if they move.
  uint64_t* roots;
  int64_t root_count;
};

typedef int32_t (*PelemayProgram)(struct PelemayContext* context);
