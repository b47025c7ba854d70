#include "runtime/blocks/captures.hpp"

#include "runtime/blocks/list_reader.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::runtime {

bool Captures::read(ErlNifEnv* env, Term values, size_t count, AtomTable& atoms,
                    Signature& signature) {
  fixed_count_ = count * kWordsPerCapture;
  for (size_t i = 0; i < count; ++i) {
    Term value = 0;
    if (!PortableTerms::uncons(env, values, value, values)) return false;
    signature.captures[i] = read_one(env, value, atoms, &fixed_[i * kWordsPerCapture]);
    if (signature.captures[i] == CaptureType::None) return false;
  }
  if (!with_tables_.empty()) std::copy_n(fixed_.begin(), fixed_count_, with_tables_.begin());
  if (wide_) signature.width = Width::Word;
  return true;
}

CaptureType Captures::read_one(ErlNifEnv* env, Term value, AtomTable& atoms, int64_t* slot) {
  std::fill_n(slot, kWordsPerCapture, 0);
  if (const auto scalar = read_scalar(env, value, atoms)) {
    slot[0] = scalar->word;
    wide_ |= scalar->kind == Kind::Integer && !is_narrow(scalar->word);
    return capture_type(scalar->kind);
  }
  if (const auto range = read_range_struct(env, value)) {
    std::ranges::copy(std::array{range->first, range->last, range->step}, slot);
    wide_ |= !std::all_of(slot, slot + kWordsPerCapture, is_narrow);
    return CaptureType::Range;
  }
  return read_tables(env, value, atoms, slot) ? CaptureType::List : CaptureType::None;
}

bool Captures::read_tables(ErlNifEnv* env, Term list, AtomTable& atoms, int64_t* offsets) {
  std::array<int64_t, kLongestList + PELEMAY_MAX_LANES> words;
  std::array<uint8_t, words.size()> kinds;
  const ListBlock block =
      read_block(env, false, list, atoms, kLongestList, words.data(), kinds.data());
  if (block.odd || !block.last) return false;

  std::vector<int64_t>& out = with_tables_;
  const size_t used = std::max(out.size(), fixed_count_);
  out.reserve(used + kWordsPerCapture + block.count);
  out.resize(used);
  for (const KindSet table : {KindSet{Kind::Integer}, KindSet{Kind::Float}, kAtoms}) {
    const int64_t start = *offsets++ = std::ssize(out);
    out.push_back(0);
    for (int64_t i = 0; i < block.count; ++i) {
      if (table.has(static_cast<Kind>(kinds[i]))) out.push_back(words[i]);
    }
    out[start] = std::ssize(out) - start - 1;
  }
  return true;
}

}  // namespace pelemay::runtime
