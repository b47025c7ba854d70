// This file defines the functions of :lists and List that are Enum's with other arguments. They
// take only lists, and their predicates must return booleans.
#include "compiler/lower/library/library.hpp"

namespace pelemay {
namespace {

using namespace ir;

enum class Role : uint8_t { Other, List, Predicate, ReturnsList };

// An Argument says which of the alias's arguments Enum's function takes next, and how to check it.
struct Argument {
  size_t index;
  Role role = Role::Other;
};

Partial checked_list(ElixirBuilder& out, const Partial& argument) {
  if (argument.is_eager()) return argument;
  const Value list = force(out, argument);
  out.raise_unless(out.is_list(list));
  return list;
}

Partial checked(ElixirBuilder& out, const Arguments& call, Argument argument) {
  const Role role = argument.role;
  if (role == Role::Other) return call[argument.index];
  if (role == Role::List) return checked_list(out, call[argument.index]);
  Closure function = call.function(argument.index, 1);
  function.call = [&out, role, inner = function.call](const Partials& arguments) -> Partial {
    if (role == Role::ReturnsList) return checked_list(out, inner(arguments));
    const Value verdict = force(out, inner(arguments));
    out.raise_unless(out.is_boolean(verdict));
    return verdict;
  };
  return {function};
}

Partial fold_right(ElixirBuilder& out, const Arguments& call) {
  const Value backwards = out.reverse(call.value(0));
  return call.with({backwards, call[1], call[2]}).pass_to("Enum.reduce/3");
}

// Unlike Enum's, these zips raise on lists of different lengths.
Partial zip_equal_lengths(ElixirBuilder& out, const Arguments& call) {
  const Values lists = {call.value(0), call.value(1)};
  const auto length = [&](Value list) { return out.runtime_call(pelemay_length, {list}); };
  out.raise_unless(out.same(length(lists[0]), length(lists[1])));
  if (call.size() == 2) return call.with({lists[0], lists[1]}).pass_to("Enum.zip/2");
  return call.with({lists[0], lists[1], call[2]}).pass_to("Enum.zip_with/3");
}

Partial sequence_of_integers(ElixirBuilder& out, const Arguments& call) {
  const Value first = call.integer(0);
  const Value last = call.integer(1);
  out.raise_unless(out.negated(out.less(out.add(last, out.integer(1)), first)));
  out.growth.unrelated = true;
  return as_list(walk(out, out.range(first, last, out.integer(1))));
}

}  // namespace

void define_aliases(Library& library) {
  const auto alias = [&](const std::string& name, const Definition& original,
                         const std::vector<Argument>& order) {
    const auto rearranged = [original, order](ElixirBuilder& out, const Arguments& call) {
      Partials arguments;
      for (const Argument argument : order) arguments.push_back(checked(out, call, argument));
      return original(out, call.with(arguments));
    };
    library[name + "/" + std::to_string(order.size())] = rearranged;
  };
  const auto list = [](size_t index) { return Argument{index, Role::List}; };
  const std::vector<Argument> predicate_first = {list(1), {0, Role::Predicate}};

  for (const std::string name : {"sum", "min", "max", "reverse", "sort", "unzip"})
    alias(":lists." + name, library.at("Enum." + name + "/1"), {list(0)});
  alias(":lists.filter", library.at("Enum.filter/2"), predicate_first);
  alias(":lists.takewhile", library.at("Enum.take_while/2"), predicate_first);
  alias(":lists.dropwhile", library.at("Enum.drop_while/2"), predicate_first);
  alias(":lists.any", library.at("Enum.any?/2"), predicate_first);
  alias(":lists.all", library.at("Enum.all?/2"), predicate_first);
  alias(":lists.partition", library.at("Enum.split_with/2"), predicate_first);
  alias(":lists.map", library.at("Enum.map/2"), {list(1), {0}});
  alias(":lists.flatmap", library.at("Enum.flat_map/2"), {list(1), {0, Role::ReturnsList}});
  alias(":lists.sort", library.at("Enum.sort/2"), {list(1), {0}});
  alias(":lists.foldl", library.at("Enum.reduce/3"), {list(2), {1}, {0}});
  alias(":lists.mapfoldl", library.at("Enum.map_reduce/3"), {list(2), {1}, {0}});
  alias("List.foldl", library.at("Enum.reduce/3"), {list(0), {1}, {2}});
  alias(":lists.foldr", fold_right, {list(2), {1}, {0}});
  alias("List.foldr", fold_right, {list(0), {1}, {2}});
  alias(":lists.zip", zip_equal_lengths, {list(0), list(1)});
  alias(":lists.zipwith", zip_equal_lengths, {list(1), list(2), {0}});
  library[":lists.append/2"] = library.at(":erlang.++/2");
  library[":lists.reverse/2"] = strict<2>([](ElixirBuilder& out, Value front, Value tail) {
    return out.runtime_call(pelemay_reverse, {front, tail});
  });
  library[":lists.seq/2"] = sequence_of_integers;
}

}  // namespace pelemay
