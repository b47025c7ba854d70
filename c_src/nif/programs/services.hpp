// The services of program_abi.h, and what they share. Operands and results are loose cells, which
// hold no handles, unless a comment says otherwise.
#pragma once

#include <optional>

#include "nif/programs/machine.hpp"

namespace pelemay::nif {

void* const* service_table();

// Deeper values are left to the BEAM, whose stack grows.
constexpr int kDeepest = 1000;

namespace service {

// services.cpp
Cell poll(Machine& machine);
Cell keep(Machine& machine, Cell term);
Cell allocate(Machine& machine, Cell count);
Cell mark(Machine& machine);
Cell release(Machine& machine, Cell top, Cell handles);
Cell big(Machine& machine, Cell high, Cell middle, Cell low);

// reading.cpp
Cell open(Machine& machine, Cell value);
Cell is(Machine& machine, Cell term, Cell what);
Cell head(Machine& machine, Cell term);
Cell tail(Machine& machine, Cell term);
Cell tuple_size(Machine& machine, Cell tuple);
Cell field(Machine& machine, Cell tuple, Cell index);
Cell byte_size(Machine& machine, Cell term);
Cell key_place(Machine& machine, Cell term, Cell atom);

// comparing.cpp
Cell same(Machine& machine, Cell a, Cell b);
Cell compare(Machine& machine, Cell a, Cell b);

// lists.cpp
Cell begin_list(Machine& machine);
Cell grow_list(Machine& machine, Cell last);
Cell end_list(Machine& machine, Cell first, Cell free, Cell rest);
Cell take(Machine& machine, Cell list, Cell count);
Cell length(Machine& machine, Cell list);
Cell reverse(Machine& machine, Cell list);
Cell transpose(Machine& machine, Cell lists);
Cell list_to_tuple(Machine& machine, Cell list);

// sorting.cpp
Cell sort(Machine& machine, Cell list, Cell flags);

// maps.cpp
Cell new_map(Machine& machine);
Cell find(Machine& machine, Cell map, Cell key);
Cell put(Machine& machine, Cell map, Cell key, Cell value);
Cell map_size(Machine& machine, Cell map);
Cell flatten_record(Machine& machine, Cell record);
Cell reverse_values(Machine& machine, Cell map);
Cell enumerate(Machine& machine, Cell value, Cell visitor);

// building.cpp
Cell finish(Machine& machine, Cell value);

}  // namespace service

// reading.cpp. `split` gives whether `list` has a first element, which like the rest may be a
// handle.
bool split(Machine& machine, Cell list, Cell& first, Cell& rest);
bool is_empty_list(const Machine& machine, Cell value);
std::optional<int64_t> size_of_tuple(Machine& machine, Cell value);

// comparing.cpp. Values that are the same have the same hash, in whichever form they are.
bool are_same(Machine& machine, Cell a, Cell b, int depth = 0);
// As `are_same`, but never with two different zeros.
bool are_interchangeable(Machine& machine, Cell a, Cell b);
int order_of(Machine& machine, Cell a, Cell b, int depth = 0);
uint64_t hash_of(Machine& machine, Cell value, int depth = 0);

// lists.cpp. A run is cells side by side, after a header and before a link to [].
std::span<Cell> new_run(Machine& machine, int64_t count);
std::span<Cell> gather(Machine& machine, Cell list);
Cell list_of(std::span<Cell> gathered);

// building.cpp. Neither takes a handle, and the second may pause.
Term small_term(Machine& machine, Cell value);
Term any_term(Machine& machine, Cell value);

}  // namespace pelemay::nif
