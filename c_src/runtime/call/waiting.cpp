#include "runtime/call/requests.hpp"

#include "runtime/parallel/pool/task_queue.hpp"
#include "runtime/terms/conversions.hpp"
#include "runtime/terms/resource.hpp"

namespace pelemay::nif {

bool open_waiting(ErlNifEnv* env) { return Resource<Awaited>::open_type(env, "awaited"); }

Term wait_request(ErlNifEnv* env, const TaskGroup& task_group) {
  return wait_request(env, [weak = std::weak_ptr(task_group.tasks())](std::function<void()> wake) {
    const auto tasks = weak.lock();
    return tasks && tasks->wake_caller_by(std::move(wake));
  });
}

Term wait_request(ErlNifEnv* env, Awaited awaited) {
  return make_tagged(env, "wait",
                     Resource<Awaited>::make(env, std::make_unique<Awaited>(std::move(awaited))));
}

bool wake_caller(ErlNifEnv* env, Term request, Term message) {
  const Awaited* const awaited = Resource<Awaited>::get(env, request);
  return awaited != nullptr && (*awaited)(sender_of(env, message));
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
