// The part of a block job that runs on many threads.
#include "runtime/blocks/block_job.hpp"
#include "runtime/blocks/list_reader.hpp"

namespace pelemay::nif {

using Phase = Stopwatch::Phase;

// Until the pieces' kernel is there, the call goes on alone.
void BlockJob::form_team() {
  const Variant* variant = handle_.blocks->want(call_.signature_for_pieces());
  if (variant != nullptr && !variant->settled()) {
    if (handle_.forces_threads) bailout_ = BailoutReason::Compiling;
    return attempt_.ignore_time();
  }
  if (variant == nullptr || !variant->found.kernel) return attempt_.narrow();
  threads_ = attempt_.threads();
  team_ = std::make_unique<BlockTeam>(
      threads_, BlockPiece::Shared{handle_.blocks, captures_.copy(), block_size_});
}

BlockJob::Next BlockJob::work_in_team(ErlNifEnv* env, Term& list, Slice& slice) {
  for (Team& team = team_->team;
       bailout_ == BailoutReason::None && (reading_ || !team.is_empty());) {
    if (slice.is_over()) return Next::Slice;
    if (reading_ && team.has_room()) {
      add_piece(env, list);
    } else if (team.ended() != nullptr) {
      take_piece();
    } else if (!team.help()) {
      return Next::Sleep;
    }
  }
  team_.reset();
  return Next::Nothing;
}

void BlockJob::add_piece(ErlNifEnv* env, Term& list) {
  stopwatch_.enter(Phase::Reading);
  std::unique_ptr<BlockPiece> piece = team_->blank_piece();
  if (call_.signature().source == Source::Range) {
    const bool keeps_nothing = plan_.sums && !call_.results().has(Kind::Float);
    PelemayBlock block{};
    call_.admit(take_from_range(
        block, team_->piece_size(keeps_nothing ? INT32_MAX : BlockPiece::kMostKept)));
    piece->elements = block.count;
    piece->first = block.first;
    piece->step = block.step;
  } else {
    const auto read_some =
        handle_.terms.inline_terms ? read_block<InlineTerms> : read_block<PortableTerms>;
    const ListBlock read = read_some(env, list, atoms_, team_->piece_size(BlockPiece::kMostKept),
                                     piece->words.data(), piece->kinds.data());
    if (read.odd) bailout_ = BailoutReason::OddElement;
    if (read.odd) return;
    reading_ = !read.last;
    call_.admit(read.sighting);
    piece->elements = read.count;
  }
  piece->prepare(call_.signature_for_pieces());
  team_->team.add(std::move(piece));
  stopwatch_.enter(Phase::Kernel);
}

void BlockJob::take_piece() {
  BlockPiece& piece = team_->take_ended();
  bailout_ = piece.bailout;
  if (bailout_ != BailoutReason::None) return;
  elements_ += piece.elements;
  bailout_ = call_.take_in(piece.call, {.count = piece.elements,
                                        .out_words = piece.out_words.data(),
                                        .out_kinds = piece.out_kinds.data()});

  for (int64_t done = 0; !plan_.sums && done < piece.elements; done += block_size_) {
    PelemayBlock block{.count = std::min(block_size_, piece.elements - done)};
    results_.make_room(block, budget_);
    std::copy_n(piece.out_words.begin() + done, block.count, block.out_words);
    std::copy_n(piece.out_kinds.begin() + done, block.count, block.out_kinds);
  }
}

}  // namespace pelemay::nif
