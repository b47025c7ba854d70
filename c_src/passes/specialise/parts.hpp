// An Elixir value as typed values: for each kind that it may have, whether it has that kind and
// what it holds then. With one possible kind the tests are constants and cost nothing.
#pragma once

#include "ir/builder.hpp"
#include "ir/kinds.hpp"

namespace pelemay {

struct Parts {
  // Empty for a value that never exists, because the code before it raises.
  KindSet kinds;
  std::array<ir::Value, kKinds.size()> tests;
  // Int, F64, Bool, and I64 for an atom's index. An integer that is absent is still in range.
  std::array<ir::Value, kKinds.size()> payloads;
};

class PartsBuilder : public ir::Builder {
 public:
  using Value = ir::Value;
  using Lazy = std::function<Parts()>;

  Parts only(Kind kind, Value payload);
  // From a word and its kind, as the block holds them. `kind` is used only if there are several.
  Parts from_word(KindSet kinds, Value word, Value kind);

  Value is(KindSet kinds, const Parts& value);
  Value payload(Kind kind, const Parts& value);
  Value word_of(const Parts& value);
  Value kind_of(const Parts& value);

  Parts choose(Value test, const Lazy& then, const Lazy& otherwise);

  // Elixir raises unless `holds`. In a guard that only makes the guard fail.
  void require(Value holds);
  Parts raise();
  Parts raise_unless(Value holds, const Lazy& then);
  Value guard(const Lazy& test);

  // Only the VM knows the answer unless `holds`, in a guard or not.
  void assume(Value holds) { check(holds, PELEMAY_HAND_BACK); }
  Parts give_up();

 private:
  ir::Values flatten(KindSet kinds, const Parts& value);

  // Inside a guard: whether nothing has raised so far.
  std::optional<Value> guard_ok_;
};

}  // namespace pelemay
