#include "backend/gpu/call/device_inputs.hpp"

#include <cstring>

#include "backend/gpu/emit/emit_source.hpp"
#include "compiler/ir/formats.hpp"
#include "compiler/refusals.hpp"
#include "runtime/terms/range.hpp"

namespace pelemay::gpu {
namespace {

using Tag = InputType::Tag;

[[noreturn]] void refuse_data() {
  refuse_device(
      "its data is more than numbers, atoms, and tuples of one form with up to 32 of them");
}

void add_structure(ErlNifEnv* env, Term term, RecordType& type) {
  int size = RecordType::kLeaf;
  const Term* fields = nullptr;
  if (enif_get_tuple(env, term, &size, &fields) == 0) type.leaves.emplace_back();
  type.structure.push_back(size);
  if (type.leaves.size() > RecordType::kMostLeaves ||
      type.structure.size() > 2 * RecordType::kMostLeaves)
    refuse_data();
  for (int field = 0; field < size; ++field) add_structure(env, fields[field], type);
}

// `read_array` returns an array's PelemayElement and its data.
std::optional<std::pair<int, Term>> read_array(ErlNifEnv* env, Term term) {
  const auto field = [&](const char* key) {
    Term value = term;
    enif_get_map_value(env, term, enif_make_atom(env, key), &value);
    return value;
  };
  if (enif_is_map(env, term) == 0 ||
      field("__struct__") != enif_make_atom(env, "Elixir.Pelemay.Array"))
    return std::nullopt;
  for (int type = 0; type < PELEMAY_ELEMENT_TYPES; ++type) {
    const auto format = ir::Format::of_element(type);
    const Term name = enif_make_tuple2(env, enif_make_atom(env, format.letter()),
                                       enif_make_int(env, format.size));
    if (ir::is_element_type(type) && enif_is_identical(name, field("type")) != 0)
      return std::pair(type, field("data"));
  }
  return std::nullopt;
}

}  // namespace

bool DeviceInputs::read(Activation& now) {
  ErlNifEnv* const env = now.env;
  Term inputs = now.inputs;
  for (size_t number = 0; number <= handle_.captures; ++number) {
    Term input = 0;
    if (!PortableTerms::uncons(env, inputs, input, inputs)) refuse_data();
    if (number < done_) continue;
    signature.inputs.resize(number + 1);
    columns_.resize(number + 1);

    if (enif_is_list(env, input) == 0) {
      read_other(env, input);
    } else if (!(handle_.terms.inline_terms ? read_list<InlineTerms>(now, input)
                                            : read_list<PortableTerms>(now, input))) {
      return false;
    }
    ++done_;
  }
  compare_lengths();
  return true;
}

template <typename Terms>
bool DeviceInputs::read_list(Activation& now, Term list) {
  ErlNifEnv* const env = now.env;
  constexpr int kBetweenLooks = 512;
  InputType& type = signature.inputs.back();
  Column& column = columns_.back();
  Term head = 0;
  if (pass_ == Pass::None) {
    if (std::ranges::count(plan_.sources, done_, &DevicePlan::Source::input) == 0)
      refuse_device("it uses a list in another way than as a source");
    if (!Terms::uncons(env, list, head, now.root)) refuse_device("a source is empty");
    type.tag = Tag::List;
    add_structure(env, head, type.record);
    pass_ = Pass::Survey;
    now.root = list;
  }

  for (;;) {
    for (int count = 1; Terms::uncons(env, now.root, head, now.root); ++count) {
      read_element<Terms>(env, head);
      if (count % kBetweenLooks == 0 && now.slice.is_over()) return false;
    }
    if (enif_is_empty_list(env, now.root) == 0) refuse_device("a list is improper");
    if (std::exchange(pass_, Pass::None) == Pass::Fill) return true;

    const size_t size = column.length * type.record.bytes();
    bytes += size;
    if (bytes > handle_.memory_limit) refuse_device("it needs more than the :memory_limit");
    column.host = next_record_ = host->lists.emplace_back(size).data();
    column.stride = type.record.bytes();
    pass_ = Pass::Fill;
    now.root = list;
  }
}

template <typename Terms>
void DeviceInputs::read_element(ErlNifEnv* env, Term element) {
  RecordType& record = signature.inputs.back().record;
  Column& column = columns_.back();
  const int* structure = record.structure.data();
  size_t leaf = 0;
  each_leaf<Terms>(env, element, structure, [&](Scalar scalar) {
    KindSet& kinds = record.leaves[leaf];
    if (pass_ == Pass::Survey) {
      kinds = kinds | KindSet{scalar.kind};
      if (scalar.kind == Kind::Integer) note_integer(scalar.word);
    } else {
      std::memcpy(next_record_ + RecordType::word_at(leaf), &scalar.word, sizeof(scalar.word));
      if (kinds != KindSet{scalar.kind})
        next_record_[record.kind_at(leaf)] = static_cast<uint8_t>(scalar.kind);
    }
    ++leaf;
  });
  column.length += pass_ == Pass::Survey ? 1 : 0;
  next_record_ += column.stride;
}

template <typename Terms, typename Visit>
void DeviceInputs::each_leaf(ErlNifEnv* env, Term term, const int*& structure, Visit&& visit) {
  const int expected = *structure++;
  if (expected == RecordType::kLeaf) {
    int64_t word = 0;
    if (Terms::get_integer(env, term, word)) return visit(Scalar{Kind::Integer, word});
    if (Terms::get_float_bits(env, term, word)) return visit(Scalar{Kind::Float, word});
    const auto scalar = read_scalar(env, term, atoms);
    return scalar ? visit(*scalar) : refuse_data();
  }
  const std::span<const Term> fields = elements_of(env, term);
  if (fields.data() == nullptr || std::ssize(fields) != expected) refuse_data();
  for (const Term field : fields) each_leaf<Terms>(env, field, structure, visit);
}

void DeviceInputs::note_integer(int64_t value) {
  if (!is_narrow(value)) signature.width = Width::Word;
}

void DeviceInputs::read_other(ErlNifEnv* env, Term input) {
  InputType& type = signature.inputs.back();
  if (const auto range = read_range_struct(env, input)) {
    type.tag = Tag::Range;
    columns_.back().length = static_cast<int64_t>(std::min<Wide>(range->size(), INT64_MAX));
    for (const int64_t word : {range->first, range->last, range->step})
      note_integer(captures_.emplace_back(word));
  } else if (const auto array = read_array(env, input)) {
    type = {Tag::Array, {}, array->first};
    read_bytes(env, array->second, ir::Format::of_element(type.element).size / 8);
  } else if (enif_is_binary(env, input) != 0) {
    type.tag = Tag::Binary;
    read_bytes(env, input, 1);
  } else {
    add_structure(env, input, type.record);
    const int* structure = type.record.structure.data();
    each_leaf<PortableTerms>(env, input, structure, [&, leaf = size_t{0}](Scalar scalar) mutable {
      type.record.leaves[leaf++] = {scalar.kind};
      captures_.push_back(scalar.word);
      if (scalar.kind == Kind::Integer) note_integer(scalar.word);
    });
  }
}

void DeviceInputs::read_bytes(ErlNifEnv* env, Term data, int64_t stride) {
  Column& column = columns_.back();
  size_t size = 0;
  if (const auto there = read_on_device(env, data)) {
    if (device != nullptr && device != there->device)
      refuse_device("its arrays are on two devices");
    device = there->device;
    column.resident = there->resident;
    size = there->resident.bytes;
  } else {
    const auto extent = handle_.terms.sub_binaries.extent_of(data);
    ErlNifEnv* const home = host->binaries.get();
    ErlNifBinary binary;
    if (enif_is_binary(env, data) == 0 || (extent && !extent->aligned) ||
        enif_inspect_binary(home, enif_make_copy(home, data), &binary) == 0)
      refuse_device("a binary starts or ends at an odd bit");
    column.host = binary.data;
    size = binary.size;
  }
  if ((size | column.resident.offset) % stride != 0) refuse_data();
  column.length = static_cast<int64_t>(size) / stride;
}

Column DeviceInputs::column_of(const DevicePlan::Source& source) const {
  Column column = columns_.at(source.input);
  column.axis = source.axis;
  column.stride = stride_of(source, signature);
  if (source.bytes > 0) column.length /= source.bytes;
  return column;
}

void DeviceInputs::compare_lengths() {
  if (plan_.target && columns_.at(*plan_.target).length > 0)
    refuse_device("it collects into a binary or an array that is not empty");
  for (size_t source = 0; source < plan_.sources.size(); ++source) {
    const Column column = column_of(plan_.sources[source]);
    if (column.length == 0)
      refuse_device("a source is empty, or is no list, range, array or binary");
    const auto driver = column.axis == 0 ? std::optional<size_t>(0) : plan_.second_driver;
    if (!driver || column.length < column_of(plan_.sources[*driver]).length)
      signature.short_sources |= 1U << source;
  }
}

Workload DeviceInputs::workload() const {
  Workload workload{.captures = captures_};
  for (const DevicePlan::Source& source : plan_.sources)
    workload.columns.push_back(column_of(source));
  if (plan_.has_second_axis)
    workload.across = plan_.second_driver ? workload.columns[*plan_.second_driver].length : 0;
  workload.stays_on_device = plan_.target && columns_.at(*plan_.target).resident.buffer;
  return workload;
}

}  // namespace pelemay::gpu
