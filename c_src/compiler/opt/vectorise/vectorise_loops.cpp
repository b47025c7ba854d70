// Loop vectorisation with versioning takes a loop that walks bitstrings or a range in step, and
// that writes a bitstring or reduces. It tries a chunk of iterations as a Vector, which LLVM turns
// into vector code. If a check fails in any of them, or no version fits, the scalar loop runs for a
// while.
//
//     Loop { test } {              Loop { test } {
//       iteration          =>        If (a version's assumptions) { Vector { iteration } }
//     }                              Loop { test, and it is not time for a chunk } { iteration }
//                                  }
#include <algorithm>
#include <memory>

#include "compiler/analysis/definitions.hpp"
#include "compiler/opt/passes.hpp"
#include "compiler/opt/vectorise/iteration.hpp"

namespace pelemay {
namespace {

using namespace vectorise;

// This counts in binary from all true, and gives false after the last.
bool next_outcomes(std::vector<bool>& outcomes) {
  while (!outcomes.empty() && !outcomes.back()) outcomes.pop_back();
  if (!outcomes.empty()) outcomes.back() = false;
  return !outcomes.empty();
}

class Vectoriser : public Rewriter {
 public:
  Vectoriser(const Function& function, bool fast_math)
      : Rewriter(function), definitions_(function), fast_math_(fast_math) {}

 private:
  void rewrite(const Instruction& loop) override {
    if (!is_candidate(loop)) return copy(loop);
    Values placeholders;
    for (const Value old : loop.parameters)
      placeholders.push_back(out_.parameter(source_.type_of(old)));
    rename(loop.parameters, placeholders);
    std::vector<Assumptions> versions = versions_of(loop, false);
    if (versions.empty()) versions = versions_of(loop, true);
    if (versions.empty()) return copy(loop);

    const auto test = [&](const Values& carried) {
      rename(loop.parameters, carried);
      return rewrite_body(loop.regions[0]);
    };
    // The scalar loop also carries the number of iterations that are left before the next chunk.
    const auto scalar_test = [&](const Values& carried) {
      const Value is_due = out_.apply(Op::Less, {carried.back(), out_.word(0)});
      return Values{out_.both(test(carried)[0], out_.negated(is_due))};
    };
    const auto scalar_body = [&](const Values& carried) {
      Values next = rewrite_body(loop.regions[1]);
      next.push_back(out_.apply(Op::Sub, {carried.back(), out_.word(1)}));
      return next;
    };
    rename(loop.results, out_.loop(renamed(loop.operands), test, [&](const Values&) {
      Values next = out_.loop(run_first_fitting(loop, versions), scalar_test, scalar_body);
      next.pop_back();
      return next;
    }));
  }

  [[nodiscard]] bool is_candidate(const Instruction& loop) const {
    if (loop.op != Op::Loop) return false;
    const auto has = [&](Op op) {
      return contains(loop.regions[0], op) || contains(loop.regions[1], op);
    };
    return !has(Op::Loop) && (has(Op::StoreBytes) || has(Op::LoadBytes) || walks_long_range(loop));
  }

  // LLVM does better on a range such as 1..4 by unrolling it.
  [[nodiscard]] bool walks_long_range(const Instruction& loop) const {
    constexpr Wide kLong = 16;
    const auto may_be_large = [&](Value value) {
      const auto parameter = std::ranges::find(loop.parameters, value);
      if (parameter != loop.parameters.end())
        value = loop.operands[parameter - loop.parameters.begin()];
      const auto constant = definitions_.constant(value);
      return !constant || *constant > kLong || *constant < -kLong;
    };
    const std::set<Value> outer = free_values(loop);
    return contains(loop.regions[0], Op::LessEqual) &&
           any_of(loop.regions[0], [&](const Instruction& each) {
             return std::ranges::any_of(each.operands, [&](Value value) {
               return (outer.contains(value) || &definitions_.of(value) == &loop) &&
                      may_be_large(value);
             });
           });
  }

  // This is null if the iterations depend on each other, or call anything, or neither write a
  // bitstring nor reduce. Otherwise it has added the code that tests the assumptions.
  std::unique_ptr<Iteration> analyse(const Instruction& loop, Assumptions& assumptions) {
    const size_t known = assumptions.no_reductions.size();
    const auto attempt = [&](const std::optional<Iteration::Strides>& strides) {
      try {
        return std::make_unique<Iteration>(source_, out_, renaming(), loop, assumptions, strides);
      } catch (const Unfit& unfit) {
        if (unfit.no_reduction) assumptions.no_reductions.insert(*unfit.no_reduction);
        return std::unique_ptr<Iteration>();
      }
    };
    out_.open();
    const auto first = attempt(std::nullopt);
    out_.close();
    if (assumptions.no_reductions.size() > known) return analyse(loop, assumptions);
    auto second = first ? attempt(first->strides()) : nullptr;
    return second && second->strides() == first->strides() ? std::move(second) : nullptr;
  }

  std::vector<Assumptions> versions_of(const Instruction& loop, bool masks_calls) {
    constexpr int kMostAttempts = 64;
    constexpr size_t kMostVersions = 6;
    std::vector<Assumptions> versions;
    std::vector<bool> outcomes;
    for (int attempt = 0; attempt < kMostAttempts && versions.size() < kMostVersions; ++attempt) {
      Assumptions version{
          .outcomes = outcomes, .reassociates = fast_math_, .masks_calls = masks_calls};
      out_.open();
      if (analyse(loop, version)) {
        versions.push_back(version);
        if (version.met_integers) versions.emplace_back(version).small_integers = false;
      }
      out_.close();
      outcomes = version.outcomes;
      if (!next_outcomes(outcomes)) break;
    }
    return versions;
  }

  // This gives what Iteration::emit_chunk does.
  Values run_first_fitting(const Instruction& loop, std::span<const Assumptions> versions) {
    constexpr int kIterationsIfNoneFits = 15;
    if (versions.empty()) {
      Values results = renamed(loop.parameters);
      results.push_back(out_.word(kIterationsIfNoneFits));
      return results;
    }
    Assumptions version = versions[0];
    const auto others = [&] { return run_first_fitting(loop, versions.subspan(1)); };
    const auto iteration = analyse(loop, version);
    if (!iteration) return others();
    return out_.branch(iteration->fits(), [&] { return iteration->emit_chunk(); }, others);
  }

  Definitions definitions_;
  bool fast_math_;
};

}  // namespace

Function vectorise_loops(const Function& function, const Specialisation& specialisation) {
  return Vectoriser(function, specialisation.options.fast_math).run();
}

}  // namespace pelemay
