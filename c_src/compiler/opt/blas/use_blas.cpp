#include "compiler/opt/blas/use_blas.hpp"

#include <algorithm>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/blas/dot_loop.hpp"

namespace pelemay {
namespace {

using namespace ir;

struct Product {
  const Instruction* dot;
  Value sum;
  const Instruction* outermost;  // the loop before which the product is computed
  Values factors;                // Any matrices come first, the outer before the inner.
  int matrices = 0;
  Value next;  // This variable of the new code has the entries that are still to be used.
};

class Search {
 public:
  explicit Search(const Function& program) : definitions_(program) { region(program.root, {}); }

  std::vector<Product> products;

 private:
  // `around` are the loops that run this region in every iteration, the innermost last.
  void region(const Region& code, const std::vector<const Instruction*>& around) {
    for (const Instruction& each : code.body) {
      if (each.op != Op::Loop) {
        for (const Region& inner : each.regions) region(inner, {});
      } else if (const auto dot = as_dot_loop(each, definitions_)) {
        products.push_back(widest(each, *dot, around));
      } else {
        std::vector<const Instruction*> more = around;
        more.push_back(&each);
        region(each.regions[1], more);
      }
    }
  }

  Product widest(const Instruction& loop, const DotLoop& dot,
                 std::vector<const Instruction*> around) {
    Product product{&loop, dot.sum, &loop, {dot.enumerables[0], dot.enumerables[1]}};
    for (; product.matrices < 2 && !around.empty(); around.pop_back()) {
      const Instruction& outer = *around.back();
      Values factors = product.factors;
      if (product.matrices == 1 || !matrix_of(factors[0], outer)) std::swap(factors[0], factors[1]);
      const auto matrix = matrix_of(factors[0], outer);
      if (!matrix || is_defined_in(outer, factors[1])) break;
      product = {&loop, dot.sum, &outer, {*matrix, factors[1]}, product.matrices + 1};
    }
    return product;
  }

  // `matrix_of` returns the enumerable that `loop` walks to its end, if `row` is its element.
  [[nodiscard]] std::optional<Value> matrix_of(Value row, const Instruction& loop) const {
    const auto& test = loop.regions[0].body;
    const Instruction& head = definitions_.of(row);
    if (test.size() != 2 || test[1].op != Op::HasNext || head.op != Op::Head ||
        definitions_.of(head.operands[0]).op != Op::Get ||
        definitions_.of(head.operands[0]).operands != test[0].operands)
      return std::nullopt;
    const Instruction& items = definitions_.of(definitions_.of(test[0].operands[0]).operands.at(0));
    return items.op == Op::Items ? items.operands[0] : items.result();
  }

  [[nodiscard]] bool is_defined_in(const Instruction& loop, Value value) const {
    return any_of(loop.regions[1], [&](auto& each) { return &each == &definitions_.of(value); });
  }

  Definitions definitions_;
};

class Insertion : public Rewriter {
 public:
  Insertion(const Function& program, std::vector<Product> products)
      : Rewriter(program), products_(std::move(products)) {}

 private:
  void rewrite(const Instruction& instruction) override {
    for (Product& product : products_) {
      if (product.outermost == &instruction) multiply(product);
    }
    const auto product = std::ranges::find(products_, &instruction, &Product::dot);
    if (product == products_.end()) return copy(instruction);

    const auto from_list = [&] {
      const Value sum = renamed(product->sum);
      const Value rest = out_.get(product->next);
      out_.set(sum, term(Op::Add, {out_.get(sum), term(Op::Head, {rest})}));
      out_.effect(Op::Set, {product->next, term(Op::Tail, {rest})}, kHoldsNothingNewer);
      return Values{};
    };
    out_.branch(out_.apply(Op::Is, {out_.get(product->next)}, PELEMAY_IS_CELL), from_list, [&] {
      copy(instruction);
      return Values{};
    });
  }

  // A range is no row of floats, and the bytes of a binary are no term. Two lists are not worth the
  // call.
  void multiply(Product& product) {
    Values operands = renamed(product.factors);
    Value fits = out_.truth(true);
    for (const Value factor : operands) {
      const Value is_other =
          out_.either(out_.apply(Op::IsRange, {factor}), out_.apply(Op::IsArray, {factor}));
      fits = out_.both(fits, out_.negated(is_other));
      if (product.matrices == 0)
        fits = out_.both(fits, out_.apply(Op::Is, {factor}, PELEMAY_IS_MAP));
    }
    operands.push_back(integer(product.matrices));
    const Value entries = out_.branch(
        fits, [&] { return Values{term(Op::RuntimeCall, operands, pelemay_multiply)}; },
        [&] { return Values{term(Op::EmptyList, {})}; })[0];
    product.next = out_.variable(entries);
  }

  Value term(Op op, Values operands, Wide immediate = 0) {
    return out_.make(op, Type::Term, std::move(operands), immediate);
  }
  Value integer(Wide value) { return term(Op::Box, {out_.constant(Type::Int, value)}); }

  std::vector<Product> products_;
};

}  // namespace

std::optional<Function> use_blas(const Function& program) {
  Search search(program);
  if (search.products.empty()) return std::nullopt;
  return Insertion(program, std::move(search.products)).run();
}

}  // namespace pelemay
