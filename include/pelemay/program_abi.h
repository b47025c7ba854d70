// This is the calling convention of a program, which is a kernel that walks and builds terms of any
// shape by itself, on a fiber. It returns a status as in kernel_abi.h. docs/memory.md describes its
// memory.
#pragma once

#include <stdint.h>

// A runtime call returns two words, and most use only the first.
struct PelemayPair {
  uint64_t first;
  uint64_t second;
};

// A bit address is a byte's address times 8, plus the bit's number from the highest. What it points
// into never moves, and lasts as long as its owner, which is a binary of the VM.
//
// Bits that end at `used` may be appended to in place, up to `limit` and with 8 bytes to spare.
// While a writer has that right, `used` is negative. The VM's own binaries have a limit of 0.
struct PelemayStore {
  int64_t begin;
  int64_t used;
  int64_t limit;
};

// A runtime call that opens a value returns a term, and one of these as its second word.
enum PelemayOpened {
  PELEMAY_LIST,
  PELEMAY_RANGE,  // The context's results are its first, its last and its step.
  // For these two, the term is an owner, and the results are a store and two bit addresses.
  PELEMAY_BITS,
  PELEMAY_ARRAY,  // Its PelemayElement is added to this.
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
  PELEMAY_MOST_IN_FRAME = 2048,  // values
  // A map that a program updates is a holder and a state. If the state is negative, the holder is
  // the map itself, and otherwise it is a hash table. A map that comes from a term has this state.
  PELEMAY_PLAIN_MAP = -17,
};

// Each row is X(name, operands, may suspend, may allocate). A runtime call takes the context and a
// word for each operand, which is a term unless it is plainly a count, an index or an address. If
// it bails out, it does not return.
#define PELEMAY_RUNTIME_CALLS(X)                                                                   \
  /* These manage time and memory. */                                                              \
  X(poll, 0, 1, 0)                                                                                 \
  X(bail_out, 1, 0, 0) /* with a status, from a procedure */                                       \
  X(finish, 1, 0, 0)                                                                               \
  X(grow_heap, 1, 0, 1) /* so that it has so many free words */                                    \
  X(grow_frames, 0, 0, 0)                                                                          \
  X(spill_terms, 0, 0, 0)  /* makes space among the saved terms */                                 \
  X(refill_terms, 1, 0, 0) /* so that at least so many are there */                                \
  /* These work on any terms. */                                                                   \
  X(is, 2, 0, 0)     /* (term, PelemayClass) */                                                    \
  X(big, 3, 0, 1)    /* makes an integer from its 64 high bits and two times 32 low ones */        \
  X(halves, 1, 0, 0) /* returns the high and the low word of a bignum */                           \
  X(same, 2, 0, 0)                                                                                 \
  X(compare, 2, 0, 0)                                                                              \
  X(with_field, 3, 0, 1) /* (tuple, index, value) */                                               \
  X(upcall, 3, 1, 1)     /* (module, name, list of arguments) of a pure function */                \
  X(new_range, 3, 0, 1)                                                                            \
  /* These work on lists. */                                                                       \
  X(new_segment, 1, 0, 1)   /* of a list that is built forwards, after that one */                 \
  X(join_segments, 2, 1, 1) /* (the newest segment to copy, what follows it) */                    \
  X(take, 2, 0, 1)                                                                                 \
  X(length, 1, 1, 0)                                                                               \
  X(reverse, 2, 1, 1) /* (list, tail) */                                                           \
  X(sort, 2, 1, 1)    /* (list, PelemaySortFlags as a term) */                                     \
  X(transpose, 1, 1, 1)                                                                            \
  X(multiply, 3, 1, 1) /* (two operands, how many are matrices as a term); may return [] */        \
  X(list_to_tuple, 1, 1, 1)                                                                        \
  X(enumerate, 2, 1, 1) /* (map, visitor) opens it */                                              \
  /* These work on bitstrings and arrays. */                                                       \
  X(bit_size, 1, 0, 0)                                                                             \
  X(open_bits, 1, 0, 1)                                                                            \
  X(open_target, 1, 0, 1)  /* a bitstring or an array, to append to */                             \
  X(new_bits, 1, 0, 1)     /* opens so many */                                                     \
  X(grow_bits, 4, 1, 1)    /* (owner, from, to, more) opens a store that starts with them */       \
  X(copy_bits, 5, 1, 0)    /* (owner, address, the source's owner, from, to) */                    \
  X(bits_term, 4, 1, 1)    /* (owner, store, from, to) */                                          \
  X(read_bits, 2, 0, 0)    /* (address, format of an integer) returns its low and its high word */ \
  X(write_bits, 3, 0, 0)   /* (address, format of an integer, word) */                             \
  X(read_element, 2, 0, 0) /* (address, type) is like read_bits, or returns a double's bits */     \
  X(write_element, 3, 0, 0) /* (address, type, number) */                                          \
  X(parallel_for, 2, 1, 0)  /* (PelemayParallelFor, count); returns how many succeeded */          \
  /* A partitioned program calls these. */                                                         \
  X(partition, 4, 0, 1)  /* (source, captures, the task's number, bits of an element or 0) */      \
  X(await_task, 0, 1, 1) /* returns 0 if there are no more */                                      \
  X(take_task, 0, 1, 1)  /* returns its result in a tuple */                                       \
  X(end_partition, 0, 0, 0)                                                                        \
  /* These work on a map that is a term. */                                                        \
  X(key_place, 3, 0, 0)  /* stores an atom's index among a small map's keys at an address */       \
  X(update_map, 3, 0, 1) /* (map, a key that it has, value) */                                     \
  /* These take a map as its holder and its state, and return one likewise. */                     \
  X(new_map, 0, 0, 1)                                                                              \
  X(find, 3, 0, 0) /* returns a term, or 0 */                                                      \
  X(put, 4, 1, 1)                                                                                  \
  X(map_size, 2, 0, 0)                                                                             \
  X(map_term, 2, 1, 1)     /* returns a term */                                                    \
  X(count_key, 3, 1, 1)    /* (new map, key) */                                                    \
  X(add_to_group, 4, 1, 1) /* (new map, key, member) */                                            \
  X(end_groups, 2, 1, 1)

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
  // The profiling kernel notes the paths that it takes here, in a word for each instruction.
  uint64_t* profile;
  uint64_t small_map_header;
  // Fuel counts down the nanoseconds that the BEAM would take. Below zero, the program calls
  // `poll`.
  int64_t fuel;
  // A program allocates from these words of the heap. It keeps the fuel and the tops of the heap
  // and of both stacks in registers, and puts them here for a call and when it returns.
  uint64_t* heap_top;
  uint64_t* heap_end;
  // A pointer may be written only into a term that was made since this count last changed.
  int64_t collections;
  // While the epoch stays the same, the top may move back over terms that nothing refers to.
  int64_t epoch;
  // Each runtime call first notes the instruction that it came from, in case it bails out.
  int64_t origin;
  // A runtime call that opens a value leaves its parts here.
  int64_t results[3];
  // This counts the iterations that have run in vector loops.
  int64_t vector_iterations;
  // Unless this is 0, it is how many more bits a writer will take in all.
  int64_t expected_bits;
  // A recursion's next frame starts at `frames`, and must do so by `frames_end`.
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
