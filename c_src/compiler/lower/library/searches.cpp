// The functions of Enum that stop at the first element that they look for.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// Stops at the first element for which `test` gives a truthy value, and has `answer` from both.
// With a `place`, neither keeps any state.
Value search(ElixirBuilder& out, const Sequence& source, Value otherwise,
             const std::function<Value(Value)>& test,
             const std::function<Value(Value element, Value verdict)>& answer,
             const void* place = nullptr) {
  const Value result = out.variable(otherwise);
  const Value found = stop_flag(out);
  const auto settle = [&](Value holds, const ElixirBuilder::Lazy& what) {
    out.when(holds, [&] {
      out.set(result, what());
      out.set(found, out.boolean(true));
    });
  };
  const Combiner first = {
      Combiner::Tag::Answer,
      place,
      [&](const Sequence& part) {
        return search(out, part, out.empty_list(), test, [&](Value x, Value verdict) {
          return out.cons(answer(x, verdict), out.empty_list());
        });
      },
      [&](Value list) { settle(out.is(PELEMAY_IS_CELL, list), [&] { return out.head(list); }); },
      {found}};

  // An eager stage goes on to its end, so it cannot be in tasks that are cancelled.
  Sequence searched = source;
  if (source.must_run) searched.split = [&] { return split_of_list(out, source); };
  if (!partitioned(out, searched, first)) {
    each(out, source, stopping({}, found, [&](Value x) {
           const Value verdict = test(x);
           settle(out.is_truthy(verdict), [&] { return answer(x, verdict); });
         }));
  }
  return out.get(result);
}

Definition quantifier(bool sought) {
  return [sought](ElixirBuilder& out, const Arguments& call) {
    const auto test = [&](Value x) {
      const Value holds = out.is_truthy(call.size() == 1 ? x : call.call(1, {x}));
      return out.box(sought ? holds : out.negated(holds));
    };
    return Partial{search(
        out, call.sequence(0), out.boolean(!sought), test,
        [&](Value, Value) { return out.boolean(sought); }, call.place())};
  };
}

Definition find(bool gives_verdict) {
  return [gives_verdict](ElixirBuilder& out, const Arguments& call) {
    const Value otherwise = call.size() == 3 ? call.value(1) : out.atom(kNilAtom);
    return Partial{search(
        out, call.sequence(0), otherwise, [&](Value x) { return call.call(call.size() - 1, {x}); },
        [=](Value x, Value verdict) { return gives_verdict ? verdict : x; }, call.place())};
  };
}

Partial find_index(ElixirBuilder& out, const Arguments& call) {
  const Value index = out.variable(out.integer(-1));
  const auto test = [&](Value x) {
    out.increment(index, 1);
    return call.call(1, {x});
  };
  return {search(out, call.sequence(0), out.atom(kNilAtom), test,
                 [&](Value, Value) { return out.get(index); })};
}

Value in_range(ElixirBuilder& out, Value element, Value first, Value last, Value step) {
  return out.and_then(out.is_integer(element), [&] {
    const auto ordered = [&](Value a, Value b) { return out.apply(Op::LessEqual, {a, b}); };
    const Value falls = out.is_negative(step);
    const Value within = out.both(ordered(out.pick(falls, last, first), element),
                                  ordered(element, out.pick(falls, first, last)));
    return out.both(within, out.is_zero(out.apply(Op::Rem, {out.subtract(element, first), step})));
  });
}

// `test` is Member, or ListMember if the collection must be a list.
Value contains(ElixirBuilder& out, const Arguments& call, Op test) {
  const Value element = call.value(1);
  if (const auto* written = call[0].as<WrittenList>()) {
    Value found = out.truth(false);
    for (const Value each : force_each(out, *written))
      found = out.either(found, out.same(element, each));
    return out.box(found);
  }

  const auto* collection = call[0].as<Value>();
  const auto input = collection != nullptr ? out.input_of(*collection) : std::nullopt;
  if (input && out.for_blocks) return out.box(out.apply(test, {element}, *input));
  if (collection != nullptr && test == Op::ListMember) out.require(out.is_list(*collection));

  const auto of_range = [&](Value range) {
    return out.box(
        in_range(out, element, out.first_of(range), out.limit_of(range), out.step_of(range)));
  };
  return unless_range(out, call, of_range, [&](const Sequence& source) {
    const bool was_unrelated = out.pace.unrelated;
    const Value found = search(
        out, source, out.boolean(false), [&](Value x) { return out.box(out.same(x, element)); },
        [](Value, Value verdict) { return verdict; });
    out.pace.unrelated = was_unrelated;
    return found;
  });
}

// What a falling range with no step does depends on the release, so it is handed back.
Value step_of_new_range(ElixirBuilder& out, const Values& fields) {
  Value valid = out.truth(true);
  for (const Value field : fields) valid = out.both(valid, out.is_integer(field));
  const Value step = fields.size() > 2 ? fields[2] : out.integer(1);
  const Value moves = fields.size() > 2 ? out.negated(out.is_zero(step))
                                        : out.apply(Op::LessEqual, {fields.at(0), fields.at(1)});
  out.require(out.both(valid, moves));
  return step;
}

}  // namespace

Value in_new_range(ElixirBuilder& out, Value element, const Values& fields) {
  return in_range(out, element, fields.at(0), fields.at(1), step_of_new_range(out, fields));
}

void define_searches(Library& library) {
  define(library, "Enum.any?", {1, 2}, quantifier(true));
  define(library, "Enum.all?", {1, 2}, quantifier(false));
  define(library, "Enum.find", {2, 3}, find(false));
  define(library, "Enum.find_value", {2, 3}, find(true));
  library["Enum.find_index/2"] = find_index;

  library["Enum.member?/2"] = [](ElixirBuilder& out, const Arguments& call) {
    return Partial{contains(out, call, Op::Member)};
  };
  library[":lists.member/2"] = [](ElixirBuilder& out, const Arguments& call) {
    const auto* pipeline = call[1].as<Sequence>();
    if (pipeline != nullptr && !pipeline->eager) call.refuse("a stream");
    return Partial{contains(out, call.with({call[1], call[0]}), Op::ListMember)};
  };
  define(library, "Range.new", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    Values fields;
    for (size_t i = 0; i < call.size(); ++i) fields.push_back(call.value(i));
    out.pace.unrelated = true;
    return Partial{out.range(fields[0], fields[1], step_of_new_range(out, fields))};
  });
}

}  // namespace pelemay
