#include "jit/guesses.hpp"

#include <algorithm>

#include "compiler/specialise/memory.hpp"

namespace pelemay {
namespace {

using Captures = decltype(Signature::captures);

// `kinds_of` assumes numbers where the hint names no kind.
KindSet kinds_of(const Hint& hint) { return hint.kinds.size() > 0 ? hint.kinds : kNumbers; }

std::vector<CaptureType> types_of(const Hint& hint) {
  std::vector<CaptureType> types;
  if (hint.is_list) types.push_back(CaptureType::List);
  if (hint.is_range) types.push_back(CaptureType::Range);
  if (!types.empty()) return types;
  for (const Kind kind : kScalarKinds) {
    if (kinds_of(hint).has(kind)) types.push_back(capture_type(kind));
  }
  return types;
}

// `mixes_of_captures` returns every combination of the captures' types if there are few. Otherwise
// it returns two: each capture with its first type, and each with its last.
std::vector<Captures> mixes_of_captures(const std::vector<Hint>& hints) {
  constexpr size_t kMostMixes = 4;
  std::vector<Captures> mixes(1);
  std::vector<Captures> ends(2);
  for (size_t i = 0; i + 1 < hints.size(); ++i) {
    const std::vector<CaptureType> types = types_of(hints[i + 1]);
    ends[0].at(i) = types.front();
    ends[1].at(i) = types.back();
    if (mixes.size() > kMostMixes) continue;
    for (Captures mix : std::exchange(mixes, {})) {
      for (const CaptureType type : types) {
        mix[i] = type;
        mixes.push_back(mix);
      }
    }
  }
  return mixes.size() <= kMostMixes ? mixes : ends;
}

std::vector<Signature> sources_of(const Plan& plan, const Hint& hint) {
  std::vector<Signature> sources;
  if ((hint.is_range || !hint.is_list) && !plan.lists_only)
    sources.push_back({Source::Range, {Kind::Integer}});
  if (hint.is_range && !hint.is_list) return sources;
  const KindSet kinds = kinds_of(hint);
  for (const Kind kind : kScalarKinds) {
    if (kinds.has(kind)) sources.push_back({Source::List, {kind}});
  }
  if (kinds.size() > 1) sources.push_back({Source::List, kinds});
  return sources;
}

uint32_t bits_of(auto... paths) { return ((1U << static_cast<unsigned>(paths)) | ...); }

}  // namespace

std::vector<Signature> likely_blocks(bool range, size_t captures) {
  std::vector<Signature> likely;
  for (const Kind kind : {Kind::Integer, Kind::Float}) {
    likely.push_back({range ? Source::Range : Source::List, {range ? Kind::Integer : kind}});
    std::fill_n(likely.back().captures.begin(), captures, capture_type(kind));
  }
  return likely;
}

std::vector<Signature> all_likely_blocks(const Plan& plan, const std::vector<Hint>& hints) {
  std::vector<Signature> likely;
  for (Signature signature : sources_of(plan, hints.at(0))) {
    for (const Captures& captures : mixes_of_captures(hints)) {
      signature.captures = captures;
      likely.push_back(signature);
      if (signature.elements == KindSet{Kind::Integer} && !plan.unrolls)
        likely.emplace_back(signature).width = Width::Word;
      if (plan.sums) likely.emplace_back(signature).lists_floats = true;
    }
  }
  return likely;
}

Signature specialised_throughout(const Plan& plan, uint32_t paths) {
  using Path = Memory::Path;
  paths |=
      bits_of(Path::NoNumber, Path::OtherTerm, Path::List, Path::Enumerated, Path::EnumeratedRange,
              Path::MissingKey, Path::Aligned, Path::BitsTarget, Path::SmallInteger);
  return {.source = Source::Terms,
          .width = Width::Word,
          .profile = std::vector(plan.lines.size(), paths)};
}

// Besides the profiling kernels, these are for lists, ranges and whole binaries of small numbers.
std::vector<Signature> all_likely_programs(const Plan& plan, const std::vector<Hint>& hints) {
  const uint32_t floats = bits_of(Memory::Path::Float);
  std::vector<Signature> likely = {{.source = Source::Terms, .width = Width::Word},
                                   {.source = Source::Terms, .width = Width::Double},
                                   specialised_throughout(plan, floats)};
  if (std::ranges::count(hints, KindSet{Kind::Float}, &Hint::kinds) == 0)
    likely.push_back(specialised_throughout(plan, 0));
  return likely;
}

}  // namespace pelemay
