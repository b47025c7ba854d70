// Pattern-match compilation builds a backtracking automaton, so no clause's body is built twice.
// Neighbouring clauses that want the same tuple or list cell share its test and its fields.
//
//     case result do           If (Is[tuple] %result and Same (TupleSize %result) 2) {
//       {:ok, x} -> a            %tag = Field %result 0
//       {:error, _} -> b         If (Same %tag :ok) { Set %r a; Set %done true }
//       _ -> c                   If (Not %done and Same %tag :error) { Set %r b; Set %done true }
//     end                      }
//                              If (Not %done) { Set %r c }
//
// Clauses that take nothing apart become nested Ifs with no variables, which vector code can run.
// A failure to match has the line of the `case`, the match or the function, as it does in Elixir.
#include <algorithm>
#include <utility>

#include "compiler/lower/lowering.hpp"

namespace pelemay {
namespace {

using namespace ir;
using Step = Lowering::Step;
using Steps = Lowering::Steps;

Nodes patterns_of(const Node& clause) { return clause.children[0].children; }
Nodes guards_of(const Node& clause) { return clause.children[1].children; }
const Node& body_of(const Node& clause) { return clause.children[2]; }

bool takes_apart(const Node& pattern) {
  if (pattern.form == Form::Match) return std::ranges::any_of(pattern.children, takes_apart);
  return pattern.form == Form::Tuple || pattern.form == Form::Cons || pattern.form == Form::Map ||
         pattern.form == Form::List || pattern.form == Form::Bits;
}

Steps paired(Nodes patterns, const Values& parts) {
  Steps steps;
  for (size_t i = 0; i < parts.size(); ++i) steps.push_back({&patterns[i], parts[i]});
  return steps;
}

// `destructure` tests for a tuple or a list cell, and passes its fields to `then`.
void destructure(ElixirBuilder& out, Step step, const Lowering::Test& test, const TakeRow& then) {
  if (step.pattern->form == Form::Cons)
    return test(out.is(PELEMAY_IS_CELL, step.subject), [&] { then(out.uncons(step.subject)); });
  Values fields(step.pattern->children.size());
  test(out.is_tuple_of(fields.size(), step.subject), [&] {
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = out.field(step.subject, i);
    then(fields);
  });
}

// `find_alike` finds the step that takes the same value apart in the same way as `wanted` does.
Steps::const_iterator find_alike(const Step& wanted, const Steps& steps) {
  const Form form = wanted.pattern->form;
  return std::ranges::find_if(steps, [&](const Step& step) {
    return (form == Form::Tuple || form == Form::Cons) && step.subject == wanted.subject &&
           step.pattern->form == form &&
           step.pattern->children.size() == wanted.pattern->children.size();
  });
}

}  // namespace

Partial Lowering::clauses(Nodes all, const Partials& subjects) {
  if (all.size() == 1 && guards_of(all[0]).empty())
    return only_clause(all[0], body_of(all[0]), subjects);

  // A function has no value, so it is bound here, and an empty Value stands for it.
  Values forced(subjects.size());
  for (size_t i = 0; i < subjects.size(); ++i) {
    const auto only_names = [i](const Node& clause) {
      const Form form = clause.children[0].children.at(i).form;
      return form == Form::Variable || form == Form::Wildcard;
    };
    if (subjects[i].as<Closure>() != nullptr && std::ranges::all_of(all, only_names)) {
      for (const Node& clause : all) bind(patterns_of(clause)[i], subjects[i]);
    } else {
      forced[i] = force(out_, subjects[i]);
    }
  }
  const bool destructures = std::ranges::any_of(all, [](const Node& clause) {
    return std::ranges::any_of(patterns_of(clause), takes_apart);
  });
  return destructures ? choose_by_shape(all, forced) : choose_by_value(all, forced);
}

// With no choice to make, a pipeline or a function can pass in and out of the clause.
Partial Lowering::only_clause(const Node& clause, const Node& body, const Partials& subjects) {
  for (size_t i = 0; i < subjects.size(); ++i)
    must_match(clause.children[0].children.at(i), subjects[i], {&body, 1});
  return evaluate(body);
}

Value Lowering::choose_by_value(Nodes rest, const Values& subjects) {
  if (rest.empty()) return out_.raise();
  Value chosen = out_.truth(true);
  const auto also = [&](Value holds, const Work& next) {
    chosen = out_.both(chosen, holds);
    next();
  };
  match(paired(patterns_of(rest[0]), subjects), also, [] {});
  if (!guards_of(rest[0]).empty())
    chosen = out_.and_then(chosen, [&] { return any_guard(guards_of(rest[0])); });
  return out_.choose(
      chosen, [&] { return value(body_of(rest[0])); },
      [&] { return choose_by_value(rest.subspan(1), subjects); });
}

Value Lowering::choose_by_shape(Nodes all, const Values& subjects) {
  const Value result = out_.unset_variable();
  const Value done = out_.flag();
  std::vector<Row> rows;
  for (const Node& clause : all) rows.push_back({&clause, paired(patterns_of(clause), subjects)});
  decide(rows, result, done);
  out_.raise_unless(out_.is_set(done));
  return out_.get(result);
}

void Lowering::decide(std::span<const Row> rows, Value result, Value done) {
  for (size_t count = 1; !rows.empty(); rows = rows.subspan(std::exchange(count, 1))) {
    const auto next_has = [&](const Step& step) {
      return count < rows.size() && find_alike(step, rows[count].steps) != rows[count].steps.end();
    };
    const auto shared = std::ranges::find_if(rows[0].steps, next_has);
    while (shared != rows[0].steps.end() && next_has(*shared)) ++count;

    const auto decide_on_fields = [&](const Values& fields) {
      std::vector<Row> inner(rows.begin(), rows.begin() + count);
      for (auto& [clause, steps] : inner) {
        const auto whole = find_alike(*shared, steps);
        const Steps parts = paired(whole->pattern->children, fields);
        steps.insert(steps.erase(whole), parts.begin(), parts.end());
      }
      decide(inner, result, done);
    };
    const auto run_body = [&] {
      out_.set(result, value(body_of(*rows[0].clause)));
      out_.set_flag(done);
    };
    out_.when(still_wanted(out_, {done}), [&] {
      if (count > 1) return destructure(out_, *shared, in_a_branch_, decide_on_fields);
      match(rows[0].steps, in_a_branch_,
            [&] { out_.when(any_guard(guards_of(*rows[0].clause)), run_body); });
    });
  }
}

// A pipeline stays fused through a variable that the `later` code is sure to use just once.
void Lowering::must_match(const Node& pattern, const Partial& subject, Nodes later) {
  if (pattern.form == Form::Wildcard) return discard(out_, subject);
  if (pattern.form != Form::Variable) {
    const auto or_raise = [this](Value holds, const Work& next) {
      out_.raise_unless(holds);
      next();
    };
    return match({{&pattern, force(out_, subject)}}, or_raise, [] {});
  }

  const auto is_used_once = [&](bool with_lengths) {
    return !leaking_.contains(&pattern) && uses_once(later, pattern, with_lengths);
  };
  const auto* sequence = subject.as<Sequence>();
  const bool runs = sequence != nullptr ? sequence->must_run : subject.as<Partials>() != nullptr;
  if (!runs || is_used_once(true)) return bind(pattern, subject);
  const bool counts = subject.is_eager() && is_used_once(false);
  bind(pattern, counts ? out_.target.counted(pattern, subject) : force(out_, subject));
}

// The steps match from the left, because a variable that a pattern repeats is pinned to its first
// occurrence.
void Lowering::match(Steps steps, const Test& test, const Work& then) {
  if (steps.empty()) return then();
  const Step step = steps[0];
  const Value subject = step.subject;
  const Nodes inner = step.pattern->children;
  const auto go_on = [&](Steps first = {}) {
    first.insert(first.end(), steps.begin() + 1, steps.end());
    match(std::move(first), test, then);
  };
  const auto at_end = [&](Value rest) {
    if (rest == Value{}) return go_on();
    test(out_.negated(out_.has_bits(rest, out_.integer(1))), go_on);
  };

  if (subject == Value{}) return go_on();
  switch (step.pattern->form) {
    case Form::Variable: bind(*step.pattern, subject); return go_on();
    case Form::Wildcard: return go_on();
    case Form::AnyAtom: return test(out_.is(kAtoms, subject), go_on);
    case Form::Match: return go_on({{&inner[0], subject}, {&inner[1], subject}});
    case Form::Pin: return test(out_.same(subject, value(inner[0])), go_on);
    case Form::List: return test(out_.is(PELEMAY_IS_EMPTY, subject), go_on);
    case Form::Cons:
    case Form::Tuple:
      return destructure(out_, step, test, [&](const Values& all) { go_on(paired(inner, all)); });
    case Form::Bits:
      return test(out_.is(PELEMAY_IS_BITSTRING, subject),
                  [&] { match_segments(inner, out_.view(subject), test, test, at_end); });
    case Form::Map:
      if (inner.empty()) return test(out_.is(PELEMAY_IS_MAP, subject), go_on);
      return match_entries(inner, subject, test, go_on);
    default: return test(out_.same(subject, value(*step.pattern)), go_on);
  }
}

void Lowering::match_entries(Nodes pairs, Value map, const Test& test, const Work& then) {
  if (pairs.empty()) return then();
  const Value key = value(pairs[0].form == Form::Pin ? pairs[0].children[0] : pairs[0]);
  test(out_.has_key(map, key), [&] {
    match({{&pairs[1], out_.value_at(map, key)}}, test,
          [&] { match_entries(pairs.subspan(2), map, test, then); });
  });
}

Value Lowering::any_guard(Nodes guards) {
  Value passed = out_.truth(guards.empty());
  for (const Node& guard : guards) {
    out_.open();
    out_.in_guard = true;
    Region test = out_.close({out_.is_true(value(guard))});
    out_.in_guard = false;
    passed = out_.either(passed, out_.nest(Op::Guard, {}, std::move(test))[0]);
  }
  return passed;
}

}  // namespace pelemay
