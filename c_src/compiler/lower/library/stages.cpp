// The functions of Enum and Stream that pass elements on one at a time.
#include "backend/gpu/lower/axes.hpp"
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Value;
using ir::Values;

// `step` makes the state that a run needs, and gives what to do with each element.
using Take = std::function<void(Value)>;
using Step = std::function<Take(ElixirBuilder&, const Arguments&, const Sink&)>;

// The other arguments are settled first: they are evaluated, and checked, even if nothing runs.
Definition transformer(size_t arity, const Step& step, bool has_state = true) {
  return [=](ElixirBuilder& out, const Arguments& written) {
    std::vector<Partial> unboxed = {written[0]};
    for (size_t i = 1; i < written.size(); ++i) {
      const bool is_callback = i + 1 == written.size() && arity > 0;
      unboxed.push_back(is_callback ? Partial{written.function(i, arity)}
                                    : Partial{written.value(i)});
    }
    const Arguments call = written.with(unboxed);
    const auto staging = [=, &out](const Sequence& source) {
      return *stage(call, source, [=, &out](const Sink& sink) {
                each(out, source, {step(out, call, sink), sink.stops});
              }).as<Sequence>();
    };
    const Sequence source = call.sequence(0);
    return Partial{has_state ? staging(source) : stateless(out, source, call.place(), staging)};
  };
}

Take map(ElixirBuilder&, const Arguments& call, const Sink& sink) {
  return [&](Value x) { sink.take(call.call(1, {x})); };
}

Step filter(bool keeps) {
  return [keeps](ElixirBuilder& out, const Arguments& call, const Sink& sink) -> Take {
    return [&, keeps](Value x) {
      const Value passes = out.is_truthy(call.call(1, {x}));
      out.if_passed(keeps ? passes : out.negated(passes), [&] { sink.take(x); });
    };
  };
}

Take flat_map(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  return [&](Value x) {
    each(out, to_sequence(out, call.function(1, 1).call({{x}}), "unknown"), sink);
  };
}

Take flatten(ElixirBuilder& out, const Arguments&, const Sink& sink) {
  return [&](Value x) { each(out, to_sequence(out, {x}, "unknown"), sink); };
}

Take scan(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const bool seeded = call.size() == 3;
  const Value state = seeded ? out.variable(out.unboxed(call.value(1))) : out.unset_variable();
  const Value started = out.variable(out.boolean(seeded));
  return [=, &out, &call, &sink](Value x) {
    const auto combine = [&] { return call.call(call.size() - 1, {x, out.get(state)}); };
    const Value next = out.unboxed(
        seeded ? combine() : out.choose(out.is_true(out.get(started)), combine, [=] { return x; }));
    out.set(state, next);
    out.set(started, out.boolean(true));
    sink.take(next);
  };
}

Take dedup(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const Value previous = out.unset_variable();
  const Value started = out.variable(out.boolean(false));
  return [=, &out, &call, &sink](Value x) {
    const Value key = call.size() > 1 ? call.call(1, {x}) : x;
    const Value repeats = out.and_then(out.is_true(out.get(started)),
                                       [&] { return out.same(out.get(previous), key); });
    out.spend(costs::kComparison);
    out.when(out.negated(repeats), [&] {
      out.set(previous, key);
      out.set(started, out.boolean(true));
      sink.take(x);
    });
  };
}

Take uniq(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const Value seen = out.variable(out.runtime_call(pelemay_new_map, {}));
  return [=, &out, &call, &sink](Value x) {
    const Value key = call.size() > 1 ? call.call(1, {x}) : x;
    const Value entry = out.term(ir::Op::Lookup, {out.get(seen), key});
    out.when(out.negated(out.is_true(out.field(entry, 0))), [&] {
      out.set(seen, out.runtime_call(pelemay_put, {out.get(seen), key, out.boolean(true)}));
      sink.take(x);
    });
  };
}

Take with_index(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const bool combines = call.is_function(1, 2);
  const Value index = out.variable(combines ? out.integer(0) : call.value(1));
  return [=, &out, &call, &sink, depth = out.depth()](Value x) {
    const auto position = out.axes != nullptr ? out.axes->position(out, depth) : std::nullopt;
    const Value place = position ? out.add(out.get(index), *position) : out.get(index);
    if (!position) out.increment(index, 1);
    sink.take(combines ? call.call(1, {x, place}) : out.tuple({x, place}));
  };
}

// The second part is the result's tail. Elixir reads it, and so raises if it is improper, only if
// the first part is no list.
Partial concat(ElixirBuilder& out, const Arguments& written) {
  const auto* pipeline = written[0].as<Sequence>();
  const Arguments call =
      pipeline != nullptr ? written : written.with({{written.value(0)}, written[1]});
  const Value first = call.items(0);
  const Value second = call.items(1);
  const Value is_list =
      pipeline != nullptr ? out.truth(pipeline->eager) : out.is_list(call.value(0));
  out.when(out.negated(is_list), [&] { size_of(out, second); });
  return {collect(out, walk(out, first), to_list(out, second))};
}

// One loop serves both parts, so that the later stages are not written twice.
Partial concat_lazily(ElixirBuilder& out, const Arguments& call) {
  const Value first = call.items(0);
  const Value second = call.items(1);
  return stage(call, {}, [=, &out](const Sink& sink) {
    const Value parts = out.term(ir::Op::Range, {out.integer(0), out.integer(1), out.integer(1)});
    walk(out, parts)
        .run({[&](Value part) { walk(out, out.pick(out.is_zero(part), first, second)).run(sink); },
              sink.stops});
  });
}

// Stream.iterate/2 calls its function only when the next element is wanted.
Partial iterate(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({{written.value(0)}, {written.function(1, 1)}});
  out.pace.unrelated = true;
  const auto run = [call, &out](const Sink& sink) {
    const Value state = out.variable(call.value(0));
    out.repeat_while([&] { return still_wanted(out, sink.stops); },
                     [&] {
                       sink.take(out.get(state));
                       out.when(still_wanted(out, sink.stops),
                                [&] { out.set(state, call.call(1, {out.get(state)})); });
                     });
  };
  return {Sequence{.run = run, .endless = true}};
}

}  // namespace

void define_stages(Library& library) {
  for (const std::string module : {"Enum.", "Stream."}) {
    const auto both = [&](const char* name, std::initializer_list<int> arities, size_t callback,
                          const Step& step) {
      define(library, module + name, arities, transformer(callback, step));
    };
    for (const auto& [name, step] : {std::pair<const char*, Step>{"map/2", map},
                                     {"filter/2", filter(true)},
                                     {"reject/2", filter(false)},
                                     {"flat_map/2", flat_map}}) {
      library[module + name] = transformer(1, step, false);
    }
    both("scan", {2, 3}, 2, scan);
    both("dedup", {1}, 0, dedup);
    both("dedup_by", {2}, 1, dedup);
    both("uniq", {1}, 0, uniq);
    both("uniq_by", {2}, 1, uniq);
    both("concat", {1}, 0, flatten);

    define(library, module + "with_index", {1, 2}, [](ElixirBuilder& out, const Arguments& call) {
      if (call.is_function(1, 2) && !call.is_lazy()) return transformer(2, with_index)(out, call);
      const Value offset = call.size() == 1 ? out.integer(0) : call.integer(1);
      return transformer(0, with_index)(out, call.with({call[0], {offset}}));
    });
  }
  library["Enum.concat/2"] = concat;
  library["Stream.concat/2"] = concat_lazily;
  library["Stream.iterate/2"] = iterate;
}

}  // namespace pelemay
