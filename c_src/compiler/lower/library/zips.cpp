// Zips. One source drives the loop, and cursors follow it through the others.
#include "backend/gpu/lower/axes.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Value;
using ir::Values;

using Combine = std::function<Value(const Values&)>;

void zip_on_axis(ElixirBuilder& out, const Sequence& source, size_t driver, Values followers,
                 const std::function<void(const Values&)>& take, const Values& stops) {
  followers.erase(followers.begin() + driver);
  const auto with_others = [&, depth = out.depth()](Value x) {
    out.axes->zip(out, depth, followers, [&](Values row) {
      row.insert(row.begin() + driver, x);
      take(row);
    });
  };
  each(out, source, {with_others, stops});
}

// `sources` holds the enumerables and nothing else.
Partial zip_all(ElixirBuilder& out, const Arguments& sources, const Combine& combine) {
  // A pipeline that drives makes no list, and an endless one cannot follow.
  size_t driver = 0;
  for (size_t i = sources.size(); i-- > 0;) {
    const auto* pipeline = sources[i].as<Sequence>();
    const auto* best = sources[driver].as<Sequence>();
    if (pipeline != nullptr && (best == nullptr || !best->endless)) driver = i;
  }
  const Sequence source = sources.sequence(driver);
  Values followers(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (i != driver) followers[i] = sources.items(i);
  }

  Partial result = stage(sources, source, [=, &out](const Sink& sink) {
    if (out.axes != nullptr && out.axes->takes_next_loop(out))
      return zip_on_axis(
          out, source, driver, followers, [&](const Values& row) { sink.take(combine(row)); },
          sink.stops);
    std::map<size_t, Value> cursors;
    for (size_t i = 0; i < followers.size(); ++i) {
      if (i != driver) cursors[i] = out.variable(followers[i]);
    }
    const Value done = out.variable(out.boolean(false));
    each(out, source, stopping(sink, done, [&](Value x) {
           Value all_go_on = out.truth(true);
           for (const auto& [i, cursor] : cursors)
             all_go_on = out.both(all_go_on, out.has_next(out.get(cursor)));
           const auto step = [&] {
             Values row(followers.size(), x);
             for (const auto& [i, cursor] : cursors) {
               row[i] = out.head(out.get(cursor));
               out.advance(cursor, out.tail(out.get(cursor)));
             }
             out.spend(costs::kZippedElement * std::ssize(row));
             sink.take(combine(row));
           };
           out.either_way(all_go_on, step, [&] { out.set(done, out.boolean(true)); });
         }));
    for (const auto& [i, cursor] : cursors) {
      out.require(out.is_items(out.get(cursor)));
    }
  });
  std::get<Sequence>(result.is).endless &= sources.size() == 1;
  return result;
}

// `call[0]` is a list of enumerables. `combine` gets each row as a list.
Partial zip_list(ElixirBuilder& out, const Arguments& call,
                 const std::function<Value(const Partial&)>& combine) {
  if (const auto* written = call[0].as<WrittenList>(); written != nullptr && !written->empty()) {
    return zip_all(out, call.with(*written),
                   [=](const Values& row) { return combine({written_list(row)}); });
  }
  out.pace.nests = true;
  const Sequence rows =
      walk(out, out.runtime_call(pelemay_transpose, {to_list(out, call.items(0))}));
  return stage(call, rows, [=](const Sink& sink) {
    rows.run({[&](Value row) { sink.take(combine({row})); }, sink.stops});
  });
}

Partial zip(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2)
    return zip_all(out, call, [&out](const Values& row) { return out.tuple(row); });
  return zip_list(out, call, [&out](const Partial& row) {
    const auto* fields = row.as<WrittenList>();
    return fields != nullptr ? out.tuple(force_each(out, *fields))
                             : out.runtime_call(pelemay_list_to_tuple, {force(out, row)});
  });
}

Partial zip_with(ElixirBuilder& out, const Arguments& call) {
  if (call.size() == 2) {
    return zip_list(out, call, [&out, function = call.function(1, 1)](const Partial& row) {
      return force(out, function.call({row}));
    });
  }
  const Arguments callback = call.with({{call.function(2, 2)}});
  return zip_all(out, call.with({call[0], call[1]}),
                 [callback](const Values& row) { return callback.call(0, row); });
}

Partial zip_reduce(ElixirBuilder& out, const Arguments& call) {
  const Value state = out.variable(call.value(call.size() - 2));
  const auto of_two = [&](const Values& row) {
    return call.call(3, {row[0], row[1], out.get(state)});
  };
  const auto of_list = [&](const Partial& row) {
    return force(out, call.function(2, 2).call({row, {out.get(state)}}));
  };
  const Partial steps = call.size() == 4 ? zip_all(out, call.with({call[0], call[1]}), of_two)
                                         : zip_list(out, call, of_list);
  steps.as<Sequence>()->run({[&](Value next) { out.set(state, next); }});
  return {out.get(state)};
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
