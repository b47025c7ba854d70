#include "compiler/lower/library/library.hpp"

#include <utility>

#include "compiler/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {

using ir::Value;

const Library& library() {
  // Never destroyed: the compile thread may still be reading it while the VM exits.
  static const Library* const all = [] {
    auto* library = new Library;
    for (const auto part : {define_binaries, define_data, define_folds, define_logic, define_maps,
                            define_numbers, define_searches, define_slices, define_sorts,
                            define_stages, define_zips, define_aliases}) {
      part(*library);
    }
    return library;
  }();
  return *all;
}

void define(Library& library, const std::string& name, std::initializer_list<int> arities,
            const Definition& definition) {
  for (const int arity : arities) library[name + "/" + std::to_string(arity)] = definition;
}

Partial stage(const Arguments& call, const Sequence& source, std::function<void(const Sink&)> run) {
  const bool eager = !call.is_lazy();
  return {Sequence{std::move(run), eager, eager || source.must_run, !eager && source.endless}};
}

Value stop_flag(ElixirBuilder& out) {
  out.pace.unrelated = true;
  return out.variable(out.boolean(false));
}

Sink stopping(const Sink& sink, Value flag, std::function<void(Value)> take) {
  Sink result{std::move(take), sink.stops};
  result.stops.push_back(flag);
  return result;
}

std::string_view Arguments::name() const {
  return std::string_view(call_->text).substr(0, call_->text.rfind('/'));
}

Value Arguments::integer(size_t index) const {
  const Value number = value(index);
  out_->require(out_->is_integer(number));
  return number;
}

Value Arguments::items(size_t index) const {
  const auto* pipeline = all_->at(index).as<Sequence>();
  if (pipeline == nullptr) return out_->items(value(index), name());
  if (pipeline->endless) refuse("an endless stream");
  const bool outer = std::exchange(out_->runs_ahead, out_->runs_ahead || !pipeline->eager);
  const Value list = collect(*out_, *pipeline, out_->empty_list());
  out_->runs_ahead = outer;
  return list;
}

bool Arguments::is_function(size_t index, size_t arity) const {
  const auto* found = index < size() ? (*all_)[index].as<Closure>() : nullptr;
  return found != nullptr && found->arity == arity;
}

const Closure& Arguments::function(size_t index, size_t arity) const {
  const auto* found = all_->at(index).as<Closure>();
  if (found == nullptr) refuse_function(call_->line);
  if (found->arity != arity) refuse("a function of " + std::to_string(found->arity) + " arguments");
  return *found;
}

Value Arguments::call(size_t index, const ir::Values& arguments) const {
  const Value result =
      force(*out_, function(index, arguments.size()).call(written_list(arguments)));
  out_->set_line(call_->line);
  return result;
}

void Arguments::refuse(const std::string& with_what) const {
  refuse_code(*call_, call_->text + " with " + with_what);
}

}  // namespace pelemay
