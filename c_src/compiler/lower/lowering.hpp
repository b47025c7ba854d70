// A Lowering is a partial evaluator for one site, which builds IR for whatever it cannot know. Its
// functions are divided among the files that are named below.
#pragma once

#include <memory>

#include "compiler/analysis/call_graph.hpp"
#include "compiler/analysis/uses.hpp"
#include "compiler/lower/target.hpp"

namespace pelemay {

using Nodes = std::span<const Node>;

class Lowering {
 public:
  using Value = ir::Value;

  Lowering(LoweringTarget& target, const SiteTree& site);
  // This one lowers a `procedure` of the same site as `caller`.
  Lowering(LoweringTarget& target, const Lowering& caller);
  void procedure(const Node& definition);

  Partial evaluate(const Node& node);
  Value value(const Node& node) { return force(out_, evaluate(node)); }

  std::map<size_t, Partial> inputs;  // those that are read once, at the start

  // A Test builds one test of a pattern. `rest` builds what follows it, in a branch or not.
  using Test = std::function<void(Value holds, const Work& rest)>;
  // A Step is a pattern with the value that it must match.
  struct Step {
    const Node* pattern;
    Value subject;
  };
  using Steps = std::vector<Step>;
  // A Row is a clause with the steps that it has still to match.
  struct Row {
    const Node* clause;
    Steps steps;
  };

 private:
  struct Facts {
    std::set<const Node*> leaking;
    CallGraph calls;
    size_t inputs, atoms;
  };
  // A Binding never changes, so a function or a pipeline can keep the scope that it was written in.
  struct Binding {
    std::string name;
    Partial value;
    std::shared_ptr<const Binding> outer;
  };
  // An Entry is a call into a group of recursive functions from outside it, which becomes a loop.
  struct Entry {
    struct Member {
      const Node* definition;
      Partials parameters;  // a Closure for each function, and a variable for anything else
    };

    const Node* group;
    size_t depth;  // the builder's depth at the region that has the variables
    int level;     // the number of entries around this one
    size_t last_outer_closure;
    const Sink* sink;  // the consumer of a generator's elements
    std::vector<Member> members;
    Value which, goes_on, result, appended;  // variables
    Value list, nothing;
    // The list stands for this parameter, which is bound to `token`. See accumulators.hpp.
    std::optional<size_t> accumulator;
    Value token;
  };
  struct Scope {
    std::shared_ptr<const Binding> variables;
    std::vector<Entry*> entries;
  };

  // expressions.cpp
  Partial form(const Node& node);
  ir::Values values(Nodes nodes);
  Partials evaluate_all(Nodes nodes);
  Partial input(const Node& node);
  Partial call(const Node& node);
  Partial call_by_name(const Node& node, Partials arguments);
  Partial apply(const Node& node);
  Closure closure(const Node& node);
  Value short_circuit(const Node& node, bool decisive);
  Partial block(Nodes steps);
  Value conditions(Nodes rest);
  Value put_all(Value map, std::span<const Value> pairs);
  Value update(const Node& node);
  [[nodiscard]] Partial variable(const Node& node) const;
  void bind(const Node& variable, Partial value);

  template <typename Body>
  auto in_scope(Scope scope, const Body& body) {
    const auto restore = [this](Scope* outer) { scope_ = std::move(*outer); };
    std::swap(scope, scope_);
    const std::unique_ptr<Scope, decltype(restore)> outer(&scope, restore);
    return body();
  }

  // clauses.cpp
  Partial clauses(Nodes all, const Partials& subjects);
  Partial only_clause(const Node& clause, const Node& body, const Partials& subjects);
  Value choose_by_value(Nodes rest, const ir::Values& subjects);
  Value choose_by_shape(Nodes all, const ir::Values& subjects);
  void decide(std::span<const Row> rows, Value result, Value done);
  void must_match(const Node& pattern, const Partial& subject, Nodes later);
  void match(Steps steps, const Test& test, const Work& then);
  void match_entries(Nodes pairs, Value map, const Test& test, const Work& then);
  Value any_guard(Nodes guards);

  // comprehensions.cpp
  using Generating = std::function<void(const Work& each_match)>;
  Partial comprehension(const Node& node);
  Split split_of_generator(const Node& step,
                           const std::function<Sequence(const Generating&)>& from);
  void generate(const Node& step, const Sequence& source, const Work& each_match);
  void qualifiers(Nodes rest, const Work& innermost);

  // recursion.cpp
  Partial call_definition(const Node& definition, Partials arguments);
  Partial inline_call(const Node& definition, Partials arguments);
  Value invoke(const Node& definition, const Partials& arguments);
  Partial call_recursion(const Node& definition, const Partials& arguments);
  Partial inline_body(const Node& definition, const Partials& arguments);
  void force_data(Partial& argument);
  void may_not_end(const Node& code);
  Value enter(const Node& definition, Partials arguments, const Sink* sink = nullptr);
  void go_to(Entry& entry, const Node& definition, const Partials& arguments);
  Value give_result(const Node& node);
  void give_front(Entry& entry, const Node& node);
  void tail_call(Entry& entry, const Node& call);
  std::optional<Value> end_accumulator(const Node& call, const Partials& arguments);

  // segments.cpp
  Value bitstring(Nodes segments);
  void match_segments(Nodes segments, Value view, const Test& fits, const Test& matches,
                      const Take& then);
  // `stride_of` returns the bits in each element, or 0 unless all their sizes are written out.
  static int64_t stride_of(const Node& generator);
  void generate_bits(const Node& generator, Value source, const Work& each_match);

  ElixirBuilder& out_;
  const Test in_a_branch_ = [this](Value holds, const Work& rest) { out_.when(holds, rest); };
  const std::shared_ptr<const Facts> facts_;
  const std::set<const Node*>& leaking_ = facts_->leaking;
  const CallGraph& calls_ = facts_->calls;
  Scope scope_;
  size_t evaluated_ = 0;
  size_t closures_ = 0;
  int open_entries_ = 0;
};

}  // namespace pelemay
