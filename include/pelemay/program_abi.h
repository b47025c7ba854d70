// The calling convention of a program: a kernel that walks terms of any shape by itself, on a
// stack of its own. It returns a status as in kernel_abi.h. docs/architecture.md describes its
// memory.
#pragma once

#include <stdint.h>

// A value in memory, or on its way to or from a runtime call.
struct PelemayCell {
  int64_t tag;
  uint64_t word;
};

enum PelemayTag {
  PELEMAY_INTEGER,
  PELEMAY_FLOAT,
  // A term of the VM. In memory it is an immediate one, since others move at a pause.
  PELEMAY_TERM,
  // An address in the call's arena, plus a PelemayObjectTag.
  PELEMAY_OBJECT,
  // Only in memory: a term that moves, by its page and its place in the call's table of them.
  PELEMAY_HANDLE,
  // From a runtime call that looks something up.
  PELEMAY_NOT_FOUND,
  // Added to the tag of a list's tail, in the cell after its last element there.
  PELEMAY_LINK = 8,
  // A cell before an object's first. The number of a tuple's or a record's cells is shifted in.
  PELEMAY_HEADER = 16,
  // From a runtime call that opens an array, plus its PelemayElement. The word is an object: its
  // bits.
  PELEMAY_ARRAY = 32,
};

enum PelemayObjectTag {
  PELEMAY_LIST = 1,   // its first element; never empty
  PELEMAY_TUPLE = 2,  // its first element
  PELEMAY_BIG = 3,    // an integer of 65 to 128 bits
  // Both sorts of map have this bit.
  PELEMAY_RECORD = 4,  // a map, and then keys of it with their new values
  PELEMAY_TABLE = 5,   // a hash table that is updated in place
  // With no address. [] is either this or its term, so that a list need not change kind at its end.
  PELEMAY_EMPTY = 8,
  PELEMAY_BITS = 9,  // a PelemayBits
};

// A place in a bitstring is its byte's address times 8, plus its bit from the highest. What it
// points into does not move while the program can reach it.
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

// A loop whose rounds do not depend on each other. What its code reads lies behind this.
struct PelemayParallelFor {
  // Gives whether every check held. If not, what it has written is of no use.
  int64_t (*code)(const struct PelemayParallelFor* self, int64_t from, int64_t to);
  int64_t step;  // the most to run with no look at the clock
  int64_t cost;  // of one, in nanoseconds on the BEAM
};

// An array's elements have one of these, plus the logarithm of their size in bytes.
enum PelemayElement {
  PELEMAY_SIGNED_ELEMENT = 0,
  PELEMAY_UNSIGNED_ELEMENT = 4,
  PELEMAY_FLOAT_ELEMENT = 8,
  PELEMAY_ELEMENT_TYPES = 12,
  PELEMAY_ELEMENT_SIZE_MASK = 3,
};

// A number in a bitstring has these, plus its size in bits shifted in.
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

