// These builtins open, read and write a `Pelemay.Array`. A kernel that is specialised for an
// array's type reads and writes the elements by itself.
#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"

namespace pelemay::runtime {
namespace {

std::optional<int> element_type(Execution& execution, Term type) {
  static const std::array kLetters = {
      enif_make_atom(execution.env, ir::kElementFamilies[0].letter),
      enif_make_atom(execution.env, ir::kElementFamilies[1].letter),
      enif_make_atom(execution.env, ir::kElementFamilies[2].letter)};
  if (!InlineTerms::is_tuple(type)) return std::nullopt;
  for (int each = 0; each < PELEMAY_ELEMENT_TYPES; ++each) {
    const std::array fields = {kLetters[each / PELEMAY_UNSIGNED_ELEMENT],
                               InlineTerms::small(ir::Format::of_element(each).size)};
    if (ir::is_element_type(each) && std::ranges::equal(InlineTerms::fields(type), fields))
      return each;
  }
  return std::nullopt;
}

Word integer_format(ir::Format format) {
  format.real = false;
  return format.code();
}

}  // namespace

std::optional<View> open_array(Execution& execution, Term value, View (*open)(Execution&, Term)) {
  static const Term kModule = enif_make_atom(execution.env, "Elixir.Pelemay.Array");
  static const std::array kKeys = {enif_make_atom(execution.env, "__struct__"),
                                   enif_make_atom(execution.env, "type"),
                                   enif_make_atom(execution.env, "data")};
  const auto field = [&](size_t index) { return find_in_map(execution, value, kKeys[index]); };
  if (field(0) != kModule) return std::nullopt;

  const auto type = element_type(execution, field(1));
  const Term data = field(2);
  if (!type || data == 0) execution.bail_out(BailoutReason::OddArray);
  View view = open(execution, data);
  const int size = ir::Format::of_element(*type).size;
  if (view.size() % size != 0) execution.bail_out(BailoutReason::OddArray);

  // The BEAM takes each element through a protocol. Only a few count, since a search may stop
  // early.
  constexpr int64_t kMostCounted = 32;
  execution.count(costs::kOpenArray +
                  costs::kProtocolElement * std::min(view.size() / size, kMostCounted));
  view.opened = PELEMAY_ARRAY + *type;
  return view;
}

namespace builtins {

Pair open_target(Execution& execution, Term value) {
  const auto array = open_array(execution, value, view_to_append);
  return opened(execution, array ? *array : view_to_append(execution, value));
}

Pair read_element(Execution& execution, Word address, Word type) {
  const auto format = ir::Format::of_element(static_cast<int>(type));
  const Pair words = read_bits(execution, address, integer_format(format));
  if (!format.real) return words;
  const double real = format.size == 64 ? std::bit_cast<double>(words.first)
                                        : std::bit_cast<float>(static_cast<uint32_t>(words.first));
  if (!std::isfinite(real)) execution.bail_out(BailoutReason::OddArray);
  return std::bit_cast<Word>(real);
}

Pair write_element(Execution& execution, Word address, Word type, Term number) {
  const auto format = ir::Format::of_element(static_cast<int>(type));
  const bool is_float = InlineTerms::is_float(number);
  if (is_float ? !format.real : enif_is_number(execution.env, number) == 0)
    execution.bail_out(BailoutReason::Raises);
  const Wide value = is_float ? 0 : integer_of(execution, number);
  if (!format.real) {
    if (value < format.lowest() || value > format.highest())
      execution.bail_out(BailoutReason::Raises);
    return write_bits(execution, address, integer_format(format), static_cast<Word>(value));
  }

  if (value != static_cast<int64_t>(value)) execution.bail_out(BailoutReason::TooWide);
  const double real = is_float ? InlineTerms::real_of(number) : static_cast<double>(value);
  const auto single = static_cast<float>(real);
  if (format.size == 32 && !std::isfinite(single)) execution.bail_out(BailoutReason::Raises);
  const Word word = format.size == 32 ? std::bit_cast<uint32_t>(single) : std::bit_cast<Word>(real);
  return write_bits(execution, address, integer_format(format), word);
}

}  // namespace builtins
}  // namespace pelemay::runtime
