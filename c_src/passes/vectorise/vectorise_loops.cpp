#include <span>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/vectorise/chunk.hpp"

namespace pelemay {
namespace {

using namespace ir;

bool is_candidate(const Instruction& loop) {
  bool has_bytes = false;
  bool nests = false;
  for (const Region& region : loop.regions) {
    walk(region, [&](const Instruction& each) {
      has_bytes |= each.op == Op::StoreBytes || each.op == Op::LoadBytes;
      nests |= each.op == Op::Loop;
    });
  }
  return loop.op == Op::Loop && has_bytes && !nests;
}

// Counts in binary, from all true.
bool next_ways(std::vector<bool>& ways) {
  while (!ways.empty() && !ways.back()) ways.pop_back();
  if (!ways.empty()) ways.back() = false;
  return !ways.empty();
}

class Vectoriser : public Rewriter {
 public:
  Vectoriser(const Function& function, bool fast_math)
      : Rewriter(function), fast_math_(fast_math) {}

 private:
  void rewrite(const Instruction& instruction) override {
    if (!is_candidate(instruction)) return copy(instruction);
    std::vector<Guesses> versions = versions_of(instruction, false);
    if (versions.empty()) versions = versions_of(instruction, true);
    if (versions.empty()) return copy(instruction);

    const auto word = [this](Wide value) { return out_.constant(Type::I64, value); };
    const Value waiting = out_.variable(word(0));  // rounds until the next chunk is tried
    out_.open();
    const Value left = out_.get(waiting);
    out_.set(waiting, out_.branch(
                          out_.apply(Op::Equal, {left, word(0)}),
                          [&] { return Values{run_first_fitting(instruction, versions)}; },
                          [&] { return Values{out_.apply(Op::Sub, {left, word(1)})}; })[0]);
    Region test = out_.close(rewrite_body(instruction.regions[0]));
    out_.open();
    rewrite_body(instruction.regions[1]);
    out_.loop(std::move(test), out_.close());
  }

  std::optional<Chunk> plan(const Instruction& loop, Guesses& guesses) {
    guesses.floats_in_any_order = fast_math_;
    return plan_chunk(out_, source_, loop, [this](Value old) { return renamed(old); }, guesses);
  }

  std::vector<Guesses> versions_of(const Instruction& loop, bool masks_sets) {
    constexpr int kMostAttempts = 64;
    constexpr size_t kMostVersions = 6;
    std::vector<Guesses> versions;
    std::vector<bool> ways;
    for (int attempt = 0; attempt < kMostAttempts && versions.size() < kMostVersions; ++attempt) {
      Guesses guesses{.ways = ways, .masks_sets = masks_sets};
      out_.open();
      if (plan(loop, guesses)) {
        versions.push_back(guesses);
        if (guesses.met_integers)
          versions.push_back(
              {.ways = guesses.ways, .small_integers = false, .masks_sets = masks_sets});
      }
      out_.close();
      ways = guesses.ways;
      if (!next_ways(ways)) break;
    }
    return versions;
  }

  Value run_first_fitting(const Instruction& loop, std::span<const Guesses> versions) {
    constexpr int kRoundsAfterNoneFits = 15;
    if (versions.empty()) return out_.constant(Type::I64, kRoundsAfterNoneFits);
    Guesses guesses = versions[0];
    const auto others = [&] { return Values{run_first_fitting(loop, versions.subspan(1))}; };
    const std::optional<Chunk> chunk = plan(loop, guesses);
    return (chunk ? out_.branch(
                        chunk->fits, [&] { return Values{chunk->run()}; }, others)
                  : others())[0];
  }

  bool fast_math_;
};

}  // namespace

Function vectorise_loops(const Function& function, bool fast_math) {
  return Vectoriser(function, fast_math).run();
}

}  // namespace pelemay
