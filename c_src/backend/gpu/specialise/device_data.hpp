// DeviceData builds a device kernel's accesses to memory: its captures, the elements of its
// sources, and its output.
#pragma once

#include "backend/gpu/lower/device_plan.hpp"
#include "backend/gpu/specialise/device_signature.hpp"
#include "compiler/ir/formats.hpp"
#include "compiler/specialise/bitstrings.hpp"

namespace pelemay {

class DeviceData {
 public:
  using Value = ir::Value;

  DeviceData(TypedBuilder& out, Bitstrings& bits, const DevicePlan& plan,
             const DeviceSignature& signature)
      : out_(out), bits_(bits), plan_(plan), signature_(signature) {}

  // `input` has no kinds for a list, an array or a binary, which can only be a source or the
  // target.
  Typed input(size_t number);
  Typed element(size_t source);
  Value index(int axis) { return out_.make(ir::Op::Index, ir::Type::I64, {}, axis); }

  // These take a view of a binary's element, and a count that must be constant.
  Typed skip(const Typed& view, Value count);
  Typed read(const Typed& view, Value count, ir::Format format);

  // A Record has the word and the kind of each leaf.
  struct Record {
    RecordType type;
    ir::Values words;
    ir::Values kinds;
  };
  Record record_of(const Typed& value);
  void put(const Record& record, int64_t offset);
  void put(Value value, int64_t offset, ir::Format format = kWord);
  // `put_bits` returns how many bytes it wrote.
  int64_t put_bits(const Typed& value);

  static constexpr ir::Format kWord = {64, true, true};
  static constexpr ir::Format kByte = {8};

 private:
  using Leaf = std::function<Typed(size_t leaf)>;

  Value capture(size_t input, size_t number);
  Value fetch(size_t source, int64_t offset, ir::Format format);
  Typed unfold(const RecordType& type, const Leaf& leaf);
  void add_to_record(Record& record, const Typed& value);
  std::pair<const Layout&, int> bits_at(const Typed& view, Value count);

  TypedBuilder& out_;
  Bitstrings& bits_;
  const DevicePlan& plan_;
  const DeviceSignature& signature_;
};

}  // namespace pelemay
