// The services with which a site's program cuts a source into pieces, and takes their results.
#include "compiler/ir/formats.hpp"
#include "runtime/builtins/bits.hpp"
#include "runtime/call/waiting.hpp"
#include "runtime/parallel/adoption.hpp"
#include "runtime/parallel/crew.hpp"

namespace pelemay::nif {
namespace {

using namespace std::chrono_literals;
using Sort = Division::Sort;

Term make_struct(ErlNifEnv* env, const char* module,
                 std::initializer_list<std::pair<const char*, Term>> fields) {
  std::array<Term, 4> keys = {enif_make_atom(env, "__struct__")};
  std::array<Term, 4> values = {enif_make_atom(env, module)};
  size_t count = 1;
  for (const auto& [key, value] : fields) {
    keys[count] = enif_make_atom(env, key);
    values[count++] = value;
  }
  Term map = 0;
  enif_make_map_from_arrays(env, keys.data(), values.data(), count, &map);
  return map;
}

void open_source(Machine& machine, Division& division, Cell source) {
  if (division.stride > 0) {
    division.sort = Sort::Bits;
    division.bits = bits_of(service::open_bits(machine, source));
  } else if (is_object(source, PELEMAY_TUPLE)) {
    const auto field = [&](int index) {
      if (cells_of(source)[index].tag != PELEMAY_INTEGER) machine.bail_out();
      return as_integer(cells_of(source)[index]);
    };
    division.sort = Sort::Range;
    division.range = {field(0), field(1), field(2)};
    division.has_more = division.range.size() > 0;
  } else if (const auto array = open_array(machine, source, service::open_bits)) {
    division.sort = Sort::Array;
    division.bits = bits_of({PELEMAY_OBJECT, array->word});
    division.stride = ir::Format::of_element(static_cast<int>(array->tag - PELEMAY_ARRAY)).size;
    division.array_type = machine.keep(
        service::find(machine, source, term_cell(enif_make_atom(machine.env, "type"))));
  } else {
    machine.undivided = machine.unanswered = source;
  }
}

Term next_of_range(Division& division, ErlNifEnv* env, int64_t& count) {
  RangeFields& range = division.range;
  division.has_more = range.size() > count;
  count = static_cast<int64_t>(std::min<Wide>(count, range.size()));
  const auto last = static_cast<int64_t>(range.first + Wide{range.step} * (count - 1));
  const Term part = make_struct(env, "Elixir.Range",
                                {{"first", enif_make_int64(env, range.first)},
                                 {"last", enif_make_int64(env, last)},
                                 {"step", enif_make_int64(env, range.step)}});
  if (division.has_more) range.first = last + range.step;
  return part;
}

Term next_of_bits(Machine& machine, Division& division, Parcel& parcel, int64_t& count) {
  constexpr int64_t kMostBits = int64_t{8} * 256 << 10;
  PelemayBits& bits = division.bits;
  const int64_t left = (bits.to - bits.from) / division.stride;
  count = std::min({count, left, std::max<int64_t>(kMostBits / division.stride, 1)});
  division.has_more = left > count;

  auto* const cells = std::bit_cast<Cell*>(service::allocate(machine, integer_cell(2)).word);
  new (cells) PelemayBits{bits.from, bits.from + count * division.stride, bits.store};
  bits.from += count * division.stride;
  const Term data = parcel.pack(machine, object_cell(cells, PELEMAY_BITS));
  if (division.sort == Sort::Bits) return data;
  return make_struct(parcel.env, "Elixir.Pelemay.Array",
                     {{"type", parcel.pack(machine, division.array_type)}, {"data", data}});
}

Term next_of_list(Machine& machine, Division& division, Parcel& parcel, int64_t& count) {
  Cell& list = machine.undivided;
  const Term part = parcel.pack_elements(machine, list, count);
  // It is looked at only when the piece is the oldest.
  parcel.remember(machine.unanswered, part);
  division.has_more = split(machine, list).is_cell;
  if (!division.has_more && !is_empty_list(machine, list)) machine.bail_out();
  return part;
}

void add_piece(Machine& machine, Division& division) {
  const auto start = Turn::Clock::now();
  division.being_packed = std::make_unique<ProgramPiece>(division.shared);
  ProgramPiece& piece = *division.being_packed;
  int64_t& count = piece.elements = division.team.piece_size();
  piece.part = division.sort == Sort::Range  ? next_of_range(division, piece.parcel.env, count)
               : division.sort == Sort::List ? next_of_list(machine, division, piece.parcel, count)
                                             : next_of_bits(machine, division, piece.parcel, count);
  piece.packing = Turn::Clock::now() - start;
  division.team.add(std::move(division.being_packed));
}

// The site's feedback would find this out too, but only once a call that may be very long has
// ended.
bool is_futile(const Crew& crew) {
  constexpr int64_t kPatience = 8;
  return !crew.is_forced &&
         ((crew.divisions > kPatience && crew.in_pieces < crew.divisions * 20us) ||
          (crew.passing > 200us && crew.passing > crew.in_pieces));
}

}  // namespace

void help_or_sleep(Machine& machine, Team& team) {
  if (!team.help()) machine.ask(question_of_waiting(machine.env, team));
  machine.look_at_the_clock();
}

namespace service {

Cell divide(Machine& machine, Cell source, Cell captures, Cell number, Cell stride) {
  Crew& crew = *machine.crew;
  // The code that takes a piece's result may recurse to here.
  if (crew.division || is_futile(crew)) machine.bail_out();
  machine.stopwatch.enter(Stopwatch::Phase::Reading);
  Division& division = crew.division.emplace(crew.threads);
  ++crew.divisions;
  crew.was_used = true;
  division.stride = as_integer(stride);
  open_source(machine, division, source);

  ProgramPiece::Shared& shared = *division.shared;
  shared.divided = crew.divided;
  shared.program = crew.divided->programs.at(1 + number.word).get();
  shared.captures = shared.parcel.pack(machine, captures);
  division.captures = machine.keep(captures);
  machine.handles.hold_all();
  shared.parcel.remember(division.captures, shared.captures);
  if (crew.divisions > 1) crew.passing += std::chrono::nanoseconds(shared.parcel.weight());
  machine.stopwatch.enter(Stopwatch::Phase::Kernel);
  return {};
}

Cell await_piece(Machine& machine) {
  Crew& crew = *machine.crew;
  Division& division = *crew.division;
  machine.stopwatch.enter(Stopwatch::Phase::Reading);
  while (division.has_more && division.team.has_room()) {
    machine.look_at_the_clock();
    add_piece(machine, division);
  }
  machine.stopwatch.enter(Stopwatch::Phase::Kernel);
  if (division.team.is_empty()) return integer_cell(0);
  while (division.team.ended() == nullptr) help_or_sleep(machine, division.team);
  return integer_cell(1);
}

Cell take_piece(Machine& machine) {
  Crew& crew = *machine.crew;
  Division& division = *crew.division;
  auto& piece = static_cast<ProgramPiece&>(*division.team.ended());
  crew.respecialises |= piece.respecialises;
  crew.in_pieces += piece.took;
  if (piece.bailout != BailoutReason::None) machine.bail_out(piece.bailout);
  if (division.has_more && is_futile(crew)) machine.bail_out();

  const auto start = Turn::Clock::now();
  const uint64_t pauses = machine.pauses();
  const Cell result = adopt_result(machine, piece, division.shared->parcel);
  crew.passing += piece.packing + (machine.pauses() == pauses ? Turn::Clock::now() - start : 0ns);
  machine.count_work_of(*piece.machine);
  for (int64_t i = 0; division.sort == Sort::List && i < piece.elements; ++i)
    machine.unanswered = split(machine, machine.unanswered).rest;
  division.team.take_ended();
  return result;
}

Cell end_division(Machine& machine) {
  machine.crew->division.reset();
  machine.undivided = machine.unanswered = {};
  machine.handles.hold_none();
  return {};
}

Cell finish_piece(Machine& machine, Cell value) {
  machine.result_in_memory = machine.keep(value);
  return {};
}

}  // namespace service
}  // namespace pelemay::nif
