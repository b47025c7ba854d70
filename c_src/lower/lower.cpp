#include "lower/lower.hpp"

#include <charconv>
#include <span>

#include "lower/library.hpp"
#include "lower/refusals.hpp"
#include "support/errors.hpp"

namespace pelemay {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Nodes = std::span<const Node>;

Wide integer_literal(const Node& node) {
  const bool negative = node.text.starts_with('-');
  Wide value = 0;
  for (const char digit : std::string_view(node.text).substr(negative ? 1 : 0)) {
    if (__builtin_mul_overflow(value, 10, &value) ||
        __builtin_add_overflow(value, digit - '0', &value)) {
      throw Refusal(node.line, "it has an integer of more than 127 bits",
                    "Move that step to a stage of its own to compile the rest.");
    }
  }
  return negative ? -value : value;
}

double float_literal(const Node& node) {
  uint64_t bits = 0;
  for (const char byte : node.text) bits = bits << 8 | static_cast<uint8_t>(byte);
  return std::bit_cast<double>(bits);
}

int index_below(size_t limit, const Node& node) {
  size_t index = limit;
  std::from_chars(node.text.data(), node.text.data() + node.text.size(), index);
  if (index >= limit) throw InternalError("the serialised site has an index out of range");
  return static_cast<int>(index);
}

class Lowering {
 public:
  Lowering(size_t inputs, size_t atoms) : inputs_(inputs), atoms_(atoms) {}

  ir::Function site(const Node& node) { return out_.finish({expression(node)}); }

 private:
  // The arguments of a written call.
  class Written : public Arguments {
   public:
    Written(Lowering& lowering, const Node& call) : lowering_(lowering), call_(call) {}

    Value value(size_t index) override { return back(lowering_.expression(argument(index))); }
    Value call(size_t index, const Values& arguments) override {
      return back(lowering_.apply(argument(index), arguments));
    }
    Value contains(size_t index, Op test, Value element) override {
      return back(lowering_.contains(argument(index), test, element));
    }

   private:
    [[nodiscard]] const Node& argument(size_t index) const { return call_.children.at(index); }
    Value back(Value value) {
      lowering_.out_.set_line(call_.line);
      return value;
    }

    Lowering& lowering_;
    const Node& call_;
  };

  // The arguments that a captured function, such as `&abs/1`, is applied to.
  class Passed : public Arguments {
   public:
    Passed(const Node& capture, const Values& values) : capture_(capture), values_(values) {}

    Value value(size_t index) override { return values_.at(index); }
    Value call(size_t, const Values&) override { refuse_call(capture_); }
    Value contains(size_t, Op, Value) override { refuse_call(capture_); }

   private:
    const Node& capture_;
    const Values& values_;
  };

  Value expression(const Node& node) {
    out_.set_line(node.line);
    const Nodes children = node.children;
    switch (node.form) {
      case Form::Integer: return out_.integer(integer_literal(node));
      case Form::Float: return out_.box(out_.real(float_literal(node)));
      case Form::Atom: return out_.atom(index_below(atoms_, node));
      case Form::Variable: return variables_.at(node.text);
      case Form::Input: return out_.make(Op::Input, Type::Term, {}, index_below(inputs_, node));
      case Form::Call: return call(node, Written(*this, node));
      case Form::Apply: return apply(children[0], expressions(children.subspan(1)));
      case Form::Case: return clauses(children.subspan(1), {expression(children[0])});
      case Form::Cond: return conditions(children);
      case Form::Block: return expressions(children).back();
      case Form::Match: return match(children[0], expression(children[1]));
      case Form::Raise: return out_.raise();
      case Form::Fn:
      case Form::Capture: refuse_code(node, "a function as a value");
      case Form::List: refuse_code(node, "a list");
      default: refuse_code(node, node.text);
    }
  }

  Values expressions(Nodes nodes) {
    Values values;
    for (const Node& node : nodes) values.push_back(expression(node));
    return values;
  }

  Value call(const Node& node, Arguments&& arguments) {
    const auto definition = library().find(node.text);
    if (definition == library().end()) refuse_call(node);
    return definition->second(out_, arguments);
  }

  Value apply(const Node& function, const Values& arguments) {
    if (function.form == Form::Fn) return clauses(function.children, arguments);
    if (function.form != Form::Capture) refuse_function(function);
    if (!function.text.ends_with("/" + std::to_string(arguments.size()))) return out_.raise();
    return call(function, Passed(function, arguments));
  }

  Value contains(const Node& collection, Op test, Value element) {
    if (collection.form == Form::Input) {
      return out_.apply(test, {element}, index_below(inputs_, collection));
    }
    if (test == Op::Member && collection.form == Form::Call &&
        collection.text.starts_with("Range.new/")) {
      return in_new_range(out_, element, expressions(collection.children));
    }
    if (collection.form != Form::List) {
      expression(collection);
      refuse_code(collection, "`in` with neither a variable, a list nor a range on its right");
    }
    Value found = out_.truth(false);
    for (const Value each : expressions(collection.children)) {
      found = out_.either(found, out_.same(element, each));
    }
    return found;
  }

  Value conditions(Nodes rest) {
    if (rest.empty()) return out_.raise();
    const Value test = expression(rest[0]);
    const Value falsy =
        out_.either(out_.same(test, out_.atom(kFalseAtom)), out_.same(test, out_.atom(kNilAtom)));
    return out_.choose(
        out_.negated(falsy), [&] { return expression(rest[1]); },
        [&] { return conditions(rest.subspan(2)); });
  }

  Value clauses(Nodes rest, const Values& subjects) {
    if (rest.empty()) return out_.raise();
    const Nodes patterns = rest[0].children[0].children;
    const Nodes guards = rest[0].children[1].children;
    if (patterns.size() != subjects.size()) return out_.raise();

    Value chosen = out_.truth(true);
    for (size_t i = 0; i < patterns.size(); ++i) {
      chosen = out_.both(chosen, pattern(patterns[i], subjects[i]));
    }
    if (!guards.empty()) {
      chosen =
          out_.choose(chosen, [&] { return any_guard(guards); }, [&] { return out_.truth(false); });
    }
    return out_.choose(
        chosen, [&] { return expression(rest[0].children[2]); },
        [&] { return clauses(rest.subspan(1), subjects); });
  }

  Value any_guard(Nodes guards) {
    Value passed = out_.truth(false);
    for (const Node& guard : guards) {
      out_.open();
      std::vector<ir::Region> test;
      test.push_back(out_.close({out_.is_true(expression(guard))}));
      passed = out_.either(passed, out_.nest(Op::Guard, {}, std::move(test))[0]);
    }
    return passed;
  }

  Value match(const Node& left, Value value) {
    return out_.raise_unless(pattern(left, value), [=] { return value; });
  }

  // Binds the pattern's variables, and gives whether it matches.
  Value pattern(const Node& node, Value subject) {
    switch (node.form) {
      case Form::Variable: variables_[node.text] = subject; return out_.truth(true);
      case Form::Wildcard: return out_.truth(true);
      case Form::Pin: return out_.same(subject, expression(node.children[0]));
      case Form::Match:
        return out_.both(pattern(node.children[0], subject), pattern(node.children[1], subject));
      default: return out_.same(subject, expression(node));
    }
  }

  size_t inputs_;
  size_t atoms_;
  TermBuilder out_;
  std::map<std::string, Value> variables_;
};

}  // namespace

ir::Function lower(const Node& site, size_t inputs, size_t atoms) {
  return Lowering(inputs, atoms).site(site);
}

}  // namespace pelemay
