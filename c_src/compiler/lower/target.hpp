// A LoweringTarget is what a site is lowered for. The library defines each function once, for one
// thread that takes the elements in order, and passes that code here as `sequential`. A target may
// build code of its own in its place.
//
//     LoweringTarget   builds the sequential code
//       BlockTarget    builds one element's work, for vector code      block_target.cpp
//       DeviceTarget   makes the outer loops the axes of a GPU         backend/gpu/lower
//       ProgramTarget  keeps errors in front of endless code           stage_order.hpp
//         TaskTarget   divides stateless stages into tasks             partition.hpp
#pragma once

#include "compiler/lower/partial.hpp"
#include "compiler/lower/procedures.hpp"

namespace pelemay {

class LoweringTarget {
 public:
  using Value = ir::Value;

  virtual ~LoweringTarget() = default;

  // `loop` passes each element of a source to a sink. If the integer is not 0, the source is a
  // bitstring, and an element is a view of that many bits.
  virtual void loop(Value, int64_t, const Sink&, const Work& sequential) { sequential(); }
  // `zip` passes each element of a sequence on in a row, before one from each of the other sources.
  // The last values are the sink's stops.
  virtual void zip(const Sequence&, const ir::Values&, const TakeRow&, const ir::Values&,
                   const Work& sequential) {
    sequential();
  }
  // `next_index` numbers an element. The variable `counter` holds the first index, and the integer
  // is the builder's depth outside the loop.
  virtual Value next_index(Value counter, size_t) {
    const Value index = out.get(counter);
    out.increment(counter, 1);
    return index;
  }
  // `filter` marks the test that decides whether an element reaches the later stages.
  virtual Value filter(Value passes) { return out.apply(ir::Op::Filter, {passes}); }
  // `unbox` prepares a value for a variable, so that each iteration need not open its term again.
  virtual Value unbox(Value value) { return out.term(ir::Op::Unbox, {value}); }

  // `fold` runs a consumer over a sequence.
  virtual void fold(const Sequence&, const Combiner&, const Work& sequential) { sequential(); }
  // `extremes` finds the element with the least key for each false, and the greatest for each true.
  virtual Value extremes(const Sequence&, const std::vector<bool>&, const Transform&,
                         const Lazy<Value>& sequential) {
    return sequential();
  }
  // `into` collects a sequence into a map, a bitstring or an array.
  virtual Value into(const Sequence&, Value, const Lazy<Value>& sequential) { return sequential(); }
  // `new_array` checks the input that stands for `Pelemay.Array.new/1`.
  virtual Value new_array(Value, const Lazy<Value>& sequential) { return sequential(); }
  // `member` tests, by Member or ListMember, whether an element is in an input.
  virtual Value member(ir::Op, Value, Wide, const Lazy<Value>& sequential) { return sequential(); }
  // `shortcut` chooses between code that has a formula for a range, and code that always loops.
  virtual Value shortcut(const Lazy<Value>& formula, const Lazy<Value>&) { return formula(); }

  // `recursion` calls a recursive definition. The first Inliner inlines its body once.
  virtual Partial recursion(const Node&, const Partials& arguments, const Inliner&,
                            const Inliner& as_loop) {
    return as_loop(arguments);
  }

  // These four let a target control the order in which stages run. `stage` is given the result of
  // each node. `counted` is given an eager pipeline that a variable names, which one use runs and
  // whose length others take.
  virtual Partial stage(const Node&, Partial result) { return result; }
  virtual Partial counted(const Node&, const Partial& pipeline) { return force(out, pipeline); }
  virtual void before_walk(Value) {}
  virtual void before_endless_code() {}

  ElixirBuilder out{*this};
  Procedures* procedures = nullptr;  // With none, every function is inlined.
};

}  // namespace pelemay
