// These builtins open, read and write a `Pelemay.Array`. A kernel that is specialised for an
// array's type reads and writes the elements by itself.
#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"

namespace pelemay::runtime {
namespace {

std::optional<int> element_type(Execution& execution, Cell type) {
  static const std::array kLetters = {
      enif_make_atom(execution.env, ir::kElementFamilies[0].letter),
      enif_make_atom(execution.env, ir::kElementFamilies[1].letter),
      enif_make_atom(execution.env, ir::kElementFamilies[2].letter)};
  if (size_of_tuple(execution, type) != 2) return std::nullopt;
  const Cell letter = builtins::field(execution, type, integer_cell(0));
  const Cell size = unbox(execution, builtins::field(execution, type, integer_cell(1)));
  for (int each = 0; each < PELEMAY_ELEMENT_TYPES; ++each) {
    if (ir::is_element_type(each) && letter.tag == PELEMAY_TERM && size.tag == PELEMAY_INTEGER &&
        letter.word == kLetters[each / PELEMAY_UNSIGNED_ELEMENT] &&
        as_integer(size) == ir::Format::of_element(each).size)
      return each;
  }
  return std::nullopt;
}

Cell integer_format(ir::Format format) {
  format.real = false;
  return integer_cell(format.code());
}

}  // namespace

std::optional<Cell> open_array(Execution& execution, Cell value, Cell (*open)(Execution&, Cell)) {
  static const Term kModule = enif_make_atom(execution.env, "Elixir.Pelemay.Array");
  static const std::array kKeys = {enif_make_atom(execution.env, "__struct__"),
                                   enif_make_atom(execution.env, "type"),
                                   enif_make_atom(execution.env, "data")};
  const auto field = [&](size_t index) {
    return builtins::find(execution, value, term_cell(kKeys[index]));
  };
  if (const Cell name = field(0); name.tag != PELEMAY_TERM || name.word != kModule)
    return std::nullopt;

  const auto type = element_type(execution, field(1));
  if (!type) execution.bail_out(BailoutReason::OddArray);
  const Cell data = open(execution, field(2));
  const PelemayBits& bits = bits_of(data);
  const int size = ir::Format::of_element(*type).size;
  if (bits.from % 8 != 0 || (bits.to - bits.from) % size != 0)
    execution.bail_out(BailoutReason::OddArray);

  // The BEAM takes each element through a protocol. Only a few count, since a search may stop
  // early.
  constexpr int64_t kMostCounted = 32;
  execution.count(costs::kOpenArray +
                  costs::kProtocolElement * std::min((bits.to - bits.from) / size, kMostCounted));
  return Cell{PELEMAY_ARRAY + *type, data.word};
}

namespace builtins {

Cell open_target(Execution& execution, Cell value) {
  if (const auto array = open_array(execution, value, open_bits_to_append)) return *array;
  return open_bits_to_append(execution, value);
}

Cell read_element(Execution& execution, Cell address, Cell type) {
  const auto format = ir::Format::of_element(static_cast<int>(type.word));
  const Cell halves = read_bits(execution, address, integer_format(format));
  if (!format.real) {
    if (halves.tag == as_integer(halves) >> 63) return integer_cell(as_integer(halves));
    return big(execution, integer_cell(0), {0, halves.word >> 32}, {0, halves.word & UINT32_MAX});
  }
  const double real = format.size == 64 ? as_float(halves)
                                        : std::bit_cast<float>(static_cast<uint32_t>(halves.word));
  if (!std::isfinite(real)) execution.bail_out(BailoutReason::OddArray);
  return {PELEMAY_FLOAT, std::bit_cast<uint64_t>(real)};
}

Cell write_element(Execution& execution, Cell address, Cell type, Cell number) {
  const auto format = ir::Format::of_element(static_cast<int>(type.word));
  const bool is_word = number.tag == PELEMAY_INTEGER;
  if (!format.real) {
    if (!is_word && !is_object(number, PELEMAY_BIG)) execution.bail_out(BailoutReason::Raises);
    const Cell parts =
        is_word ? Cell{as_integer(number) >> 63, number.word} : halves(execution, number);
    const Wide value = Wide{parts.tag} * power_of_two(64) + parts.word;
    if (value < format.lowest() || value > format.highest())
      execution.bail_out(BailoutReason::Raises);
    return write_bits(execution, address, integer_format(format), parts);
  }

  if (!is_number(number)) {
    execution.bail_out(is_wide_integer(execution, number) ? BailoutReason::TooWide
                                                          : BailoutReason::Raises);
  }
  const double real = is_word ? static_cast<double>(as_integer(number)) : as_float(number);
  const auto single = static_cast<float>(real);
  if (format.size == 32 && !std::isfinite(single)) execution.bail_out(BailoutReason::Raises);
  const uint64_t word =
      format.size == 32 ? std::bit_cast<uint32_t>(single) : std::bit_cast<uint64_t>(real);
  return write_bits(execution, address, integer_format(format), {0, word});
}

}  // namespace builtins
}  // namespace pelemay::runtime
