#include "backend/gpu/launch/result_combiner.hpp"

#include <algorithm>
#include <cstring>

namespace pelemay::gpu {

using Tag = DeviceOutput::Tag;

int64_t word_at(const uint8_t* bytes) {
  int64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

uint8_t* ResultCombiner::address_for(int64_t first) const {
  const bool as_it_is =
      output_.tag == Tag::Records || (output_.tag == Tag::Bits && !output_.record.may_be_dropped);
  return as_it_is ? destination_ + first * output_.bytes : nullptr;
}

Bailout ResultCombiner::take(const uint8_t* bytes, int64_t count) {
  if (output_.tag == Tag::Terms) return add_terms(bytes, count);
  const int64_t size = output_.bytes;
  for (const uint8_t* each = bytes; each < bytes + count * size; each += size) {
    if (output_.tag == Tag::Best) {
      compare(each);
    } else if (output_.tag != Tag::Bits) {
      if (const Bailout bailout = add_partial_sum(each)) return bailout;
    } else if (each[size - 1] != 0) {
      std::memcpy(destination_ + kept_, each, size - 1);
      kept_ += size - 1;
    }
  }
  return {};
}

Bailout ResultCombiner::add_terms(const uint8_t* records, int64_t count) {
  const KindSet kinds = output_.record.leaves[0];
  std::array<int64_t, PELEMAY_MAX_BLOCK> words;
  std::array<uint8_t, PELEMAY_MAX_BLOCK> each_kind;
  for (int64_t done = 0; done < count; done += PELEMAY_MAX_BLOCK) {
    const PelemayBlock block{.count = std::min<int64_t>(count - done, PELEMAY_MAX_BLOCK),
                             .out_words = words.data(),
                             .out_kinds = each_kind.data()};
    for (int64_t i = 0; i < block.count; ++i) {
      const uint8_t* const record = records + (done + i) * output_.bytes;
      words[i] = word_at(record);
      each_kind[i] = kinds.size() > 1 ? record[output_.record.kind_at(0)]
                                      : static_cast<uint8_t>(kinds.first());
    }
    if (const Bailout bailout = total_.absorb(block, kNumbers)) return bailout;
  }
  return {};
}

Bailout ResultCombiner::add_partial_sum(const uint8_t* sum) {
  PelemayBlock block{};
  total_.prepare(block);
  if (output_.tag == Tag::Real) {
    block.float_sum += std::bit_cast<double>(word_at(sum));
    return total_.absorb(block, {Kind::Float});
  }
  std::memcpy(block.integer_sum, sum, output_.bytes);
  return total_.absorb(block, {Kind::Integer});
}

// The first of equal elements wins.
void ResultCombiner::compare(const uint8_t* candidates) {
  if (bests_.empty()) return bests_.assign(candidates, candidates + output_.bytes);
  const size_t size = output_.bytes / output_.greatest.size();
  const auto less = [this](const uint8_t* a, const uint8_t* b) {
    const int64_t x = word_at(a + 8);
    const int64_t y = word_at(b + 8);
    return output_.has_float_keys ? std::bit_cast<double>(x) < std::bit_cast<double>(y) : x < y;
  };
  for (size_t which = 0; which < output_.greatest.size(); ++which) {
    const uint8_t* const candidate = candidates + which * size;
    uint8_t* const best = bests_.data() + which * size;
    const bool is_tie = !less(candidate, best) && !less(best, candidate);
    const bool wins = is_tie ? word_at(candidate) < word_at(best)
                             : less(best, candidate) == output_.greatest[which];
    if (word_at(candidate) >= 0 && (wins || word_at(best) < 0)) std::memcpy(best, candidate, size);
  }
}

const uint8_t* ResultCombiner::best(size_t which) const {
  const uint8_t* const candidate = &bests_.at(which * output_.bytes / output_.greatest.size());
  return word_at(candidate) < 0 ? nullptr : candidate + DeviceOutput::kBeforeBestRecord;
}

}  // namespace pelemay::gpu
