// Pipelines are fused as push streams (fold/build fusion). A stage is a Sequence, not a list: it
// can build a loop around whatever code consumes an element. Each stage wraps its consumer's code
// in its own, so a whole pipeline becomes one loop with no list between its stages.
//
//     list                           Loop { HasNext %cursor } {
//     |> Enum.filter(&(&1 > 0))        %x = Head %cursor
//     |> Enum.map(&(&1 * 2))           If (Less 0 %x) {
//     |> Enum.sum()                      Set %sum (Add %sum (Mul %x 2))
//                                      }
//                                    }
//
// Fused stages interleave. That shows only in which error comes first, and any error bails out.
// stage_order.hpp deals with a stage that may never end.
#pragma once

#include "compiler/ast/ast.hpp"
#include "compiler/lower/elixir_builder.hpp"

namespace pelemay {

using Take = std::function<void(ir::Value)>;
using TakeRow = std::function<void(const ir::Values&)>;
using Transform = std::function<ir::Value(ir::Value)>;

// A Sink is the consumer of a sequence.
struct Sink {
  Take take;         // This is called once, to build the code that runs for each element.
  ir::Values stops;  // Once one of these flags is set, no more elements are wanted.
};

struct Sequence;
using Consumer = std::function<ir::Value(const Sequence&)>;

// A Split divides a sequence into a source and the stateless stages on top of it, which can run on
// each part of that source by itself.
struct Split {
  ir::Value source;  // a list, {first, last, step}, an array or a bitstring
  std::function<Sequence(ir::Value part)> over;
  int64_t stride = 0;    // the bits in an element of a bitstring
  bool is_made = false;  // The source is a list that one thread would not have made.
  bool is_possible = true;
  std::vector<const Node*> stages;
};

struct Sequence {
  std::function<void(const Sink&)> run;
  // An eager sequence is the list from an Enum function. All of it runs, even if a sink stops.
  bool eager = false;
  // A sequence with an eager stage in it must run, because it may raise even if nothing is taken.
  bool must_run = false;
  bool endless = false;
  // If the last stage is stateless, `split` can be called in place of `run`, and `stage` is its
  // code.
  std::function<Split()> split;
  const Node* stage = nullptr;
  // If `length` is set, it gives the number of elements without running the sequence.
  std::function<ir::Value()> length;
  int line = 0;  // 0 if the sequence is a part of its consumer's code
};

// A Combiner says how a consumer's work divides into tasks, for a target that has them.
struct Combiner {
  enum class Tag : uint8_t {
    Elements,  // The consumer takes each element, and may fail on any.
    Batch,     // It takes something for each element, and cannot fail.
    Answer,    // It takes one small value from each task.
  };

  Tag tag;
  const Node* code;  // This identifies the consumer. It is null if the work does not divide.
  Consumer in_task;  // This builds a task's result from its part of the source.
  Take take;         // This builds the code that takes each task's result, in order.
  ir::Values stops;
  Work prepare = [] {};  // This is built before the tasks.
};

// `each` builds the loop of a sequence.
void each(ElixirBuilder& out, const Sequence& sequence, const Sink& sink);
void each(ElixirBuilder& out, const Sequence& sequence, const Take& take);
// `each_prepared` is `each` for a consumer that cannot fail. The stateless `prepare` computes
// `count` values from each element, which tasks may do.
void each_prepared(ElixirBuilder& out, const Sequence& source, const Node* code, size_t count,
                   const std::function<ir::Values(ir::Value)>& prepare, const TakeRow& take);
// `collect` builds the list of a sequence's elements, in front of `tail` if there is one.
ir::Value collect(ElixirBuilder& out, const Sequence& sequence, std::optional<ir::Value> tail = {});
// `walk` returns the sequence of the elements of a list, a range or an array.
Sequence walk(ElixirBuilder& out, ir::Value items);
// `still_wanted` returns a Bool that is true until one of the flags is set.
ir::Value still_wanted(ElixirBuilder& out, const ir::Values& stops);

// `split_of` splits any sequence. One that has state is made a list first, as in `split_of_list`.
Split split_of(ElixirBuilder& out, const Sequence& sequence);
Split split_of_list(ElixirBuilder& out, const Sequence& sequence);
Split split_of_items(ElixirBuilder& out, ir::Value enumerable, std::string_view visitor);
// `stateless` adds a stage that `staging` can put on top of `source`, or of any part of it.
Sequence stateless(ElixirBuilder& out, const Sequence& source, const Node* code,
                   const std::function<Sequence(const Sequence&)>& staging);

}  // namespace pelemay
