// The functions of :lists and List that are Enum's with other arguments. They take only lists, and
// their tests must give booleans.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using ir::Value;

enum class Role : uint8_t { Other, List, Test, GivesList };

struct Argument {
  size_t index;
  Role role = Role::Other;
};

Partial as_list(ElixirBuilder& out, const Partial& argument) {
  const auto* pipeline = argument.as<Sequence>();
  if (pipeline != nullptr && pipeline->eager) return argument;
  const Value list = force(out, argument);
  out.require(out.is_list(list));
  return {list};
}

Partial checked(ElixirBuilder& out, Closure function, Role role) {
  function.call = [&out, role, inner = function.call](std::vector<Partial> arguments) {
    const Partial result = inner(std::move(arguments));
    if (role == Role::GivesList) return as_list(out, result);
    const Value verdict = force(out, result);
    out.require(out.is({Kind::Boolean}, verdict));
    return Partial{verdict};
  };
  return {function};
}

Arguments rearranged(ElixirBuilder& out, const Arguments& call,
                     const std::vector<Argument>& order) {
  std::vector<Partial> arguments;
  for (const auto& [index, role] : order) {
    if (role == Role::Other) arguments.push_back(call[index]);
    if (role == Role::List) arguments.push_back(as_list(out, call[index]));
    if (role == Role::Test || role == Role::GivesList)
      arguments.push_back(checked(out, call.function(index, 1), role));
  }
  return call.with(arguments);
}

Partial fold_right(ElixirBuilder& out, const Arguments& call) {
  const Value backwards = out.runtime_call(pelemay_reverse, {call.value(0)});
  return library().at("Enum.reduce/3")(out, call.with({{backwards}, call[1], call[2]}));
}

// Unlike Enum's, these zips raise on lists of different lengths.
Definition of_equal_lengths(const Definition& zip) {
  return [zip](ElixirBuilder& out, const Arguments& call) {
    std::vector<Partial> arguments = {{call.value(0)}, {call.value(1)}};
    const auto length = [&](size_t index) {
      return out.runtime_call(pelemay_length, {force(out, arguments[index])});
    };
    out.require(out.same(length(0), length(1)));
    if (call.size() > 2) arguments.push_back(call[2]);
    return zip(out, call.with(arguments));
  };
}

Partial sequence_of_integers(ElixirBuilder& out, const Arguments& call) {
  const Value first = call.integer(0);
  const Value last = call.integer(1);
  out.require(out.negated(out.less(out.add(last, out.integer(1)), first)));
  out.pace.unrelated = true;
  return into(out, walk(out, out.range(first, last, out.integer(1))), {WrittenList{}});
}

}  // namespace

void define_aliases(Library& library) {
  const auto twin_of = [&](const std::string& name, const Definition& definition,
                           const std::vector<Argument>& order) {
    library[name + "/" + std::to_string(order.size())] =
        [definition, order](ElixirBuilder& out, const Arguments& call) {
          return definition(out, rearranged(out, call, order));
        };
  };
  const auto of_enum = [&](const std::string& name, size_t arity) {
    return library.at("Enum." + name + "/" + std::to_string(arity));
  };
  const auto twin = [&](const std::string& name, const std::string& original,
                        const std::vector<Argument>& order) {
    twin_of(name, of_enum(original, order.size()), order);
  };
  const auto list = [](size_t index) { return Argument{index, Role::List}; };

  for (const std::string name : {"sum", "min", "max", "reverse", "sort", "unzip"})
    twin(":lists." + name, name, {list(0)});
  for (const auto& [name, original] : {std::pair{"filter", "filter"},
                                       {"takewhile", "take_while"},
                                       {"dropwhile", "drop_while"},
                                       {"any", "any?"},
                                       {"all", "all?"},
                                       {"partition", "split_with"}}) {
    twin(std::string(":lists.") + name, original, {list(1), {0, Role::Test}});
  }
  twin(":lists.map", "map", {list(1), {0}});
  twin(":lists.flatmap", "flat_map", {list(1), {0, Role::GivesList}});
  twin(":lists.sort", "sort", {list(1), {0}});
  twin(":lists.foldl", "reduce", {list(2), {1}, {0}});
  twin(":lists.mapfoldl", "map_reduce", {list(2), {1}, {0}});
  twin("List.foldl", "reduce", {list(0), {1}, {2}});
  twin_of(":lists.foldr", fold_right, {list(2), {1}, {0}});
  twin_of("List.foldr", fold_right, {list(0), {1}, {2}});
  twin_of(":lists.zip", of_equal_lengths(of_enum("zip", 2)), {list(0), list(1)});
  twin_of(":lists.zipwith", of_equal_lengths(of_enum("zip_with", 3)), {list(1), list(2), {0}});
  library[":lists.append/2"] = library.at(":erlang.++/2");
  library[":lists.reverse/2"] = binary([](ElixirBuilder& out, Value front, Value tail) {
    out.require(out.is_list(tail));
    return collect(out, walk(out, out.runtime_call(pelemay_reverse, {front})), tail);
  });
  library[":lists.seq/2"] = sequence_of_integers;
}

}  // namespace pelemay
