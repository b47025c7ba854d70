// Captures holds the values of a block call's outer variables, laid out as signature.hpp describes.
#pragma once

#include <vector>

#include "compiler/specialise/signature.hpp"
#include "runtime/blocks/atom_table.hpp"

namespace pelemay::runtime {

class Captures {
 public:
  // A captured list must be short, because `in` compares an element with each of its entries.
  static constexpr size_t kLongestList = 256;

  // `read` takes `count` values from a list, and sets the signature's captures and its least width.
  [[nodiscard]] bool read(ErlNifEnv* env, Term values, size_t count, AtomTable& atoms,
                          Signature& signature);

  [[nodiscard]] const int64_t* words() const {
    return with_tables_.empty() ? fixed_.data() : with_tables_.data();
  }

  [[nodiscard]] std::vector<int64_t> copy() const {
    return with_tables_.empty() ? std::vector(fixed_.begin(), fixed_.begin() + fixed_count_)
                                : with_tables_;
  }

 private:
  CaptureType read_one(ErlNifEnv* env, Term value, AtomTable& atoms, int64_t* slot);
  bool read_tables(ErlNifEnv* env, Term list, AtomTable& atoms, int64_t* offsets);

  std::array<int64_t, kMaxCaptures * kWordsPerCapture> fixed_;
  size_t fixed_count_ = 0;
  // This is empty unless a list was captured, so that most calls allocate nothing.
  std::vector<int64_t> with_tables_;
  bool wide_ = false;
};

}  // namespace pelemay::runtime
