#include "nif/waiting.hpp"

#include "nif/convert.hpp"
#include "nif/resource.hpp"
#include "parallel/pieces.hpp"

namespace pelemay::nif {

using Awaited = std::weak_ptr<Pieces>;

bool open_waiting(ErlNifEnv* env) { return Resource<Awaited>::open_type(env, "team"); }

Term question_of_waiting(ErlNifEnv* env, const Team& team) {
  return make_tagged(env, "wait",
                     Resource<Awaited>::make(env, std::make_unique<Awaited>(team.pieces())));
}

bool wake_caller(ErlNifEnv* env, Term team, Term message) {
  const Awaited* const awaited = Resource<Awaited>::get(env, team);
  const auto pieces = awaited != nullptr ? awaited->lock() : nullptr;
  return pieces && pieces->wake_caller_by(sender_of(env, message));
}

std::function<void()> sender_of(ErlNifEnv* env, Term message) {
  ErlNifPid caller;
  enif_self(env, &caller);
  const std::shared_ptr<ErlNifEnv> own(enif_alloc_env(), enif_free_env);
  return [caller, own, copy = enif_make_copy(own.get(), message)] {
    enif_send(nullptr, &caller, own.get(), copy);
  };
}

}  // namespace pelemay::nif
