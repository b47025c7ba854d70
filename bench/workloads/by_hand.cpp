// These are the workloads as a C++ programmer would tune them for one input. They read terms from
// their tags, and have no checks and no yielding.
#include <erl_nif.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace {

using Term = ERL_NIF_TERM;

template <typename Number>
Number load(const unsigned char* bytes, size_t index) {
  Number number;
  std::memcpy(&number, bytes + index * sizeof(Number), sizeof(Number));
  return number;
}

ErlNifBinary binary_of(ErlNifEnv* env, Term term) {
  ErlNifBinary binary{};
  enif_inspect_binary(env, term, &binary);
  return binary;
}

template <typename Element>
Term tabulate(ErlNifEnv* env, size_t count, Element element) {
  using Number = decltype(element(0));
  ErlNifBinary out;
  if (enif_alloc_binary(count * sizeof(Number), &out) == 0) return enif_make_badarg(env);
  auto* const __restrict numbers = reinterpret_cast<Number*>(out.data);
  for (size_t i = 0; i < count; ++i) numbers[i] = element(i);
  return enif_make_binary(env, &out);
}

const Term* words(Term term) { return std::bit_cast<const Term*>(term & ~Term{3}); }
int64_t small_of(Term term) { return static_cast<int64_t>(term) >> 4; }
Term make_small(int64_t value) { return static_cast<Term>(value) << 4 | 15; }
double float_of(Term term) { return std::bit_cast<double>(words(term)[1]); }

template <typename Visit>
void each(Term list, Visit visit) {
  for (; (list & 3) == 1; list = words(list)[1]) visit(words(list)[0]);
}

template <typename Element>
Term map(ErlNifEnv* env, Term list, Element element) {
  thread_local std::vector<Term> kept;
  std::vector<Term> results = std::move(kept);
  results.clear();
  each(list, [&](Term term) { results.push_back(element(term)); });
  kept = std::move(results);
  return enif_make_list_from_array(env, kept.data(), kept.size());
}

// This finds the word that holds a key's value in one struct, and so in all of its kind.
size_t place_of(ErlNifEnv* env, Term sample, const char* key) {
  const Term* const keys = words(words(sample)[2]) + 1;
  return 3 + std::find(keys, keys + words(sample)[1], enif_make_atom(env, key)) - keys;
}

Term add_tax(ErlNifEnv* env, int, const Term* argv) {
  return map(env, argv[0], [](Term x) { return make_small((small_of(x) * 119 + 50) / 100); });
}

Term to_kelvin(ErlNifEnv* env, int, const Term* argv) {
  return map(env, argv[0],
             [env](Term x) { return enif_make_double(env, (float_of(x) - 32) * 5 / 9 + 273.15); });
}

Term advance_seeds(ErlNifEnv* env, int, const Term* argv) {
  return map(env, argv[0], [](Term x) {
    uint64_t seed = small_of(x);
    for (int step = 0; step < 4; ++step) seed = seed * 16'807 % 2'147'483'647;
    return make_small(static_cast<int64_t>(seed));
  });
}

Term postage(ErlNifEnv* env, int, const Term* argv) {
  const int64_t surcharge = small_of(argv[1]);
  int64_t sum = 0;
  each(argv[0], [&](Term x) {
    const int64_t weight = small_of(x);
    const int64_t light = 399 + std::max<int64_t>(weight - 500, 0) / 10;
    const int64_t heavy = 549 + (weight - 2000) / 25 + surcharge;
    sum += light + (heavy - light) * static_cast<int64_t>(weight > 2000);
  });
  return enif_make_int64(env, sum);
}

Term energy(ErlNifEnv* env, int, const Term* argv) {
  const double mean = float_of(argv[1]);
  double sum = 0;
  each(argv[0], [&](Term x) { sum += (float_of(x) - mean) * (float_of(x) - mean); });
  return enif_make_double(env, sum);
}

Term decibels(ErlNifEnv* env, int, const Term* argv) {
  return map(env, argv[0],
             [env](Term x) { return enif_make_double(env, 20 * std::log10(float_of(x) / 0.775)); });
}

Term basel(ErlNifEnv* env, int, const Term* argv) {
  double sum = 0;
  for (int64_t i = small_of(argv[0]), last = small_of(argv[1]); i <= last; ++i)
    sum += 1 / static_cast<double>(i * i);
  return enif_make_double(env, sum);
}

