// A table is a hash table that stands for a map which a program updates many times. It is updated
// in place, and its state is a version, so a program that uses an older version is caught and bails
// out.
//
// Its holder is the tuple {binary, address, base, terms}. The binary has the entries and never
// moves, `base` is a map with any other keys or [], and `terms` is a term array of the keys and
// values that are not immediate. So the VM collects a table as it does any term.
#pragma once

#include <algorithm>

#include "runtime/builtins/builtins.hpp"

namespace pelemay::runtime {

class Table {
 public:
  // A Table is a view of one holder, and may last across suspensions.
  Table(Execution& execution, Term holder, int64_t version)
      : execution_(execution), holder_(execution, holder), header_(header_of(holder)) {
    if (header_->version != version) execution.bail_out(BailoutReason::OldMap);
  }
  // `create` returns the holder of an empty table, whose version is 0.
  static Term create(Execution& execution, Term base);

  static int64_t version_of(Term holder) { return header_of(holder)->version; }

  [[nodiscard]] Term base() const { return InlineTerms::fields(holder_)[kBase]; }
  [[nodiscard]] int64_t count() const { return header_->count; }
  [[nodiscard]] int64_t keys_beyond_base() const { return header_->beyond_base; }
  [[nodiscard]] Term key(int64_t index) const { return word(2 * index); }
  [[nodiscard]] Term value(int64_t index) const { return word(2 * index + 1); }
  void set_value(int64_t index, Term value) { set_word(2 * index + 1, value); }

  // `find` gives the index of the key's entry or -1, and a hash for `add`.
  struct Found {
    int64_t index;
    uint64_t hash;
  };
  Found find(Term key);
  // `add` takes a key that the table lacks, and may suspend.
  void add(Term key, Term value, uint64_t hash, bool is_in_base);
  // `changed` returns the holder and the state after a change, and retires the version before.
  Pair changed() { return {holder_, static_cast<Word>(++header_->version)}; }

  // `as_map` may suspend.
  Term as_map();
  [[nodiscard]] bool has_been_a_map() const { return header_->has_been_a_map; }

 private:
  enum Field : uint8_t { kBinary, kAddress, kBase, kTerms, kFields };

  // The header is followed by a key and a value for each entry, a hash for each, and the slots. A
  // word of 0 stands for the term with the same index in `terms`. A slot holds 0, or one more than
  // the index of an entry.
  struct Header {
    int64_t version, count, capacity, slot_mask, beyond_base;
    uint64_t name;  // for `Lookups`
    bool has_been_a_map;

    Term* words() { return reinterpret_cast<Term*>(this + 1); }
    uint32_t* hashes() { return reinterpret_cast<uint32_t*>(words() + 2 * capacity); }
    uint32_t* slots() { return hashes() + capacity; }
    void index(int64_t entry);
  };

  static Header* header_of(Term holder) {
    return std::bit_cast<Header*>(InlineTerms::value_of(InlineTerms::fields(holder)[kAddress]));
  }
  static Term new_holder(Execution& execution, Header header, Term base, Term terms);
  [[nodiscard]] Term word(int64_t index) const {
    const Term immediate = header_->words()[index];
    return immediate != 0 ? immediate : TermArray::at(InlineTerms::fields(holder_)[kTerms], index);
  }
  void set_word(int64_t index, Term term) {
    Term& word = header_->words()[index];
    if (word == 0 || !InlineTerms::is_immediate(term)) set_in_terms(index, term);
    word = InlineTerms::is_immediate(term) ? term : 0;
  }
  void set_in_terms(int64_t index, Term term);
  int64_t search(Term key, uint64_t hash);
  void grow();
  Term make_map();

  Execution& execution_;
  Root holder_;
  Header* header_;
};

[[gnu::always_inline]] inline Table::Found Table::find(Term key) {
  if (InlineTerms::is_immediate(key)) {
    const uint64_t hash = hash_of_immediate(key);
    for (uint64_t slot = hash;; ++slot) {
      const int64_t index = int64_t{header_->slots()[slot & header_->slot_mask]} - 1;
      if (index < 0 || header_->words()[2 * index] == key) return {index, hash};
    }
  }
  if (const auto index = execution_.lookups.recall(header_->name, key))
    return {static_cast<int64_t>(*index), 0};
  const uint64_t hash = hash_of(execution_, key);
  return {search(key, hash), hash};
}

}  // namespace pelemay::runtime
