#include "lower/library.hpp"

namespace pelemay {

using ir::Op;
using ir::Value;

Value in_new_range(TermBuilder& out, Value element, const ir::Values& fields) {
  const auto ordered = [&](Value a, Value b) { return out.apply(Op::LessEqual, {a, b}); };
  const Value first = fields.at(0);
  const Value last = fields.at(1);
  const Value step = fields.size() > 2 ? fields[2] : out.integer(1);

  // What a falling range with no step does depends on the release, so it is handed back.
  Value valid = fields.size() > 2 ? out.negated(out.is_zero(step)) : ordered(first, last);
  for (const Value field : fields) valid = out.both(valid, out.is({Kind::Integer}, field));

  const auto holds = [&] {
    const Value falls = out.is_negative(step);
    const Value within = out.both(ordered(out.pick(falls, last, first), element),
                                  ordered(element, out.pick(falls, first, last)));
    const Value offset = out.apply(Op::Rem, {out.apply(Op::Sub, {element, first}), step});
    return out.box(out.both(within, out.is_zero(offset)));
  };
  return out.is_true(out.raise_unless(valid, [&] {
    return out.choose(out.is({Kind::Integer}, element), holds,
                      [&] { return out.atom(kFalseAtom); });
  }));
}

void define_enum(Library& library) {
  library["Enum.map/2"] = [](TermBuilder& out, Arguments& arguments) {
    const Value source = arguments.value(0);
    const auto append = [&](Value element, Value list) {
      return out.apply(Op::ListAppend, {list, arguments.call(1, {element})});
    };
    return out.apply(Op::ListEnd,
                     {out.fold(source, out.make(Op::ListStart, ir::Type::Term), append)});
  };

  library["Enum.sum/1"] = unary([](TermBuilder& out, Value source) {
    return out.fold(source, out.integer(0), [&](Value element, Value total) {
      return out.apply(Op::Add, {element, total});
    });
  });

  library["Enum.member?/2"] = [](TermBuilder& out, Arguments& arguments) {
    return out.box(arguments.contains(0, Op::Member, arguments.value(1)));
  };

  library[":lists.member/2"] = [](TermBuilder& out, Arguments& arguments) {
    return out.box(arguments.contains(1, Op::ListMember, arguments.value(0)));
  };
}

}  // namespace pelemay
