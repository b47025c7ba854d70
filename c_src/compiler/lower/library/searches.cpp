// This file defines the functions of Enum that stop at the first element that they look for.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

// `search` stops at the first element for which `test` returns a truthy verdict, and returns the
// `answer` for both. If there is `code`, neither function has state, so tasks may search a part
// each.
Value search(ElixirBuilder& out, const Sequence& source, Value otherwise, const Transform& test,
             const std::function<Value(Value element, Value verdict)>& answer,
             const Node* code = nullptr) {
  const Value result = out.variable(otherwise);
  const Value found = stop_flag(out);
  const auto found_if = [&](Value holds, const Lazy<Value>& what) {
    out.when(holds, [&] {
      out.set(result, what());
      out.set_flag(found);
    });
  };
  // A task's result is a list of its answer, or [] if it found none.
  const auto in_task = [&](const Sequence& part) {
    return search(out, part, out.empty_list(), test,
                  [&](Value x, Value v) { return out.cons(answer(x, v), out.empty_list()); });
  };
  const auto take = [&](Value list) {
    found_if(out.is(PELEMAY_IS_CELL, list), [&] { return out.head(list); });
  };
  const auto look_at = [&](Value x) {
    const Value verdict = test(x);
    found_if(out.is_truthy(verdict), [&] { return answer(x, verdict); });
  };

  // An eager stage goes on to its end, so it cannot be in tasks that may be cancelled.
  Sequence searched = source;
  if (source.must_run) searched.split = [&] { return split_of_list(out, source); };
  out.target.fold(searched, {Combiner::Tag::Answer, code, in_task, take, {found}},
                  [&] { each(out, source, {look_at, {found}}); });
  return out.get(result);
}

Definition quantifier(bool sought) {
  return [sought](ElixirBuilder& out, const Arguments& call) {
    const auto test = [&](Value x) {
      const Value holds = out.is_truthy(call.call_if_given(1, x));
      return out.box(sought ? holds : out.negated(holds));
    };
    const auto answer = [&](Value, Value) { return out.boolean(sought); };
    return search(out, call.sequence(0), out.boolean(!sought), test, answer, call.code());
  };
}

Definition find(bool returns_verdict) {
  return [returns_verdict](ElixirBuilder& out, const Arguments& call) {
    const Value otherwise = call.size() == 3 ? call.value(1) : out.atom(kNilAtom);
    const auto test = [&](Value x) { return call.call(call.size() - 1, {x}); };
    const auto answer = [=](Value x, Value verdict) { return returns_verdict ? verdict : x; };
    return search(out, call.sequence(0), otherwise, test, answer, call.code());
  };
}

Partial find_index(ElixirBuilder& out, const Arguments& call) {
  const Value index = out.variable(out.integer(-1));
  const auto test = [&](Value x) {
    out.increment(index, 1);
    return call.call(1, {x});
  };
  const auto answer = [&](Value, Value) { return out.get(index); };
  return search(out, call.sequence(0), out.atom(kNilAtom), test, answer);
}

Value in_range(ElixirBuilder& out, Value element, Value first, Value last, Value step) {
  return out.and_then(out.is_integer(element), [&] {
    const auto ordered = [&](Value a, Value b) { return out.apply(Op::LessEqual, {a, b}); };
    const Value falls = out.is_negative(step);
    const Value within = out.both(ordered(out.choose(falls, last, first), element),
                                  ordered(element, out.choose(falls, first, last)));
    return out.both(within, out.is_zero(out.apply(Op::Rem, {out.subtract(element, first), step})));
  });
}

// `test` is Member, or ListMember if the collection must be a list.
Value member(ElixirBuilder& out, const Arguments& call, Op test) {
  const Value element = call.value(1);
  if (const auto* written = call[0].as<Partials>()) {
    Value found = out.truth(false);
    for (const Value each : force_each(out, *written))
      found = out.either(found, out.same(element, each));
    return out.box(found);
  }

  const auto of_range = [&](Value r) {
    return out.box(in_range(out, element, out.first_of(r), out.limit_of(r), out.step_of(r)));
  };
  // The search is short beside the site's own loop, so it leaves the site's growth as it was.
  const auto of_others = [&, was_unrelated = out.growth.unrelated](const Sequence& source) {
    const auto is_it = [&](Value x) { return out.box(out.same(x, element)); };
    const Value found =
        search(out, source, out.boolean(false), is_it, [](Value, Value v) { return v; });
    out.growth.unrelated = was_unrelated;
    return found;
  };
  const auto* collection = call[0].as<Value>();
  const auto sequential = [&] {
    if (collection != nullptr && test == Op::ListMember) out.raise_unless(out.is_list(*collection));
    return unless_range(out, call, of_range, of_others);
  };
  const auto input = collection != nullptr ? out.input_of(*collection) : std::nullopt;
  return input ? out.target.member(test, element, *input, sequential) : sequential();
}

Value step_of_new_range(ElixirBuilder& out, const Values& fields) {
  Value valid = out.truth(true);
  for (const Value field : fields) valid = out.both(valid, out.is_integer(field));
  if (fields.size() > 2) {
    out.raise_unless(out.both(valid, out.negated(out.is_zero(fields[2]))));
    return fields[2];
  }
  out.raise_unless(valid);
  out.require(out.apply(Op::LessEqual, {fields.at(0), fields.at(1)}), BailoutReason::FallingRange);
  return out.integer(1);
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
    return member(out, call, Op::Member);
  };
  library[":lists.member/2"] = [](ElixirBuilder& out, const Arguments& call) {
    if (call.is_pipeline(1) && !call[1].is_eager()) call.refuse("a stream");
    return member(out, call.with({call[1], call[0]}), Op::ListMember);
  };
  define(library, "Range.new", {2, 3}, [](ElixirBuilder& out, const Arguments& call) {
    Values fields;
    for (size_t i = 0; i < call.size(); ++i) fields.push_back(call.value(i));
    out.growth.unrelated = true;
    return out.range(fields[0], fields[1], step_of_new_range(out, fields));
  });
}

}  // namespace pelemay