Term revenue(ErlNifEnv* env, int, const Term* argv) {
  const Term first = words(argv[0])[0];
  static const Term kPaid = enif_make_atom(env, "paid");
  static const size_t kStatus = place_of(env, first, "status");
  static const size_t kPrice = place_of(env, first, "price");
  static const size_t kQuantity = place_of(env, first, "quantity");
  int64_t sum = 0;
  each(argv[0], [&](Term order) {
    const Term* const fields = words(order);
    sum += small_of(fields[kPrice]) * small_of(fields[kQuantity]) *
           static_cast<int64_t>(fields[kStatus] == kPaid);
  });
  return enif_make_int64(env, sum);
}

Term discount(ErlNifEnv* env, int, const Term* argv) {
  static const Term kKey = enif_make_atom(env, "price");
  static const size_t kPrice = place_of(env, words(argv[0])[0], "price");
  const int64_t share = 100 - small_of(argv[1]);
  return map(env, argv[0], [&](Term order) {
    const Term price = make_small(small_of(words(order)[kPrice]) * share / 100);
    enif_make_map_update(env, order, kKey, price, &order);
    return order;
  });
}

Term digit_sums(ErlNifEnv* env, int, const Term* argv) {
  int64_t sum = 0;
  for (int64_t i = small_of(argv[0]), last = small_of(argv[1]); i <= last; ++i) {
    for (uint64_t n = i; n != 0; n /= 10) sum += static_cast<int64_t>(n % 10);
  }
  return enif_make_int64(env, sum);
}

Term balances(ErlNifEnv* env, int, const Term* argv) {
  int64_t balance = small_of(argv[1]);
  return map(env, argv[0], [&](Term x) { return make_small(balance += small_of(x)); });
}

Term fnv(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  auto hash = static_cast<uint32_t>(small_of(argv[1]));
  for (size_t i = 0; i < in.size; ++i) hash = (hash ^ in.data[i]) * 16'777'619;
  return make_small(hash);
}

Term brighten(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  const auto amount = static_cast<int>(small_of(argv[1]));
  return tabulate(env, in.size, [=](size_t i) {
    return static_cast<uint8_t>(std::min(in.data[i] + amount, 255));
  });
}

Term fade(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  const double factor = float_of(argv[1]);
  return tabulate(env, in.size / 2, [=](size_t i) {
    return static_cast<int16_t>(static_cast<int>(load<int16_t>(in.data, i) * factor));
  });
}

Term to_grey(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 4, [=](size_t i) {
    const unsigned char* const pixel = in.data + 4 * i;
    return static_cast<uint8_t>((77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8);
  });
}

Term to_volts(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 2, [=](size_t i) {
    return static_cast<float>(__builtin_bswap16(load<uint16_t>(in.data, i)) * 0.0008 - 1.65);
  });
}

Term to_fahrenheit(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 8,
                  [=](size_t i) { return load<double>(in.data, i) * 9 / 5 + 32; });
}

Term blend(ErlNifEnv* env, int, const Term* argv) {
  const ErlNifBinary a = binary_of(env, argv[0]);
  const ErlNifBinary b = binary_of(env, argv[1]);
  const double share = float_of(argv[2]);
  return tabulate(env, std::min(a.size, b.size) / 4, [=](size_t i) {
    return static_cast<float>(load<float>(a.data, i) * share +
                              load<float>(b.data, i) * (1 - share));
  });
}

ErlNifFunc functions[] = {
    {"add_tax", 1, add_tax, 0},
    {"to_kelvin", 1, to_kelvin, 0},
    {"advance_seeds", 1, advance_seeds, 0},
    {"postage", 2, postage, 0},
    {"energy", 2, energy, 0},
    {"decibels", 1, decibels, 0},
    {"basel", 2, basel, 0},
    {"revenue", 1, revenue, 0},
    {"discount", 2, discount, 0},
    {"digit_sums", 2, digit_sums, 0},
    {"balances", 2, balances, 0},
    {"fnv", 2, fnv, 0},
    {"brighten", 2, brighten, 0},
    {"fade", 2, fade, 0},
    {"to_grey", 1, to_grey, 0},
    {"to_volts", 1, to_volts, 0},
    {"fahrenheit_bytes", 1, to_fahrenheit, 0},
    {"blend_bytes", 3, blend, 0},
};

}  // namespace

ERL_NIF_INIT(Elixir.Workloads.ByHand, functions, nullptr, nullptr, nullptr, nullptr)
