#include "compiler/lower/library/library.hpp"

#include <utility>

#include "compiler/refusals.hpp"

namespace pelemay {

using namespace ir;

const Library& library() {
  // The library is never destroyed, because the compile thread may be reading it as the VM exits.
  static const Library* const all = [] {
    auto* library = new Library;
    // The aliases come last, because they copy other definitions.
    for (const auto part :
         {define_binaries, define_data, define_folds, define_logic, define_maps, define_numbers,
          define_searches, define_slices, define_sorts, define_stages, define_zips, define_aliases})
      part(*library);
    return library;
  }();
  return *all;
}

void define(Library& library, const std::string& name, std::initializer_list<int> arities,
            const Definition& definition) {
  for (const int arity : arities) library[name + "/" + std::to_string(arity)] = definition;
}

Sequence stage(const Arguments& call, const Sequence& source,
               std::function<void(const Sink&)> run) {
  const bool eager = !call.is_lazy();
  return {std::move(run), eager, eager || source.must_run, !eager && source.endless};
}

Partial as_list(Sequence source) {
  source.eager = source.must_run = true;
  source.endless = false;
  return {std::move(source)};
}

Value stop_flag(ElixirBuilder& out) {
  out.growth.unrelated = true;
  return out.flag();
}

Sink stopping(const Sink& sink, Value flag, Take take) {
  Sink result{std::move(take), sink.stops};
  result.stops.push_back(flag);
  return result;
}

Value Arguments::integer(size_t index) const {
  const Value number = value(index);
  out_->raise_unless(out_->is_integer(number));
  return number;
}

Value Arguments::items(size_t index, bool may_stop) const {
  const auto* pipeline = all_->at(index).as<Sequence>();
  if (pipeline == nullptr) return out_->items(value(index), name());
  if (pipeline->endless) refuse("an endless stream");
  const bool outer =
      std::exchange(out_->collects_stream, out_->collects_stream || !pipeline->eager);
  Value list;
  out_->run_ahead(out_->is_ahead() || (!pipeline->eager && (may_stop || is_lazy())),
                  [&] { list = collect(*out_, *pipeline); });
  out_->collects_stream = outer;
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

Value Arguments::call(size_t index, const Values& arguments) const {
  const Partials all(arguments.begin(), arguments.end());
  return force(*out_, function(index, all.size()).call(all));
}

Partial Arguments::pass_to(const std::string& definition) const {
  return library().at(definition)(*out_, *this);
}

void Arguments::refuse(const std::string& with_what) const {
  refuse_code(*call_, call_->text + " with " + with_what);
}

}  // namespace pelemay