// X(name, operands, may pause, may allocate). Each takes the context and a tag and a word for each
// operand, and returns a cell. One that cannot go on does not return.
#define PELEMAY_RUNTIME_CALLS(X)                                                                   \
  /* Time and memory. Those that give two plain words say so. */                                   \
  X(poll, 0, 1, 0)                                                                                 \
  X(finish, 1, 1, 0)                                                                               \
  X(keep, 1, 0, 1)     /* a term, as memory holds it */                                            \
  X(allocate, 1, 0, 1) /* so many cells after a header; gives their address */                     \
  X(mark, 0, 0, 0)     /* gives two words for `release` */                                         \
  X(release, 2, 0, 0)                                                                              \
  X(grow_frames, 1, 0, 0)  /* from the top; gives two words: the new top and the new end */        \
  X(spill_terms, 0, 0, 0)  /* makes room among the saved terms */                                  \
  X(refill_terms, 1, 0, 0) /* so that at least so many are there */                                \
  /* Terms, where the program does not read them itself. */                                        \
  X(open, 1, 0, 0) /* as an integer of 64 bits or a float, if it is one */                         \
  X(is, 2, 0, 0)   /* (term, PelemayClass) */                                                      \
  X(head, 1, 0, 0)                                                                                 \
  X(tail, 1, 0, 0)                                                                                 \
  X(tuple_size, 1, 0, 0)                                                                           \
  X(field, 2, 0, 0)                                                                                \
  X(bit_size, 1, 0, 0)                                                                             \
  X(key_place, 2, 0, 0) /* of an atom among a small map's keys */                                  \
  /* Any values. */                                                                                \
  X(big, 3, 0, 1)    /* from its 64 high bits and two times 32 low ones */                         \
  X(halves, 1, 0, 0) /* of an integer, as two words */                                             \
  X(same, 2, 0, 0)                                                                                 \
  X(compare, 2, 0, 0)                                                                              \
  X(with_field, 3, 0, 1) /* (tuple, index, value) */                                               \
  /* Lists. */                                                                                     \
  X(begin_list, 0, 0, 1) /* gives the first free cell and the last */                              \
  X(grow_list, 1, 0, 1)  /* likewise, from the last */                                             \
  X(end_list, 3, 0, 0)   /* (first cell, first free cell, tail) */                                 \
  X(take, 2, 0, 1)                                                                                 \
  X(length, 1, 1, 0)                                                                               \
  X(reverse, 1, 1, 1)                                                                              \
  X(sort, 2, 1, 1) /* (list, PelemaySortFlags) */                                                  \
  X(transpose, 1, 1, 1)                                                                            \
  X(multiply, 3, 1, 1) /* (two vectors or matrices, how many are matrices); gives a tuple or [] */ \
  X(list_to_tuple, 1, 1, 1)                                                                        \
  X(enumerate, 2, 1, 1) /* (map, visitor); gives {first, last, step}, a list or an array */        \
  /* Bitstrings and arrays. */                                                                     \
  X(open_bits, 1, 0, 1)                                                                            \
  X(open_target, 1, 0, 1)   /* a bitstring or an array, to append to */                            \
  X(new_bits, 1, 0, 1)      /* so many; gives them as an object */                                 \
  X(grow_bits, 4, 1, 1)     /* (store, from, to, more); gives a store that starts with them */     \
  X(copy_bits, 3, 1, 0)     /* (place, from, to) */                                                \
  X(read_bits, 2, 0, 0)     /* (place, format of an integer) */                                    \
  X(write_bits, 3, 0, 0)    /* (place, format of an integer, word) */                              \
  X(read_element, 2, 0, 1)  /* (place, type) */                                                    \
  X(write_element, 3, 0, 0) /* (place, type, number) */                                            \
  X(parallel_for, 2, 1, 0)  /* (PelemayParallelFor, count); gives how many held, from the first */ \
  /* Work for many threads: the first four in a site's program, and the last in a task. */         \
  X(partition, 4, 0, 1)  /* (source, captures, number of the task, bits of an element or 0) */     \
  X(await_task, 0, 1, 1) /* gives 0 if there are no more */                                        \
  X(take_task, 0, 1, 1)  /* gives its result in a tuple */                                         \
  X(end_partition, 0, 0, 0)                                                                        \
  X(finish_task, 1, 0, 0)                                                                          \
  /* Maps. */                                                                                      \
  X(new_map, 0, 0, 1)                                                                              \
  X(find, 2, 0, 0)                                                                                 \
  X(put, 3, 1, 1)                                                                                  \
  X(map_size, 1, 0, 0)                                                                             \
  X(flatten_record, 1, 0, 1) /* whose map is an object */                                          \
  X(count_key, 2, 1, 1)      /* (new map, key) */                                                  \
  X(add_to_group, 3, 1, 1)   /* (new map, key, member) */                                          \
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
  // A word for each instruction of the site, in which its profiling kernel notes the paths it
  // takes.
  uint64_t* profile;
  uint64_t empty_list;
  uint64_t small_map_header;
  // Counts down the nanoseconds that the BEAM would take. Below zero, the program calls `poll`.
  int64_t fuel;
  // Each runtime call first notes the instruction that it came from, in case it bails out.
  int64_t origin;
  // This counts the iterations that have run in vector loops.
  int64_t vector_iterations;
  // The arena's free cells, and the handles' open page with the number of the next. A program may
  // take any of them by itself, but for the last handle of a page.
  struct PelemayCell* arena_top;
  struct PelemayCell* arena_end;
  uint64_t* open_page;
  uint64_t next_handle;
  // If not 0, how many more bits a writer will take in all.
  int64_t expected_bits;
  // A recursion's frames, which start at `frames`. Each must begin by `frames_end`.
  char* frames;
  char* frames_end;
  // The newest of the terms in those frames are from `saved_begin` to `saved_top`. Each frame's
  // must begin by `saved_end`.
  uint64_t* saved_begin;
  uint64_t* saved_top;
  uint64_t* saved_end;
  // Set before a runtime call that may pause: the program's terms, or 0, which the runtime call
  // updates.
  uint64_t* roots;
  int64_t root_count;
};

typedef int32_t (*PelemayProgram)(struct PelemayContext* context);
