#include "backend/gpu/specialise/device_signature.hpp"

#include <algorithm>

#include "compiler/ir/formats.hpp"
#include "support/hash.hpp"

namespace pelemay {
namespace {

std::string describe(const RecordType& record, size_t& next_size, size_t& leaf) {
  const int size = record.structure.at(next_size++);
  if (size == RecordType::kLeaf) return to_string(record.leaves.at(leaf++));
  std::string text = "{";
  for (int field = 0; field < size; ++field)
    text += (field > 0 ? ", " : "") + describe(record, next_size, leaf);
  return text + "}";
}

std::string describe(const InputType& input) {
  size_t next_size = 0;
  size_t leaf = 0;
  const auto format = ir::Format::of_element(input.element);

  switch (input.tag) {
    case InputType::Tag::Value: return describe(input.record, next_size, leaf);
    case InputType::Tag::List: return "list of " + describe(input.record, next_size, leaf);
    case InputType::Tag::Array:
      return "array of " + (format.letter() + std::to_string(format.size));
    case InputType::Tag::Range: return "range";
    default: return "binary";
  }
}

}  // namespace

int64_t RecordType::bytes() const {
  const bool has_bytes =
      may_be_dropped || std::ranges::any_of(leaves, [](KindSet kinds) { return kinds.size() > 1; });
  return has_bytes ? kept_at() / 8 * 8 + 8 : std::max(word_at(leaves.size()), word_at(1));
}

std::string describe(const DeviceSignature& signature) {
  std::string text;
  for (const InputType& input : signature.inputs)
    text += (text.empty() ? "" : ", ") + describe(input);
  if (signature.short_sources != 0) text += " (of several lengths)";
  if (signature.width != Width::Narrow)
    text += " (" + std::string(name_of(signature.width)) + " integers)";
  return text;
}

std::string encode(const DeviceSignature& signature) {
  return hash_hex(describe(signature) + std::to_string(signature.short_sources));
}

}  // namespace pelemay
