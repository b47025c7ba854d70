// A reversed accumulator is a parameter of a tail recursion that only ever has elements put in
// front of it, and is at last reversed. Nothing can see its order before then, so it can be built
// forwards.
//
//     defp evens([], acc), do: Enum.reverse(acc)
//     defp evens([x | rest], acc) when rem(x, 2) == 0, do: evens(rest, [x | acc])
//     defp evens([_ | rest], acc), do: evens(rest, acc)
#pragma once

#include <optional>

#include "compiler/analysis/call_graph.hpp"

namespace pelemay {

// This is true of a call whose first argument is the list that it reverses.
bool is_reversal(const Node& node);

// This returns the index of such a parameter, if the definition has one.
std::optional<size_t> reversed_accumulator(const CallGraph& calls, const Node& definition);

}  // namespace pelemay
