#include "backend/gpu/call/device_results.hpp"

#include "backend/gpu/call/device_arrays.hpp"
#include "compiler/refusals.hpp"
#include "runtime/terms/big_integer.hpp"

namespace pelemay::nif {

using Combine = DevicePlan::Combine;

bool DeviceResults::build(ErlNifEnv* env, Term inputs, Term& cursor, Slice& slice) {
  switch (plan_.combine) {
    case Combine::Sum: cursor = make_total(env, launches_.combiner->total()); return true;
    case Combine::Bits: cursor = bits(env, inputs); return true;
    case Combine::Extremes: cursor = extremes(env); return true;
    default: return build_lists(env, cursor, slice);
  }
}

bool DeviceResults::build_lists(ErlNifEnv* env, Term& cursor, Slice& slice) {
  constexpr int64_t kBetweenLooks = 256;
  const DeviceOutput& output = kernel_.output;
  const Term empty = enif_make_list(env, 0);
  Term list = empty;
  Term rows = empty;
  if (left_ < launches_.count) PortableTerms::uncons(env, cursor, list, rows);

  while (left_ > 0) {
    const uint8_t* const bytes = inputs_.host->output->data() + --left_ * output.bytes;
    if (!output.record.may_be_dropped || bytes[output.record.kept_at()] != 0)
      list = enif_make_list_cell(env, record(env, bytes), list);
    if (plan_.combine == Combine::Rows && left_ % launches_.across == 0)
      rows = enif_make_list_cell(env, std::exchange(list, empty), rows);
    if (left_ > 0 && left_ % kBetweenLooks == 0 && slice.is_over()) {
      cursor = enif_make_list_cell(env, list, rows);
      return false;
    }
  }
  cursor = plan_.combine == Combine::Rows ? rows : list;
  return true;
}

Term DeviceResults::bits(ErlNifEnv* env, Term inputs) const {
  const DeviceOutput& output = kernel_.output;
  const size_t size = output.record.may_be_dropped ? launches_.combiner->bytes_kept()
                                                   : launches_.count * output.bytes;
  const Term data = launches_.result.buffer
                        ? make_on_device(env, {kernel_.device, launches_.result})
                        : inputs_.host->output->give_away(env, size);
  if (!plan_.target) return data;

  Term target = 0;
  for (size_t number = 0; number <= *plan_.target; ++number)
    PortableTerms::uncons(env, inputs, target, inputs);
  Term array = data;
  enif_make_map_update(env, target, enif_make_atom(env, "data"), data, &array);
  return array;
}

Term DeviceResults::extremes(ErlNifEnv* env) const {
  std::vector<Term> found;
  for (size_t which = 0; which < kernel_.output.greatest.size(); ++which) {
    const uint8_t* const best = launches_.combiner->best(which);
    if (best == nullptr) refuse_device("no element was left to compare");
    found.push_back(record(env, best));
  }
  return found.size() == 1 ? found[0] : enif_make_tuple_from_array(env, found.data(), found.size());
}

Term DeviceResults::record(ErlNifEnv* env, const uint8_t* bytes) const {
  const int* structure = kernel_.output.record.structure.data();
  size_t leaf = 0;
  return part(env, bytes, structure, leaf);
}

Term DeviceResults::part(ErlNifEnv* env, const uint8_t* bytes, const int*& structure,
                         size_t& leaf) const {
  if (const int size = *structure++; size != RecordType::kLeaf) {
    std::array<Term, RecordType::kMostLeaves> fields;
    for (Term& field : std::span(fields).first(size)) field = part(env, bytes, structure, leaf);
    return enif_make_tuple_from_array(env, fields.data(), size);
  }
  const RecordType& type = kernel_.output.record;
  const KindSet kinds = type.leaves[leaf];
  const Kind kind = kinds.size() > 1 ? static_cast<Kind>(bytes[type.kind_at(leaf)]) : kinds.first();
  const int64_t word = gpu::word_at(bytes + RecordType::word_at(leaf++));
  if (kind == Kind::Integer) return enif_make_int64(env, word);
  return kind == Kind::Float ? enif_make_double(env, std::bit_cast<double>(word))
                             : inputs_.atoms.at(word);
}

}  // namespace pelemay::nif
