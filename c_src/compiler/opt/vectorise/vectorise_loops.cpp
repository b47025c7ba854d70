#include <algorithm>
#include <map>
#include <span>

#include "compiler/ir/rewriter.hpp"
#include "compiler/opt/passes.hpp"
#include "compiler/opt/vectorise/chunk.hpp"

namespace pelemay {
namespace {

using namespace ir;

// The numbers that variables start as, where those are written out.
std::map<Value, Wide> literal_starts(const Function& function) {
  std::map<Value, Wide> literals;
  walk(function.root, [&](const Instruction& each) {
    if (each.op == Op::Const) literals[each.result()] = each.immediate;
    if (each.op == Op::Variable && literals.contains(each.operands.at(0)))
      literals[each.result()] = literals.at(each.operands[0]);
  });
  return literals;
}

// LLVM does better on one such as 1..4 by writing its rounds out.
bool walks_long_range(const Region& test, const std::map<Value, Wide>& literals) {
  constexpr Wide kLong = 16;
  const auto may_be_large = [&](const Instruction& each) {
    if (each.op != Op::Get) return false;
    const auto first = literals.find(each.operands[0]);
    return first == literals.end() || first->second > kLong || first->second < -kLong;
  };
  return std::ranges::count(test.body, Op::LessEqual, &Instruction::op) > 0 &&
         std::ranges::any_of(test.body, may_be_large);
}

bool is_candidate(const Instruction& loop, const std::map<Value, Wide>& literals) {
  if (loop.op != Op::Loop) return false;
  bool has_bytes = false;
  bool nests = false;
  for (const Region& region : loop.regions) {
    walk(region, [&](const Instruction& each) {
      has_bytes |= each.op == Op::StoreBytes || each.op == Op::LoadBytes;
      nests |= each.op == Op::Loop;
    });
  }
  return !nests && (has_bytes || walks_long_range(loop.regions[0], literals));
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
      : Rewriter(function), literals_(literal_starts(function)), fast_math_(fast_math) {}

 private:
  void rewrite(const Instruction& instruction) override {
    if (!is_candidate(instruction, literals_)) return copy(instruction);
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
    constexpr int kIterationsAfterNoneFits = 15;
    if (versions.empty()) return out_.constant(Type::I64, kIterationsAfterNoneFits);
    Guesses guesses = versions[0];
    const auto others = [&] { return Values{run_first_fitting(loop, versions.subspan(1))}; };
    const std::optional<Chunk> chunk = plan(loop, guesses);
    return (chunk ? out_.branch(
                        chunk->fits, [&] { return Values{chunk->run()}; }, others)
                  : others())[0];
  }

  std::map<Value, Wide> literals_;
  bool fast_math_;
};

}  // namespace

Function vectorise_loops(const Function& function, const Specialisation& specialisation) {
  return Vectoriser(function, specialisation.options.fast_math).run();
}

}  // namespace pelemay
