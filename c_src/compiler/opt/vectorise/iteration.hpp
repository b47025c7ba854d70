// One round of a loop over bitstrings or a range, as `plan_chunk` sees it.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/formats.hpp"
#include "compiler/opt/vectorise/chunk.hpp"

namespace pelemay::vectorise {

using namespace ir;

using Address = std::pair<Value, Wide>;  // with an offset in words

// How the terms of a sum are joined.
enum class Fold : uint8_t { Add, Xor, Or, Least, Greatest };

// Of a value in round `k`, counted from the start of the chunk.
struct Known {
  enum class As : uint8_t {
    Invariant,  // `value`
    Induction,  // what `variable` holds at the start of the round, plus `offset`
    Varying,    // `value`, in the Vector
    Reduction,  // what `variable` holds at the start of the round, plus `value` in the Vector
    Comparing,  // whether a term passes the sum in `variable`, which only a choice of them may use
  };
  As as = As::Varying;
  Value value;
  Value variable;
  Wide offset = 0;
  bool is_as_read = false;  // from `variable`, so that it may start a sum
  Fold fold = Fold::Add;
  // A word that is whole bytes away from this in every iteration.
  std::optional<Value> congruent;
  std::optional<Address> loaded_from;
  // Of a sum: the finiteness tests, by number, whose failure would leave it infinite too.
  std::set<size_t> catches;
};
using As = Known::As;

struct Unfit {
  std::optional<Value> no_sum;  // a variable that was wrongly taken for one
};

// Goes through an iteration twice. The first time it takes every variable to be moving, and learns
// the strides. The second time it makes the Vector's region, and puts invariant code in front of
// it.
class Iteration {
 public:
  using Strides = std::map<Value, Wide>;
  using Outside = std::function<Value(Value)>;

  Iteration(Builder& out, const Function& source, Outside outside, Guesses& guesses,
            Strides strides, bool learning)
      : out_(out),
        source_(source),
        outside_(std::move(outside)),
        guesses_(guesses),
        strides_(std::move(strides)),
        learning_(learning),
        fits_(out.truth(true)) {}

  void go_through(const Instruction& loop);
  [[nodiscard]] Strides strides() const;
  [[nodiscard]] Value fits() const { return fits_; }

  Value run();

 private:
  // The variable's place, plus `bits`, must not pass `to`. For a counter, they are plain numbers.
  struct Bound {
    Value variable;
    Wide bits;
    Value to;
  };

  // The word in which a binary accumulator's store notes how much of it is used. Each append
  // compares it with the accumulator's end, and moves it on.
  struct EndMark {
    Address address;
    Value variable;
    Known holds;
  };

  void look_at(const Known& known);
  std::vector<Known> body(const Region& region);
  void step(const Instruction& instruction);
  Known compute(const Instruction& instruction, std::vector<Known> in);
  void branch(const Instruction& instruction, Known test);
  void both_sides(const Instruction& instruction, Value test);
  static bool writes(const Region& region);
  bool guess(Value test);
  void require(const Known& holds);
  void assume(Value holds);
  Value same(Value a, Value b);
  Known of(Value old);
  Known get(Value variable);
  void set(Value variable, const Known& known);
  Value start_of(Value variable);
  [[nodiscard]] Wide stride(Value variable) const { return learning_ ? 8 : strides_.at(variable); }

  Value narrowed(Value integer, Format format);
  Value prepared(const Known& known);
  void in_vector(const std::function<void()>& work);

  // iteration_counters.cpp
  std::optional<Known> as_counter(const Instruction& instruction, const std::vector<Known>& in);
  [[nodiscard]] bool varies(const Known& known) const {
    return known.as == As::Varying ||
           (known.as == As::Induction && counters_.contains(known.variable));
  }
  Value word_of_start(Value variable);

  // iteration_running.cpp
  [[nodiscard]] Wide iterations_of_a_step() const;
  void advance(Value count);

  // iteration_sums.cpp
  std::map<Value, Value> start_partial_sums();
  Value total(Value variable, Value part);
  std::optional<Value> terms_of(const Known& known);
  Value join(Fold fold, Value a, Value b, int order = 0);
  std::optional<size_t> side_of_sum(const std::vector<Known>& in);
  std::optional<Known> as_sum(const Instruction& instruction, const std::vector<Known>& in);
  std::optional<Known> with_term(Fold fold, const std::vector<Known>& in);
  // The sides of the branch made the finiteness tests from `tests[0]` and from `tests[1]` on.
  Known chosen(Value test, const Known& a, const Known& b, std::array<size_t, 2> tests);
  void check_the_tests_of_sums();

  // iteration_memory.cpp
  void access(const Instruction& instruction, const std::vector<Known>& in);
  std::optional<Value> field_of_element(const Instruction& load, const std::vector<Known>& in);
  Value first_place(const Known& place);
  std::optional<Value> congruent_to(const Instruction& instruction, const std::vector<Known>& in);
  Address address_of(const Instruction& instruction, const Known& base);
  Known load(const Instruction& instruction, const Known& base);
  void store(const Instruction& instruction, const Known& base, const Known& word);
  bool is_at_the_end_mark(const Known& mark, const Known& place);
  void check_the_end_mark() const;

  // The logarithms of the most rounds in a step, and in a chunk. One with sums has a single step.
  static constexpr int kStepBits = 14;
  static constexpr int kIndexBits = 24;
  // With an index added, it still fits a lane of 32 bits.
  static constexpr Format kCounter = {30, true};

  Builder& out_;
  const Function& source_;
  Outside outside_;
  Guesses& guesses_;
  Strides strides_;
  bool learning_;
  bool in_test_ = false;

  std::map<Value, Known> known_;
  std::map<Value, Known> held_;  // by the variables from before the loop that the round has set
  std::map<Value, Known> own_;   // by its own
  std::map<Value, Value> starts_;
  std::map<Value, bool> guessed_;
  std::map<Value, Values> compared_;  // the old operands of each result that is Comparing
  std::vector<Bound> bounds_;
  std::set<Value> written_;
  std::set<Value> counters_;
  std::map<Value, Value> destinations_;  // the variable that an old value is put in
  std::set<Value> may_be_sums_;
  std::set<Value> looked_at_;
  std::vector<Value> tested_sums_;  // the variable, for each finiteness test that was left out
  std::set<Address> read_;
  std::optional<EndMark> end_mark_;
  std::optional<Value> masked_;  // in the Vector, whether an iteration takes this branch
  Value fits_;
  Region vector_;
  Wide spent_ = 0;
};

}  // namespace pelemay::vectorise
