#include "compiler/opt/vectorise/chunk.hpp"

#include <memory>

#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay {

using namespace vectorise;

std::optional<Chunk> plan_chunk(Builder& out, const Function& source, const Instruction& loop,
                                const std::function<Value(Value)>& outside, Guesses& guesses) {
  const size_t known_before = guesses.no_sums.size();
  const auto attempt = [&](Iteration& iteration) {
    try {
      iteration.go_through(loop);
      return true;
    } catch (const Unfit& unfit) {
      if (unfit.no_sum) guesses.no_sums.insert(*unfit.no_sum);
      return false;
    }
  };

  out.open();
  Iteration first(out, source, outside, guesses, {}, true);
  const bool learned = attempt(first);
  out.close();
  if (guesses.no_sums.size() > known_before) return plan_chunk(out, source, loop, outside, guesses);
  if (!learned) return std::nullopt;

  const auto second =
      std::make_shared<Iteration>(out, source, outside, guesses, first.strides(), false);
  if (!attempt(*second) || second->strides() != first.strides()) return std::nullopt;
  return Chunk{second->fits(), [second] { return second->run(); }};
}

}  // namespace pelemay
