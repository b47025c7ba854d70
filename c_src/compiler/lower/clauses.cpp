// Patterns, guards, and the choice between clauses.
#include <algorithm>

#include "compiler/lower/lowering.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using Nodes = Lowering::Nodes;
using Work = ElixirBuilder::Work;

Nodes patterns_of(const Node& clause) { return clause.children[0].children; }
Nodes guards_of(const Node& clause) { return clause.children[1].children; }
const Node& body_of(const Node& clause) { return clause.children[2]; }

bool takes_apart(const Node& pattern) {
  if (pattern.form == Form::Match) return std::ranges::any_of(pattern.children, takes_apart);
  return pattern.form == Form::Tuple || pattern.form == Form::Cons || pattern.form == Form::Map ||
         pattern.form == Form::List || pattern.form == Form::Bits;
}

using Step = Lowering::Step;

std::vector<Step> paired(Nodes patterns, const Values& parts) {
  std::vector<Step> steps;
  for (size_t i = 0; i < parts.size(); ++i) steps.push_back({&patterns[i], parts[i]});
  return steps;
}

// Of a tuple or a list cell.
void open_shape(ElixirBuilder& out, const Node& pattern, Value subject, const Lowering::Test& test,
                const std::function<void(const Values&)>& then) {
  if (pattern.form == Form::Cons) {
    return test(out.is(PELEMAY_IS_CELL, subject), [&] { then(out.parts_of_cell(subject)); });
  }
  test(out.is_tuple_of(pattern.children.size(), subject), [&] {
    Values fields;
    for (size_t i = 0; i < pattern.children.size(); ++i) fields.push_back(out.field(subject, i));
    then(fields);
  });
}

std::optional<ptrdiff_t> place_of(const Step& shape, const std::vector<Step>& steps) {
  const Node& wanted = *shape.pattern;
  if (wanted.form != Form::Tuple && wanted.form != Form::Cons) return std::nullopt;
  const auto found = std::ranges::find_if(steps, [&](const Step& step) {
    return step.subject == shape.subject && step.pattern->form == wanted.form &&
           step.pattern->children.size() == wanted.children.size();
  });
  return found == steps.end() ? std::nullopt : std::optional(found - steps.begin());
}

std::vector<Lowering::Row> opened(std::span<const Lowering::Row> rows, const Step& shape,
                                  const Values& parts) {
  std::vector<Lowering::Row> inner(rows.begin(), rows.end());
  for (auto& [clause, steps] : inner) {
    const auto place = steps.begin() + place_of(shape, steps).value();
    const std::vector<Step> fields = paired(place->pattern->children, parts);
    steps.insert(steps.erase(place), fields.begin(), fields.end());
  }
  return inner;
}

}  // namespace

Partial Lowering::clauses(Nodes all, std::vector<Partial> subjects) {
  if (all.size() == 1 && guards_of(all[0]).empty())
    return only_clause(all[0], body_of(all[0]), subjects);

  Values forced;
  for (size_t i = 0; i < subjects.size(); ++i) {
    const auto only_names = [i](const Node& clause) {
      const Form form = clause.children[0].children.at(i).form;
      return form == Form::Variable || form == Form::Wildcard;
    };
    if (subjects[i].as<Closure>() == nullptr || !std::ranges::all_of(all, only_names)) {
      forced.push_back(force(out_, subjects[i]));
      continue;
    }
    for (const Node& clause : all) bind(patterns_of(clause)[i], subjects[i]);
    forced.emplace_back();
  }
  const bool shaped = std::ranges::any_of(all, [](const Node& clause) {
    return std::ranges::any_of(patterns_of(clause), takes_apart);
  });
  return {shaped ? choose_by_shape(all, forced) : choose_by_value(all, forced)};
}

// With nothing to choose, a pipeline or a function can pass in and out.
Partial Lowering::only_clause(const Node& clause, const Node& body,
                              const std::vector<Partial>& subjects) {
  for (size_t i = 0; i < subjects.size(); ++i) {
    must_match(clause.children[0].children.at(i), subjects[i], {&body, 1});
  }
  return evaluate(body);
}

// With no variables, so that it can be vector code.
Value Lowering::choose_by_value(Nodes rest, const Values& subjects) {
  if (rest.empty()) return out_.raise();
  std::vector<Step> steps;
  for (size_t i = 0; i < subjects.size(); ++i)
    steps.push_back({&patterns_of(rest[0])[i], subjects[i]});

  Value chosen = out_.truth(true);
  const auto also = [&](Value holds, const Work& next) {
    chosen = out_.both(chosen, holds);
    next();
  };
  match(steps, also, [] {});
  if (!guards_of(rest[0]).empty()) {
    chosen = out_.and_then(chosen, [&] { return any_guard(guards_of(rest[0])); });
  }
  return out_.choose(
      chosen, [&] { return value(body_of(rest[0])); },
      [&] { return choose_by_value(rest.subspan(1), subjects); });
}

Value Lowering::choose_by_shape(Nodes all, const Values& subjects) {
  const Value result = out_.unset_variable();
  const Value done = out_.variable(out_.boolean(false));
  std::vector<Row> rows;
  for (const Node& clause : all) {
    rows.push_back({&clause, {}});
    for (size_t i = 0; i < subjects.size(); ++i)
      rows.back().steps.push_back({&patterns_of(clause)[i], subjects[i]});
  }
  decide(rows, result, done);
  out_.require(out_.is_true(out_.get(done)));
  return out_.get(result);
}

