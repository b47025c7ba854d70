// The lowering of one site. Its parts are in expressions.cpp, clauses.cpp, comprehensions.cpp,
// recursion.cpp, segments.cpp and unrolling.cpp.
#pragma once

#include <memory>
#include <span>

#include "compiler/analysis/call_graph.hpp"
#include "compiler/analysis/uses.hpp"
#include "compiler/lower/stage_order.hpp"

namespace pelemay {

class Lowering {
 public:
  using Value = ir::Value;
  using Nodes = std::span<const Node>;

  Lowering(ElixirBuilder& out, const Node& site, const CallGraph& calls, StageOrder& order,
           std::vector<Partial> inputs, size_t atoms)
      : out_(out),
        leaking_(leaking_variables(site)),
        calls_(calls),
        order_(order),
        inputs_(std::move(inputs)),
        atoms_(atoms) {}

  Partial evaluate(const Node& node);

  // What follows a pattern's test: all the later code, or the code in a branch.
  using Test = std::function<void(Value holds, const ElixirBuilder::Work& rest)>;
  struct Step {
    const Node* pattern;
    Value subject;
  };
  // A clause, and what it has still to match.
  struct Row {
    const Node* clause;
    std::vector<Step> steps;
  };

 private:
  // Never changed, so that a function or a pipeline can keep the scope that it was written in.
  struct Binding {
    std::string name;
    Partial value;
    std::shared_ptr<const Binding> outer;
  };
  // A call into a group of recursive functions from outside it.
  struct Entry {
    struct Member {
      const Node* definition;
      std::vector<Partial> parameters;  // functions, and variables for the others
    };

    const Node* group;
    size_t depth;  // of the region that has its variables
    int level;     // of the entries around it
    size_t last_outer_function;
    const Sink* sink;  // of a generator
    std::vector<Member> members;
    // Variables, but for the last two.
    Value which, goes_on, result, appended, list, nothing;
  };
  struct Scope {
    std::shared_ptr<const Binding> variables;
    std::vector<Entry*> entries;
  };

  // expressions.cpp
  Partial form(const Node& node);
  Value value(const Node& node) { return force(out_, evaluate(node)); }
  ir::Values values(Nodes nodes);
  std::vector<Partial> evaluate_all(Nodes nodes);
  Partial call(const Node& node);
  Partial call_by_name(const Node& node, std::vector<Partial> arguments);

  Partial apply(const Node& node);
  Closure closure(const Node& node);
  Closure named_function(const Node& node);
  Value short_circuit(const Node& node, bool decisive);
  Partial block(Nodes steps);
  Value conditions(Nodes rest);
  Value new_map(Nodes pairs);
  Value update(const Node& node);
  [[nodiscard]] Partial variable(const Node& node) const;
  void bind(const Node& variable, Partial value);
  Partial in_scope(Scope scope, const std::function<Partial()>& work);

  // clauses.cpp
  Partial clauses(Nodes all, std::vector<Partial> subjects);
  Partial only_clause(const Node& clause, const Node& body, const std::vector<Partial>& subjects);
  Value choose_by_value(Nodes rest, const ir::Values& subjects);
  Value choose_by_shape(Nodes all, const ir::Values& subjects);
  void decide(std::span<const Row> rows, Value result, Value done);
  void must_match(const Node& pattern, const Partial& subject, Nodes later);
  void when_matched(std::vector<Step> steps, Nodes guards, const ElixirBuilder::Work& then);
  void match(std::vector<Step> steps, const Test& test, const ElixirBuilder::Work& then);
  void match_entries(Nodes pairs, Value map, std::vector<Step> later, const Test& test,
                     const ElixirBuilder::Work& then);
  Value any_guard(Nodes guards);

  // comprehensions.cpp
  using Generating = std::function<void(const ElixirBuilder::Work& each_match)>;
  Partial comprehension(const Node& node);
  Split split_of_generator(const Node& step,
                           const std::function<Sequence(const Generating&)>& from);
  void generate(const Node& step, const Sequence& source, const ElixirBuilder::Work& each_match);
  void qualifiers(Nodes rest, const ElixirBuilder::Work& innermost);

  // recursion.cpp
  Partial call_definition(const Node& definition, std::vector<Partial> arguments);
  void may_not_end(const Node& code);
  void note_endless_code();
  Value enter(const Node& definition, std::vector<Partial> arguments, const Sink* sink = nullptr);
  void go_to(Entry& entry, const Node& definition, const std::vector<Partial>& arguments);
  Value give_result(const Node& node);

  // unrolling.cpp
  Partial unrolled(const Node& definition, std::vector<Partial> arguments);

  // segments.cpp
  using Rest = std::function<void(Value view)>;
  Value bitstring(Nodes segments);
  void match_segments(Nodes segments, Value view, const Test& fits, const Test& matches,
                      const Rest& then);
  // The bits of each element, or 0 unless their sizes are all written out.
  static int64_t stride_of(const Node& generator);
  void generate_bits(const Node& generator, Value source, const ElixirBuilder::Work& each_match);

  ElixirBuilder& out_;
  std::set<const Node*> leaking_;
  const CallGraph& calls_;
  StageOrder& order_;
  std::vector<Partial> inputs_;
  size_t atoms_;
  Scope scope_;
  size_t lowered_ = 0;
  size_t functions_ = 0;
  int open_entries_ = 0;
  bool in_guard_ = false;
  std::optional<int> iterations_left_;  // of the recursion that is being unrolled
};

}  // namespace pelemay
