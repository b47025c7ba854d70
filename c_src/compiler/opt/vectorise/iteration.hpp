// An Iteration analyses one iteration of a loop, to run many of them as one Vector: a chunk. It
// sorts the values that the loop carries into invariants, induction variables and reductions.
#pragma once

#include <map>
#include <set>

#include "compiler/ir/formats.hpp"
#include "compiler/opt/branches/if_converter.hpp"

namespace pelemay::vectorise {

using namespace ir;

// A version of the loop takes these for granted, and tests them before each chunk.
struct Assumptions {
  // These are the outcomes of the invariant branches, in the order that they are met. An Iteration
  // adds `true` for each one that is missing.
  std::vector<bool> outcomes;
  // Invariant integers are taken to have 16 bits. `met_integers` says whether there were any.
  bool small_integers = true;
  bool met_integers = false;
  bool reassociates = false;  // whether a sum of floats may be regrouped
  // Whether a side that makes calls is masked, in the hope that an invariant branch skips them.
  bool masks_calls = false;
  std::set<Value> no_reductions;  // the parameters that are added to, but have other uses too
};

using Address = std::pair<Value, Wide>;  // with an offset in words

enum class Fold : uint8_t { Add, Xor, Or, Least, Greatest };

// This describes an old value in any iteration of the chunk.
struct Known {
  enum class As : uint8_t {
    Invariant,  // It is `value`.
    Induction,  // It is `parameter` plus `offset`.
    Varying,    // It is `value`, which is in the Vector.
    Reduction,  // It is `parameter` joined by `fold` with `value`, which is in the Vector.
    Comparing,  // It compares a term with `parameter`, and only a choice of the two may use it.
  };
  As as = As::Varying;
  Value value;
  Value parameter;
  Wide offset = 0;
  bool is_parameter = false;  // It is the parameter itself, so it may start a reduction.
  Fold fold = Fold::Add;
  // This invariant word is a whole number of bytes away from it in every iteration.
  std::optional<Value> congruent;
  std::optional<Address> loaded_from;
  // A reduction is infinite if any of these omitted tests, by number, would have failed.
  std::set<size_t> catches;
};
using As = Known::As;

// This is thrown for a loop that this version cannot take.
struct Unfit {
  std::optional<Value> no_reduction;  // a parameter that was wrongly taken for one
};

// A loop is analysed twice. The first Iteration has no strides, takes every integer parameter for
// an induction variable, and learns the strides. The second makes the Vector's region, and puts the
// invariant code in the open region of `out`.
class Iteration : public IfConverter {
 public:
  using Strides = std::map<Value, Wide>;

  // `outside` gives the new values from before the loop, and the parameters at the chunk's start.
  Iteration(const Function& source, Builder& out, Lookup outside, const Instruction& loop,
            Assumptions& assumptions, const std::optional<Strides>& strides);

  [[nodiscard]] Strides strides() const;
  // This Bool says whether the assumptions hold.
  [[nodiscard]] Value fits() const { return fits_; }

  // This runs a chunk. It gives the parameters after it, and then how many more iterations than one
  // must run in scalar code before the next chunk.
  Values emit_chunk();

 private:
  // The parameter plus `bits` must not pass `to`. They are places in a bitstring, or a counter's
  // plain numbers.
  struct Bound {
    Value parameter;
    Wide bits;
    Value to;
  };

  // A binary accumulator's store notes how much of it is used in this word. Each append compares it
  // with the accumulator's end, and moves it on.
  struct EndMark {
    Address address;
    Value parameter;
    Known holds;
  };

  // A finiteness test of a reduction is left out, because the chunk's total is tested.
  struct OmittedTest {
    Value parameter;
    Mask mask;
  };

  // iteration.cpp
  void note_destination(Value old, Value parameter, const Region& region);
  void rewrite(const Instruction& instruction) override;
  void spend(Wide nanoseconds) override { spent_ += nanoseconds; }
  void merge(const Instruction& branch, Value test, const Values&, const Values&) override;
  void forward(const Values& results, const Values& outputs) override;
  Known compute(const Instruction& instruction, std::vector<Known> in);
  void branch(const Instruction& instruction, const Known& test);
  bool assumed_outcome(Value test);
  void check(const Known& holds);
  void assume(Value holds);
  Value same(Value a, Value b);
  void use(const Known& known);
  Known of(Value old);
  [[nodiscard]] Wide stride(Value parameter) const {
    return learning_ ? 8 : strides_.at(parameter);
  }
  Value narrowed(Value integer, Format format);
  Value in_vector(const Known& known);
  Value in_vector(const std::function<Value()>& work);

  // inductions.cpp
  std::optional<Known> as_counter(const Instruction& instruction, const std::vector<Known>& in);
  [[nodiscard]] bool varies(const Known& known) const {
    return known.as == As::Varying ||
           (known.as == As::Induction && counters_.contains(known.parameter));
  }
  Value advanced(Value parameter, Value count);

  // reductions.cpp
  std::optional<Value> terms_of(const Known& known);
  Value join(Fold fold, Value a, Value b);
  std::optional<size_t> side_of_reduction(const std::vector<Known>& in);
  std::optional<Known> as_reduction(const Instruction& instruction, const std::vector<Known>& in);
  std::optional<Known> with_term(Fold fold, const std::vector<Known>& in);
  Known chosen(Value test, const Known& a, const Known& b);
  void carry_reduction(Instruction& vector, Value parameter);

  // accesses.cpp
  void access(const Instruction& instruction, const std::vector<Known>& in);
  std::optional<Value> field_of_element(const Instruction& load, const std::vector<Known>& in);
  Value first_place(const Known& place);
  std::optional<Value> congruent_to(const Instruction& instruction, const std::vector<Known>& in);
  Address address_of(const Instruction& instruction, const Known& base);
  Known load(const Instruction& instruction, const Known& base);
  void store(const Instruction& instruction, const Known& base, const Known& word);
  bool is_at_the_end_mark(const Known& mark, const Known& place);
  void check_the_end_mark() const;

  // emit_chunk.cpp
  Values run_vector(Value count, Wide step);

  // These are the logarithms of the most iterations between two polls, and in a chunk.
  static constexpr int kStepBits = 14;
  static constexpr int kIndexBits = 24;
  // With an index added, a counter still fits a lane of 32 bits.
  static constexpr Format kCounter = {30, true};

  const Instruction& loop_;
  Assumptions& assumptions_;
  Strides strides_;
  bool learning_;
  bool in_test_ = true;

  std::map<Value, Known> known_;
  std::map<Value, Known> next_;  // by the loop's parameters
  std::map<Value, bool> assumed_;
  std::map<Value, Values> compared_;     // the old operands of each result that is Comparing
  std::map<Value, Value> destinations_;  // the parameter that an old value becomes
  std::vector<Bound> bounds_;
  std::set<Value> written_;
  std::set<Value> counters_;
  std::set<Value> used_;  // the parameters that are used other than as a reduction
  std::vector<OmittedTest> omitted_tests_;
  std::set<Address> read_;
  std::optional<EndMark> end_mark_;
  Value fits_;
  Region vector_;
  Wide spent_ = 0;
};

}  // namespace pelemay::vectorise
