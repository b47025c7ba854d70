#include "backend/gpu/call/device_results.hpp"

#include "compiler/refusals.hpp"

namespace pelemay::gpu {

using Combine = DevicePlan::Combine;

bool DeviceResults::build(Activation& now, int64_t& left) const {
  switch (plan.combine) {
    case Combine::Sum: now.root = launches.combiner->total().to_term(now.env); return true;
    case Combine::Bits: now.root = bits(now.env, now.inputs); return true;
    case Combine::Extremes: now.root = extremes(now.env); return true;
    default: return build_lists(now, left);
  }
}

bool DeviceResults::build_lists(Activation& now, int64_t& left) const {
  ErlNifEnv* const env = now.env;
  constexpr int64_t kBetweenLooks = 256;
  const DeviceOutput& output = kernel.output;
  const Term empty = enif_make_list(env, 0);
  Term list = empty;
  Term rows = empty;
  if (left < launches.count) PortableTerms::uncons(env, now.root, list, rows);

  while (left > 0) {
    const uint8_t* const bytes = inputs.host->output->data() + --left * output.bytes;
    if (!output.record.may_be_dropped || bytes[output.record.kept_at()] != 0)
      list = enif_make_list_cell(env, record(env, bytes), list);
    if (plan.combine == Combine::Rows && left % launches.across == 0)
      rows = enif_make_list_cell(env, std::exchange(list, empty), rows);
    if (left > 0 && left % kBetweenLooks == 0 && now.slice.is_over()) {
      now.root = enif_make_list_cell(env, list, rows);
      return false;
    }
  }
  now.root = plan.combine == Combine::Rows ? rows : list;
  return true;
}

Term DeviceResults::bits(ErlNifEnv* env, Term input_terms) const {
  const DeviceOutput& output = kernel.output;
  const size_t size = output.record.may_be_dropped ? launches.combiner->bytes_kept()
                                                   : launches.count * output.bytes;
  const Term data = launches.result.buffer ? make_on_device(env, {kernel.device, launches.result})
                                           : inputs.host->output->give_away(env, size);
  if (!plan.target) return data;

  Term target = 0;
  for (size_t number = 0; number <= *plan.target; ++number)
    PortableTerms::uncons(env, input_terms, target, input_terms);
  Term array = data;
  enif_make_map_update(env, target, enif_make_atom(env, "data"), data, &array);
  return array;
}

Term DeviceResults::extremes(ErlNifEnv* env) const {
  std::vector<Term> found;
  for (size_t which = 0; which < kernel.output.greatest.size(); ++which) {
    const uint8_t* const best = launches.combiner->best(which);
    if (best == nullptr) refuse_device("no element was left to compare");
    found.push_back(record(env, best));
  }
  return found.size() == 1 ? found[0] : enif_make_tuple_from_array(env, found.data(), found.size());
}

Term DeviceResults::record(ErlNifEnv* env, const uint8_t* bytes) const {
  const int* structure = kernel.output.record.structure.data();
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
  const RecordType& type = kernel.output.record;
  const KindSet kinds = type.leaves[leaf];
  const Kind kind = kinds.size() > 1 ? static_cast<Kind>(bytes[type.kind_at(leaf)]) : kinds.first();
  const int64_t word = word_at(bytes + RecordType::word_at(leaf++));
  if (kind == Kind::Integer) return enif_make_int64(env, word);
  return kind == Kind::Float ? enif_make_double(env, std::bit_cast<double>(word))
                             : inputs.atoms.at(word);
}

}  // namespace pelemay::gpu
