#include "backend/gpu/specialise/device_data.hpp"

#include "compiler/refusals.hpp"

namespace pelemay {

using namespace ir;
using Input = InputType::Tag;
using Tag = Layout::Tag;

namespace {

// `only_aggregate` returns the value's aggregate if it is sure to be one with that tag, or null.
const Aggregate* only_aggregate(Tag tag, const Typed& value) {
  const bool is_one = shape_of(value).alternatives() == 1 && !value.aggregates.empty();
  return is_one && value.aggregates[0].layout.tag == tag ? value.aggregates.data() : nullptr;
}

[[noreturn]] void refuse_segments() {
  refuse_device("a segment has no fixed size, or is no number of up to 64 bits");
}

}  // namespace

Value DeviceData::capture(size_t input, size_t number) {
  for (size_t before = 0; before < input; ++before) number += signature_.inputs[before].words();
  return out_.make(Op::Capture, Type::I64, {}, number);
}

Value DeviceData::fetch(size_t source, int64_t offset, Format format) {
  format.real = false;
  return out_.make(Op::Fetch, Type::I64, {out_.word(source), out_.word(offset)}, format.code());
}

Typed DeviceData::unfold(const RecordType& type, const Leaf& leaf) {
  size_t next_size = 0;
  size_t leaves = 0;
  const std::function<Typed()> next = [&] {
    const int size = type.structure.at(next_size++);
    if (size == RecordType::kLeaf) return leaf(leaves++);
    std::vector<Typed> fields(size);
    for (Typed& field : fields) field = next();
    return out_.aggregate(Tag::Tuple, std::move(fields));
  };
  return next();
}

Typed DeviceData::input(size_t number) {
  const InputType& type = signature_.inputs.at(number);
  if (type.tag == Input::Value) {
    return unfold(type.record, [&](size_t leaf) {
      return out_.from_word(type.record.leaves[leaf], capture(number, leaf), {});
    });
  }
  if (type.tag != Input::Range) return {};
  std::vector<Typed> fields;
  for (size_t field = 0; field < type.words(); ++field)
    fields.push_back(out_.integer_of_word(capture(number, field)));
  return out_.aggregate(Tag::Range, std::move(fields));
}

// A view of a binary's element has no fields. Its keys are its source and its offset in bits.
Typed DeviceData::element(size_t source) {
  const auto [number, axis, bytes] = plan_.sources.at(source);
  const InputType& type = signature_.inputs.at(number);
  if (type.tag == Input::Value || (bytes > 0) != (type.tag == Input::Binary))
    refuse_device("its source is no list, range, array or binary");

  switch (type.tag) {
    case Input::Binary: return out_.aggregate(Tag::Bits, {}, {static_cast<int>(source), 0});
    case Input::Array: {
      const Format format = Format::of_element(type.element);
      return bits_.number_of(fetch(source, 0, format), format);
    }
    case Input::Range: {
      if (plan_.has_formula) refuse_device("Elixir has a formula for it");
      const Value moved = out_.apply(Op::Mul, {index(axis), capture(number, 2)});
      return out_.integer_of_word(out_.plus(capture(number, 0), moved));
    }
    default:
      return unfold(type.record, [&](size_t leaf) {
        return out_.from_word(type.record.leaves[leaf],
                              fetch(source, RecordType::word_at(leaf), kWord),
                              fetch(source, type.record.kind_at(leaf), kByte));
      });
  }
}

std::pair<const Layout&, int> DeviceData::bits_at(const Typed& view, Value count) {
  const auto bits = out_.constant_of(count);
  if (!bits || *bits > INT16_MAX || only_aggregate(Tag::Bits, view) == nullptr) refuse_segments();
  return {view.aggregates[0].layout, static_cast<int>(*bits)};
}

Typed DeviceData::skip(const Typed& view, Value count) {
  const auto [layout, bits] = bits_at(view, count);
  return out_.aggregate(Tag::Bits, {}, {layout.keys[0], layout.keys[1] + bits});
}

Typed DeviceData::read(const Typed& view, Value count, Format format) {
  const auto [layout, bits] = bits_at(view, count);
  const auto source = static_cast<size_t>(layout.keys[0]);
  const int from = layout.keys[1];
  const int before = from % 8;
  format.size = bits;
  if (bits == 0 || before + bits > 64) refuse_segments();
  if (before == 0 && bits % 8 == 0) return bits_.number_of(fetch(source, from / 8, format), format);

  if (format.little && bits > 8) refuse_segments();
  const int around = (before + bits + 7) / 8 * 8;
  const Value at_top = out_.with(Op::Shl, fetch(source, from / 8, {around}), 64 - around + before);
  const Value value = out_.with(Op::Shr, at_top, 64 - bits);
  return bits_.number_of(format.is_signed ? value : out_.with(Op::And, value, format.highest()),
                         format);
}

void DeviceData::add_to_record(Record& record, const Typed& value) {
  if (kScalars.covers(value.kinds)) {
    record.type.structure.push_back(RecordType::kLeaf);
    record.type.leaves.push_back(value.kinds.size() > 0 ? value.kinds : KindSet{Kind::Integer});
    record.words.push_back(out_.word_of(value));
    record.kinds.push_back(out_.kind_of(value));
    return;
  }
  const Aggregate* tuple = only_aggregate(Tag::Tuple, value);
  if (tuple == nullptr || tuple->fields.size() > RecordType::kMostLeaves)
    refuse_device("its results are no numbers, atoms or tuples of one form");
  record.type.structure.push_back(static_cast<int>(tuple->fields.size()));
  for (const Typed& field : tuple->fields) add_to_record(record, field);
}

DeviceData::Record DeviceData::record_of(const Typed& value) {
  Record record;
  add_to_record(record, value);
  return record;
}

void DeviceData::put(Value value, int64_t offset, Format format) {
  out_.effect(Op::Put, {out_.word(offset), value}, format.code());
}

void DeviceData::put(const Record& record, int64_t offset) {
  for (size_t leaf = 0; leaf < record.words.size(); ++leaf) {
    put(record.words[leaf], offset + RecordType::word_at(leaf));
    if (record.type.leaves[leaf].size() > 1)
      put(record.kinds[leaf], offset + record.type.kind_at(leaf), kByte);
  }
}

// Numbers that share a byte are joined into one.
int64_t DeviceData::put_bits(const Typed& value) {
  if (const InputType* target = plan_.target ? &signature_.inputs.at(*plan_.target) : nullptr;
      target != nullptr && target->tag != Input::Binary) {
    if (target->tag != Input::Array) refuse_device("it collects into no binary or array");
    const Format format = Format::of_element(target->element);
    put(bits_.element_word(value, format), 0, {format.size, false, format.little});
    return format.size / 8;
  }
  if (only_aggregate(Tag::Packed, value) == nullptr) refuse_segments();

  const Aggregate& packed = value.aggregates[0];
  int64_t bytes = 0;
  Value joined = out_.word(0);
  int size = 0;
  for (size_t i = 0; i < packed.fields.size(); ++i) {
    Format format = Format::of_code(packed.layout.keys[i]);
    Value part = out_.payload(Kind::Atom, packed.fields[i]);
    if (size > 0 || format.size % 8 != 0) {
      if (format.little || size + format.size > 64) refuse_segments();
      part = joined = out_.apply(Op::Or, {out_.with(Op::Shl, joined, format.size),
                                          out_.with(Op::And, part, format.highest())});
      format.size = size += format.size;
    }
    if (format.size % 8 != 0 || format.size == 0) continue;
    put(part, bytes, format);
    bytes += format.size / 8;
    size = 0;
  }
  if (size > 0 || bytes == 0) refuse_device("the elements of its binary are no whole bytes");
  return bytes;
}

}  // namespace pelemay