// A decision tree with no clause written twice: neighbours that want the same shape of a value
// share its test and its parts.
void Lowering::decide(std::span<const Row> rows, Value result, Value done) {
  while (!rows.empty()) {
    const auto shared = std::ranges::find_if(rows[0].steps, [&](const Step& step) {
      return rows.size() > 1 && place_of(step, rows[1].steps).has_value();
    });
    size_t count = 1;
    while (shared != rows[0].steps.end() && count < rows.size() &&
           place_of(*shared, rows[count].steps))
      ++count;

    out_.when(still_wanted(out_, {done}), [&] {
      if (count > 1) {
        const auto inside = [&](const Values& parts) {
          decide(opened(rows.first(count), *shared, parts), result, done);
        };
        return open_shape(
            out_, *shared->pattern, shared->subject,
            [this](Value holds, const Work& next) { out_.when(holds, next); }, inside);
      }
      when_matched(rows[0].steps, guards_of(*rows[0].clause), [&] {
        out_.set(result, value(body_of(*rows[0].clause)));
        out_.set(done, out_.boolean(true));
      });
    });
    rows = rows.subspan(count);
  }
}

// A pipeline goes on through a variable that the `later` code is sure to use just once.
void Lowering::must_match(const Node& pattern, const Partial& subject, Nodes later) {
  if (pattern.form == Form::Wildcard) return discard(out_, subject);
  if (pattern.form != Form::Variable) {
    const auto require = [this](Value holds, const Work& next) {
      out_.require(holds);
      next();
    };
    return match({{&pattern, force(out_, subject)}}, require, [] {});
  }

  const auto is_used_once = [&](bool with_lengths) {
    return !leaking_.contains(&pattern) && uses_once(later, pattern, with_lengths);
  };
  const auto* sequence = subject.as<Sequence>();
  const bool runs =
      (sequence != nullptr && sequence->must_run) || subject.as<WrittenList>() != nullptr;
  if (!runs || is_used_once(true)) return bind(pattern, subject);
  const bool counts = sequence != nullptr && sequence->eager && is_used_once(false);
  bind(pattern, counts ? order_.counted(out_, pattern, subject) : Partial{force(out_, subject)});
}

void Lowering::when_matched(std::vector<Step> steps, Nodes guards, const Work& then) {
  const auto in_a_branch = [this](Value holds, const Work& next) { out_.when(holds, next); };
  match(std::move(steps), in_a_branch,
        [&] { out_.when(guards.empty() ? out_.truth(true) : any_guard(guards), then); });
}

// From the left, since a variable that a pattern repeats is pinned to its first place.
void Lowering::match(std::vector<Step> steps, const Test& test, const Work& then) {
  if (steps.empty()) return then();
  const Node& pattern = *steps[0].pattern;
  const Value subject = steps[0].subject;
  const Nodes inner = pattern.children;
  steps.erase(steps.begin());
  const auto go_on = [&](std::vector<Step> first = {}) {
    first.insert(first.end(), steps.begin(), steps.end());
    match(std::move(first), test, then);
  };

  // A function among the subjects is bound already.
  if (subject == Value{}) return go_on();
  switch (pattern.form) {
    case Form::Variable: bind(pattern, {subject}); return go_on();
    case Form::Wildcard: return go_on();
    case Form::AnyAtom: return test(out_.is(kAtoms, subject), go_on);
    case Form::Match: return go_on({{&inner[0], subject}, {&inner[1], subject}});
    case Form::Pin: return test(out_.same(subject, value(inner[0])), go_on);
    case Form::List: return test(out_.is(PELEMAY_IS_EMPTY, subject), go_on);
    case Form::Cons:
    case Form::Tuple:
      return open_shape(out_, pattern, subject, test,
                        [&](const Values& parts) { go_on(paired(inner, parts)); });
    case Form::Bits:
      return test(out_.is(PELEMAY_IS_BITSTRING, subject), [&] {
        match_segments(inner, out_.view(subject), test, test, [&](Value rest) {
          test(rest == Value{} ? out_.truth(true)
                               : out_.negated(out_.has_bits(rest, out_.integer(1))),
               go_on);
        });
      });
    case Form::Map:
      if (inner.empty()) return test(out_.is(PELEMAY_IS_MAP, subject), go_on);
      return match_entries(inner, subject, steps, test, then);
    default: return test(out_.same(subject, value(pattern)), go_on);
  }
}

void Lowering::match_entries(Nodes pairs, Value map, std::vector<Step> later, const Test& test,
                             const Work& then) {
  if (pairs.empty()) return match(std::move(later), test, then);
  const Node& key = pairs[0].form == Form::Pin ? pairs[0].children[0] : pairs[0];
  const Value entry = out_.term(Op::Lookup, {map, value(key)});
  test(out_.is_true(out_.field(entry, 0)), [&] {
    match({{&pairs[1], out_.field(entry, 1)}}, test,
          [&] { match_entries(pairs.subspan(2), map, later, test, then); });
  });
}

Value Lowering::any_guard(Nodes guards) {
  Value passed = out_.truth(false);
  for (const Node& guard : guards) {
    out_.open();
    in_guard_ = true;
    ir::Region test = out_.close({out_.is_true(value(guard))});
    in_guard_ = false;
    passed = out_.either(passed, out_.nest(Op::Guard, {}, std::move(test))[0]);
  }
  return passed;
}

}  // namespace pelemay
