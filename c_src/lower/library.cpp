#include "lower/library.hpp"

namespace pelemay {

const Library& library() {
  // Never destroyed: the compile thread may still be reading it while the VM exits.
  static const Library* const all = [] {
    auto* library = new Library;
    define_enum(*library);
    define_logic(*library);
    define_numbers(*library);
    return library;
  }();
  return *all;
}

}  // namespace pelemay
