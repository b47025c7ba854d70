// The library defines the functions of Elixir and Erlang that Pelemay knows, in terms of the IR.
//
// A definition must never miss an error that Elixir would raise. It uses `raise` only where Elixir
// does raise, and `require` with a specific reason for any case that it does not handle. It never
// asks which target it is for, but passes its sequential code to the LoweringTarget.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "compiler/lower/target.hpp"

namespace pelemay {

// A definition must use each of its Arguments, and a pipeline among them only once.
class Arguments {
 public:
  Arguments(ElixirBuilder& out, const Node& call, Partials all)
      : out_(&out), call_(&call), all_(std::make_shared<Partials>(std::move(all))) {}

  [[nodiscard]] size_t size() const { return all_->size(); }
  [[nodiscard]] const Partial& operator[](size_t index) const { return all_->at(index); }
  // `name` leaves the arity out, as in "Enum.map".
  [[nodiscard]] std::string_view name() const {
    return std::string_view(call_->text).substr(0, call_->text.rfind('/'));
  }
  [[nodiscard]] const Node* code() const { return call_; }
  [[nodiscard]] bool is_lazy() const { return name().starts_with("Stream."); }

  [[nodiscard]] ir::Value value(size_t index) const { return force(*out_, all_->at(index)); }
  [[nodiscard]] ir::Value value_or_nil(size_t index) const {
    return index < size() ? value(index) : out_->atom(kNilAtom);
  }
  // `integer` raises unless the argument is one.
  [[nodiscard]] ir::Value integer(size_t index) const;
  [[nodiscard]] bool is_pipeline(size_t i) const { return all_->at(i).as<Sequence>() != nullptr; }
  [[nodiscard]] Sequence sequence(size_t i) const { return to_sequence(*out_, (*this)[i], name()); }
  // `items` opens an enumerable as a list, a range or an array, and so runs all of a pipeline.
  // `may_stop` says that Elixir might not, which is always so for a Stream function.
  [[nodiscard]] ir::Value items(size_t index, bool may_stop = false) const;

  [[nodiscard]] bool is_function(size_t index, size_t arity) const;
  // `function` refuses the site unless the argument is a function of that arity.
  [[nodiscard]] const Closure& function(size_t index, size_t arity) const;
  [[nodiscard]] ir::Value call(size_t index, const ir::Values& arguments) const;
  // `call_if_given` applies an optional function, whose default is the identity.
  [[nodiscard]] ir::Value call_if_given(size_t index, ir::Value x) const {
    return index < size() ? call(index, {x}) : x;
  }

  // `with` returns the same call with other arguments, and `pass_to` runs a definition on a call.
  [[nodiscard]] Arguments with(Partials others) const { return {*out_, *call_, std::move(others)}; }
  [[nodiscard]] Partial pass_to(const std::string& definition) const;
  [[noreturn]] void refuse(const std::string& with_what) const;

 private:
  ElixirBuilder* out_;
  const Node* call_;
  // The arguments are shared, because each stage keeps the call of the stage before it.
  std::shared_ptr<const Partials> all_;
};

using Definition = std::function<Partial(ElixirBuilder&, const Arguments&)>;
using Library = std::map<std::string, Definition, std::less<>>;

// The keys are names such as ":erlang.+/2" and "Enum.map/2".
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
void define_aliases(Library& library);

// `define` gives `name` one definition for several arities.
void define(Library& library, const std::string& name, std::initializer_list<int> arities,
            const Definition& definition);

// `strict` makes a definition of a function that takes the builder and `Arity` plain values.
template <size_t Arity>
Definition strict(auto body) {
  return [body](ElixirBuilder& out, const Arguments& call) {
    std::array<ir::Value, Arity> values;
    for (size_t i = 0; ir::Value & value : values) value = call.value(i++);
    return std::apply([&](auto... all) { return std::invoke(body, out, all...); }, values);
  };
}

// `stage` makes a stage's result, which is a stream from a Stream function and otherwise a list.
Sequence stage(const Arguments& call, const Sequence& source, std::function<void(const Sink&)> run);
// `stop_flag` makes a flag for a consumer that may not need all of its source, and `stopping` adds
// it to a sink's.
ir::Value stop_flag(ElixirBuilder& out);
Sink stopping(const Sink& sink, ir::Value flag, Take take);

// `is_plain_map` is false for a struct, whose protocols decide what it does.
ir::Value is_plain_map(ElixirBuilder& out, ir::Value value);
// `as_list` makes a sequence eager, and `into` collects one as `Enum.into/2` does.
Partial as_list(Sequence source);
Partial into(ElixirBuilder& out, const Sequence& source, const Partial& target);
// `unless_range` is for a function that Elixir answers with no loop if its first argument is a
// range.
ir::Value unless_range(ElixirBuilder& out, const Arguments& call, const Transform& of_range,
                       const Consumer& of_others);
// These two take a list, a range or an array.
ir::Value size_of(ElixirBuilder& out, ir::Value items);
ir::Value to_list(ElixirBuilder& out, ir::Value items);
// `in_new_range` tests whether `element` is in the range that `Range.new` makes of `fields`.
ir::Value in_new_range(ElixirBuilder& out, ir::Value element, const ir::Values& fields);

}  // namespace pelemay
