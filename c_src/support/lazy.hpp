// A Lazy is a value that is computed only if it is asked for, such as an arm of a branch that may
// not be built. A value that exists already converts to one.
#pragma once

#include <functional>

namespace pelemay {

template <typename T>
struct Lazy : std::function<T()> {
  using std::function<T()>::function;
  Lazy(const T& value) : std::function<T()>([value] { return value; }) {}
};

}  // namespace pelemay
