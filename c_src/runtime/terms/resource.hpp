// A resource is a C++ object that lives as long as a term refers to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "erts/terms.hpp"

namespace pelemay::runtime {

// The identity tells this copy of the library from any other that the VM has loaded. A copy is
// never unmapped, so no other can get its addresses.
inline uintptr_t library_identity() {
  static char marker = 0;
  return reinterpret_cast<uintptr_t>(&marker);
}

template <typename Object>
class Resource {
 public:
  // An upgrade takes over the types that have its names. Each copy of the library has names of its
  // own, since another's objects may have another layout, and refer to that copy's statics.
  static bool open_type(ErlNifEnv* env, const char* purpose) {
    const std::string name = std::string(purpose) + "_" + std::to_string(library_identity());
    const auto destroy = [](ErlNifEnv*, void* slot) { delete *static_cast<Object**>(slot); };
    const auto flags = static_cast<ErlNifResourceFlags>(ERL_NIF_RT_CREATE | ERL_NIF_RT_TAKEOVER);
    type_ = enif_open_resource_type(env, nullptr, name.c_str(), destroy, flags, nullptr);
    return type_ != nullptr;
  }

  static Term make(ErlNifEnv* env, std::unique_ptr<Object> object) {
    void* slot = enif_alloc_resource(type_, sizeof(Object*));
    *static_cast<Object**>(slot) = object.release();
    const Term term = enif_make_resource(env, slot);
    enif_release_resource(slot);
    return term;
  }

  // `get` returns null for any other term.
  static Object* get(ErlNifEnv* env, Term term) {
    void* slot = nullptr;
    return enif_get_resource(env, term, type_, &slot) != 0 ? *static_cast<Object**>(slot) : nullptr;
  }

 private:
  static inline ErlNifResourceType* type_ = nullptr;
};

}  // namespace pelemay::runtime
