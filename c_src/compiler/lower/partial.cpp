#include "compiler/lower/partial.hpp"

#include "support/errors.hpp"

namespace pelemay {
namespace {

using namespace ir;

const Sequence& eager(const Partial& pipeline) {
  if (pipeline.is_eager()) return *pipeline.as<Sequence>();
  throw Refusal(pipeline.line, "it keeps a lazy stream as a value",
                "End the stream with an Enum function in the same expression.");
}

}  // namespace

Values force_each(ElixirBuilder& out, const Partials& elements) {
  Values values;
  for (const Partial& element : elements) values.push_back(force(out, element));
  return values;
}

Value force(ElixirBuilder& out, const Partial& partial) {
  if (const auto* value = partial.as<Value>()) return *value;
  if (partial.as<Sequence>() != nullptr) return collect(out, eager(partial));
  if (const auto* elements = partial.as<Partials>()) {
    if (elements->empty()) return out.empty_list();
    const AtLine of_list(out, partial.line);
    const Values values = force_each(out, *elements);
    const Value list = out.start_list();
    for (const Value element : values) out.append_to(list, element);
    return out.end_list(list);
  }
  throw Refusal(partial.line, "it keeps a function as a value",
                "Call the function, or pass it straight to an Enum function or a helper.");
}

void discard(ElixirBuilder& out, const Partial& partial) {
  if (const auto* elements = partial.as<Partials>()) {
    for (const Partial& element : *elements) discard(out, element);
  }
  const auto* sequence = partial.as<Sequence>();
  if (sequence != nullptr && sequence->must_run) each(out, eager(partial), [](Value) {});
}

Sequence to_sequence(ElixirBuilder& out, const Partial& partial, std::string_view visitor) {
  if (const auto* sequence = partial.as<Sequence>()) return *sequence;
  const Value value = force(out, partial);
  return {.run = [=, &out](const Sink& sink) { walk(out, out.items(value, visitor)).run(sink); },
          .split = [=, &out] { return split_of_items(out, value, visitor); }};
}

}  // namespace pelemay
