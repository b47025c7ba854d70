#pragma once

#include <memory>

#include "nif/terms.hpp"

namespace pelemay::nif {

// A C++ object that lives as long as a term that refers to it.
template <typename Object>
class Resource {
 public:
  static bool open_type(ErlNifEnv* env, const char* name) {
    const auto destroy = [](ErlNifEnv*, void* slot) { delete *static_cast<Object**>(slot); };
    const auto flags = static_cast<ErlNifResourceFlags>(ERL_NIF_RT_CREATE | ERL_NIF_RT_TAKEOVER);
    type_ = enif_open_resource_type(env, nullptr, name, destroy, flags, nullptr);
    return type_ != nullptr;
  }

  static Term make(ErlNifEnv* env, std::unique_ptr<Object> object) {
    void* slot = enif_alloc_resource(type_, sizeof(Object*));
    *static_cast<Object**>(slot) = object.release();
    const Term term = enif_make_resource(env, slot);
    enif_release_resource(slot);
    return term;
  }

  // Null for any other term.
  static Object* get(ErlNifEnv* env, Term term) {
    void* slot = nullptr;
    return enif_get_resource(env, term, type_, &slot) != 0 ? *static_cast<Object**>(slot) : nullptr;
  }

 private:
  static inline ErlNifResourceType* type_ = nullptr;
};

}  // namespace pelemay::nif
