// The functions of Elixir and Erlang that Pelemay knows, defined over the IR's primitives.
//
// Native code may bail out at any point, so a definition may raise where Elixir would not, and may
// evaluate more than Elixir does. It must never miss an error that Elixir would raise.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "compiler/lower/partition.hpp"

namespace pelemay {

// A call's arguments. A definition must use each of them, and a pipeline among them only once.
class Arguments {
 public:
  Arguments(ElixirBuilder& out, const Node& call, std::vector<Partial> all)
      : out_(&out), call_(&call), all_(std::make_shared<std::vector<Partial>>(std::move(all))) {}

  [[nodiscard]] size_t size() const { return all_->size(); }
  [[nodiscard]] const Partial& operator[](size_t index) const { return all_->at(index); }
  // As "Enum.map".
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] const void* place() const { return call_; }
  [[nodiscard]] bool is_lazy() const { return name().starts_with("Stream."); }

  [[nodiscard]] ir::Value value(size_t index) const { return force(*out_, all_->at(index)); }
  [[nodiscard]] ir::Value value_or(size_t index, ir::Value absent) const {
    return index < size() ? value(index) : absent;
  }
  [[nodiscard]] ir::Value integer(size_t index) const;
  [[nodiscard]] Sequence sequence(size_t index) const {
    return to_sequence(*out_, all_->at(index), name());
  }
  // An enumerable as a list or a range.
  [[nodiscard]] ir::Value items(size_t index) const;

  [[nodiscard]] bool is_function(size_t index, size_t arity) const;
  // Refuses the site unless that argument is a function of that arity.
  [[nodiscard]] const Closure& function(size_t index, size_t arity) const;
  [[nodiscard]] ir::Value call(size_t index, const ir::Values& arguments) const;

  // The same call with other arguments.
  [[nodiscard]] Arguments with(std::vector<Partial> others) const {
    return {*out_, *call_, std::move(others)};
  }
  [[noreturn]] void refuse(const std::string& with_what) const;

 private:
  ElixirBuilder* out_;
  const Node* call_;
  // Shared, since each stage keeps the call of the one before it.
  std::shared_ptr<const std::vector<Partial>> all_;
};

using Definition = std::function<Partial(ElixirBuilder&, const Arguments&)>;
using Library = std::map<std::string, Definition, std::less<>>;

// By name, as in ":erlang.+/2" or "Enum.map/2".
const Library& library();

void define_binaries(Library& library);
void define_data(Library& library);
void define_folds(Library& library);
void define_logic(Library& library);
void define_maps(Library& library);
void define_numbers(Library& library);
void define_searches(Library& library);
void define_slices(Library& library);
void define_sorts(Library& library);
void define_stages(Library& library);
void define_zips(Library& library);
// In terms of the others.
void define_aliases(Library& library);

// Defines `name` for each of the arities.
void define(Library& library, const std::string& name, std::initializer_list<int> arities,
            const Definition& definition);

// A stage's result: a stream from a Stream function, and otherwise a list.
Partial stage(const Arguments& call, const Sequence& source, std::function<void(const Sink&)> run);
// A variable for Sink::stops, of a consumer that may not need all of its source.
ir::Value stop_flag(ElixirBuilder& out);
Sink stopping(const Sink& sink, ir::Value flag, std::function<void(ir::Value)> take);

// A Bool. It is false for a struct, whose protocols decide what it does.
ir::Value is_plain_map(ElixirBuilder& out, ir::Value value);
Partial into(ElixirBuilder& out, const Sequence& source, const Partial& target);
// For a first argument that Elixir answers for without walking it, if it is a range.
ir::Value unless_range(ElixirBuilder& out, const Arguments& call,
                       const std::function<ir::Value(ir::Value)>& of_range,
                       const std::function<ir::Value(const Sequence&)>& of_others);
// Of a list or a range.
ir::Value size_of(ElixirBuilder& out, ir::Value items);
ir::Value to_list(ElixirBuilder& out, ir::Value items);
// Whether `element` is in the range that Range.new/2 or /3 makes of `fields`, as a Bool.
ir::Value in_new_range(ElixirBuilder& out, ir::Value element, const ir::Values& fields);

// Definitions for functions of plain values.
template <typename Body>
Definition unary(Body body) {
  return [body](ElixirBuilder& out, const Arguments& call) {
    return Partial{body(out, call.value(0))};
  };
}

template <typename Body>
Definition binary(Body body) {
  return [body](ElixirBuilder& out, const Arguments& call) {
    const ir::Value first = call.value(0);
    return Partial{body(out, first, call.value(1))};
  };
}

}  // namespace pelemay
