// This file defines the functions of Enum and Stream that pass elements on one at a time.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// A Step makes the state that one run of a stage needs, and returns what to do with each element.
using Step = std::function<Take(ElixirBuilder&, const Arguments&, const Sink&)>;

// `arity` is that of the stage's function, or 0 if it has none. The arguments after the source are
// evaluated and checked at once, because Elixir does so even if the stage never runs.
Definition transformer(size_t arity, const Step& step, bool has_state = true) {
  return [=](ElixirBuilder& out, const Arguments& written) -> Partial {
    Partials checked = {written[0]};
    for (size_t i = 1; i < written.size(); ++i) {
      const bool is_function = i + 1 == written.size() && arity > 0;
      checked.push_back(is_function ? Partial(written.function(i, arity)) : written.value(i));
    }
    const Arguments call = written.with(checked);
    const auto staging = [=, &out](const Sequence& source) {
      return stage(call, source, [=, &out](const Sink& sink) {
        each(out, source, {step(out, call, sink), sink.stops});
      });
    };
    const Sequence source = call.sequence(0);
    return {has_state ? staging(source) : stateless(out, source, call.code(), staging)};
  };
}

Take map(ElixirBuilder&, const Arguments& call, const Sink& sink) {
  return [&](Value x) { sink.take(call.call(1, {x})); };
}

Step filter(bool keeps) {
  return [keeps](ElixirBuilder& out, const Arguments& call, const Sink& sink) -> Take {
    return [&, keeps](Value x) {
      const Value passes = out.is_truthy(call.call(1, {x}));
      out.when(out.target.filter(keeps ? passes : out.negated(passes)), [&] { sink.take(x); });
    };
  };
}

// With no function, `flat_map` is `concat/1`.
Take flat_map(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  return [&](Value x) {
    each(out, to_sequence(out, call.size() > 1 ? call.function(1, 1).call({x}) : x, ""), sink);
  };
}

Take scan(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const bool seeded = call.size() == 3;
  const Value state = seeded ? out.variable(out.target.unbox(call.value(1))) : out.unset_variable();
  const Value started = out.flag(seeded);
  return [=, &out, &call, &sink](Value x) {
    const auto combine = [&] { return call.call(call.size() - 1, {x, out.get(state)}); };
    const Value next =
        out.target.unbox(seeded ? combine() : out.choose(out.is_set(started), combine, x));
    out.set(state, next);
    out.set_flag(started);
    sink.take(next);
  };
}

Take dedup(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const Value previous = out.unset_variable();
  const Value started = out.flag();
  return [=, &out, &call, &sink](Value x) {
    const Value key = call.call_if_given(1, x);
    const Value repeats =
        out.and_then(out.is_set(started), [&] { return out.same(out.get(previous), key); });
    out.spend(costs::kComparison);
    out.when(out.negated(repeats), [&] {
      out.set(previous, key);
      out.set_flag(started);
      sink.take(x);
    });
  };
}

Take uniq(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  return [&, seen = out.variable(out.runtime_call(pelemay_new_map))](Value x) {
    const Value key = call.call_if_given(1, x);
    out.when(out.negated(out.has_key(out.get(seen), key)), [&] {
      out.set(seen, out.put(out.get(seen), key, out.boolean(true)));
      sink.take(x);
    });
  };
}

Take numbered(ElixirBuilder& out, const Arguments& call, const Sink& sink) {
  const bool combines = call.is_function(1, 2);
  const Value counter = out.variable(combines ? out.integer(0) : call.value(1));
  return [=, &out, &call, &sink, depth = out.depth()](Value x) {
    const Value index = out.target.next_index(counter, depth);
    sink.take(combines ? call.call(1, {x, index}) : out.tuple({x, index}));
  };
}

Partial with_index(ElixirBuilder& out, const Arguments& call) {
  if (call.is_function(1, 2) && !call.is_lazy()) return transformer(2, numbered)(out, call);
  const Value offset = call.size() == 1 ? out.integer(0) : call.value(1);
  if (call.size() > 1) out.require(out.is_integer(offset), BailoutReason::OddOffset);
  return transformer(0, numbered)(out, call.with({call[0], offset}));
}

// The second part becomes the result's tail. Elixir reads it, and so raises if it is improper, only
// if the first part is no list.
Partial concat(ElixirBuilder& out, const Arguments& written) {
  const bool flows = written.is_pipeline(0);
  const Arguments call = flows ? written : written.with({written.value(0), written[1]});
  const Value first = call.items(0);
  const Value second = call.items(1);
  const Value is_list = flows ? out.truth(call[0].is_eager()) : out.is_list(call.value(0));
  out.when(out.negated(is_list), [&] { size_of(out, second); });
  return collect(out, walk(out, first), to_list(out, second));
}

// One loop serves both parts, so that the later stages are not built twice.
Partial concat_lazily(ElixirBuilder& out, const Arguments& call) {
  const Values parts = {call.items(0), call.items(1)};
  return {stage(call, {}, [=, &out](const Sink& sink) {
    const auto run_part = [&](Value index) {
      walk(out, out.choose(out.is_zero(index), parts[0], parts[1])).run(sink);
    };
    const Value indexes = out.term(Op::Range, {out.integer(0), out.integer(1), out.integer(1)});
    walk(out, indexes).run({run_part, sink.stops});
  })};
}

// `Stream.iterate/2` calls its function only when the next element is wanted.
Partial iterate(ElixirBuilder& out, const Arguments& written) {
  const Arguments call = written.with({written.value(0), {written.function(1, 1)}});
  out.growth.unrelated = true;
  const auto run = [call, &out](const Sink& sink) {
    const Value state = out.variable(call.value(0));
    const auto goes_on = [&] { return still_wanted(out, sink.stops); };
    out.repeat_while(goes_on, [&] {
      sink.take(out.get(state));
      out.when(goes_on(), [&] { out.set(state, call.call(1, {out.get(state)})); });
    });
  };
  return {Sequence{.run = run, .endless = true}};
}

}  // namespace

void define_stages(Library& library) {
  for (const std::string module : {"Enum.", "Stream."}) {
    library[module + "map/2"] = transformer(1, map, false);
    library[module + "filter/2"] = transformer(1, filter(true), false);
    library[module + "reject/2"] = transformer(1, filter(false), false);
    library[module + "flat_map/2"] = transformer(1, flat_map, false);
    library[module + "concat/1"] = transformer(0, flat_map);
    library[module + "dedup/1"] = library[module + "dedup_by/2"] = transformer(1, dedup);
    library[module + "uniq/1"] = library[module + "uniq_by/2"] = transformer(1, uniq);
    define(library, module + "scan", {2, 3}, transformer(2, scan));
    define(library, module + "with_index", {1, 2}, with_index);
  }
  library["Enum.concat/2"] = concat;
  library["Stream.concat/2"] = concat_lazily;
  library["Stream.iterate/2"] = iterate;
}

}  // namespace pelemay
