// The service that runs a long Vector. Unlike other pieces, these work in the caller's own memory:
// they read its binaries, and each writes its part of the result.
#include "runtime/builtins/services.hpp"
#include "runtime/parallel/crew.hpp"

namespace pelemay::nif {
namespace {

// The rounds from `next` to `end`, a step at a time.
struct Stretch {
  const PelemayRounds& rounds;
  int64_t next;
  int64_t end;

  // Gives whether there is more to do, which is not so after a check has failed. A step of a light
  // loop is over too soon to repay a look at the clock.
  bool run_a_while() {
    constexpr int64_t kWhileOnTheBeam = 1'000'000;
    for (const int64_t start = next; next < end;) {
      if ((next - start) * rounds.cost > kWhileOnTheBeam) return true;
      const int64_t to = std::min(next + rounds.step, end);
      if (rounds.code(&rounds, next, to) == 0) break;
      next = to;
    }
    return false;
  }
};

struct RoundsPiece : Piece {
  RoundsPiece(Stretch own, std::shared_ptr<SharedRounds> all)
      : stretch(own), shared(std::move(all)) {}

  bool advance(const Turn& turn) noexcept override {
    while (stretch.run_a_while()) {
      if (shared->failed_at < stretch.next) return true;
      if (turn.is_over()) return false;
    }
    if (stretch.next < stretch.end) shared->failed_at = stretch.next;
    return true;
  }

  Stretch stretch;
  std::shared_ptr<SharedRounds> shared;
};

// A short loop has one piece a thread, whose data may then still be in that core's cache.
int64_t rounds_of_a_piece(int64_t count, int64_t step, int threads) {
  constexpr int64_t kWholeVectors = 256;
  constexpr int64_t kMostSteps = 16;
  const int64_t share = (count / threads / kWholeVectors + 1) * kWholeVectors;
  return std::clamp(share, step / 2, kMostSteps * step);
}

// It waits for every piece, even after one has failed, since the program then writes there itself.
int64_t run_in_team(Machine& machine, const PelemayRounds& rounds, int64_t count) {
  Crew& crew = *machine.crew;
  crew.was_used = true;
  crew.rounds = std::make_shared<SharedRounds>();
  if (!machine.sharers || machine.sharers->threads() != crew.threads)
    machine.sharers.emplace(crew.threads);
  Team& team = *machine.sharers;
  const int64_t size = rounds_of_a_piece(count, rounds.step, crew.threads);

  int64_t added = 0;
  int64_t done = 0;
  bool holds = true;
  do {
    while (holds && added < count && team.has_room()) {
      const int64_t end = std::min(added + size, count);
      team.add(std::make_unique<RoundsPiece>(Stretch{rounds, added, end}, crew.rounds));
      added = end;
    }
    while (team.ended() == nullptr) help_or_sleep(machine, team);
    const Stretch oldest = static_cast<RoundsPiece&>(*team.take_ended()).stretch;
    if (holds) done = oldest.next;
    holds &= oldest.next == oldest.end;
  } while (!team.is_empty());

  crew.rounds.reset();
  return done;
}

int64_t run_alone(Machine& machine, const PelemayRounds& rounds, int64_t count) {
  Stretch all{rounds, 0, count};
  while (all.run_a_while()) machine.look_at_the_clock();
  return all.next;
}

}  // namespace

void Crew::pin(Term binary, const uint8_t* bytes) {
  if (!pinned.insert(bytes).second) return;
  if (!pins) pins.reset(enif_alloc_env());
  ErlNifBinary copy{};
  enif_inspect_binary(pins.get(), enif_make_copy(pins.get(), binary), &copy);
  if (copy.data != bytes) kernel.reset();
}

bool Crew::leave_to_workers(Machine* machine) {
  const std::shared_ptr<SharedRounds> shared = std::move(rounds);
  if (!shared) return false;
  machine->sharers.reset();
  shared->orphan.reset(machine);
  return true;
}

Cell service::run_rounds(Machine& machine, Cell address, Cell count) {
  const auto& rounds = *std::bit_cast<const PelemayRounds*>(address.word);
  const bool shares =
      machine.crew && machine.crew->kernel && as_integer(count) > Crew::kLeastShared;
  const int64_t done = (shares ? run_in_team : run_alone)(machine, rounds, as_integer(count));
  machine.spent_in_long_rounds += done * rounds.cost;
  return integer_cell(done);
}

}  // namespace pelemay::nif
