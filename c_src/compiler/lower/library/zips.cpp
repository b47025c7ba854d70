// This file defines the zips. A push stream can drive only one source, so cursors follow it through
// the others.
#include <algorithm>

#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// Elixir stops at the first source that ends, so with `is_ahead` it might not ask for an element.
void follow(ElixirBuilder& out, const Sequence& driver, bool is_ahead, Values cursors,
            const TakeRow& take, const Sink& sink) {
  for (Value& cursor : cursors) cursor = out.variable(cursor);
  const Value done = out.flag();
  const auto with_others = [&, was_ahead = out.is_ahead()](Value x) {
    Value all_go_on = out.truth(true);
    for (const Value cursor : cursors)
      all_go_on = out.both(all_go_on, out.has_next(out.get(cursor)));
    const auto step = [&] {
      Values row = {x};
      for (const Value cursor : cursors) {
        row.push_back(out.head(out.get(cursor)));
        out.advance(cursor, out.tail(out.get(cursor)));
      }
      out.spend(costs::kZippedElement * std::ssize(row));
      out.run_ahead(was_ahead, [&] { take(row); });
    };
    out.if_else(all_go_on, step, [&] { out.set_flag(done); });
  };
  out.run_ahead(is_ahead || out.is_ahead(),
                [&] { each(out, driver, stopping(sink, done, with_others)); });
  for (const Value cursor : cursors) out.require_proper(out.get(cursor));
}

// `sources` holds the enumerables and nothing else.
Sequence zip_all(ElixirBuilder& out, const Arguments& sources,
                 const std::function<Value(const Values&)>& combine) {
  // A pipeline that drives needs no list, and an endless one cannot follow.
  size_t driver = 0;
  for (size_t i = sources.size(); i-- > 0;) {
    const auto* best = sources[driver].as<Sequence>();
    if (sources.is_pipeline(i) && (best == nullptr || !best->endless)) driver = i;
  }
  const Sequence source = sources.sequence(driver);
  const bool is_ahead = driver > 0 && !source.eager;
  Values followers;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (i != driver) followers.push_back(sources.items(i, true));
  }

  Sequence zipped = stage(sources, source, [=, &out](const Sink& sink) {
    const auto take = [&](Values row) {
      std::rotate(row.begin(), row.begin() + 1, row.begin() + driver + 1);
      sink.take(combine(row));
    };
    out.target.zip(source, followers, take, sink.stops,
                   [&] { follow(out, source, is_ahead, followers, take, sink); });
  });
  zipped.endless &= followers.empty();
  return zipped;
}

// `call[0]` is a list of enumerables, and `combine` is given each row as a list.
Sequence zip_list(ElixirBuilder& out, const Arguments& call,
                  const std::function<Value(const Partial&)>& combine) {
  if (const auto* written = call[0].as<Partials>(); written != nullptr && !written->empty()) {
    return zip_all(out, call.with(*written),
                   [=](const Values& row) { return combine({Partials(row.begin(), row.end())}); });
  }
  out.growth.nests = true;
  const Value rows = out.runtime_call(pelemay_transpose, {to_list(out, call.items(0))});
  return stage(call, {}, [=, &out](const Sink& sink) {
    walk(out, rows).run({[&](Value row) { sink.take(combine(row)); }, sink.stops});
  });
}

Partial zip(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2) return {zip_all(out, call, [&out](auto& row) { return out.tuple(row); })};
  return {zip_list(out, call, [&out](const Partial& row) {
    const auto* fields = row.as<Partials>();
    return fields != nullptr ? out.tuple(force_each(out, *fields))
                             : out.runtime_call(pelemay_list_to_tuple, {force(out, row)});
  })};
}

Partial zip_with(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2) {
    return {zip_list(out, call, [&out, function = call.function(1, 1)](const Partial& row) {
      return force(out, function.call({row}));
    })};
  }
  const Arguments function = call.with({{call.function(2, 2)}});
  return {zip_all(out, call.with({call[0], call[1]}),
                  [function](const Values& row) { return function.call(0, row); })};
}

Partial zip_reduce(ElixirBuilder& out, const Arguments& call) {
  const Value state = out.variable(call.value(call.size() - 2));
  const auto of_two = [&](auto& row) { return call.call(3, {row[0], row[1], out.get(state)}); };
  const auto of_list = [&](const Partial& row) {
    return force(out, call.function(2, 2).call({row, out.get(state)}));
  };
  const Sequence steps = call.size() == 4 ? zip_all(out, call.with({call[0], call[1]}), of_two)
                                          : zip_list(out, call, of_list);
  steps.run({[&](Value next) { out.set(state, next); }});
  return out.get(state);
}

}  // namespace

void define_zips(Library& library) {
  for (const std::string module : {"Enum.", "Stream."}) {
    define(library, module + "zip", {1, 2}, zip);
    define(library, module + "zip_with", {2, 3}, zip_with);
  }
  define(library, "Enum.zip_reduce", {3, 4}, zip_reduce);
}

}  // namespace pelemay
