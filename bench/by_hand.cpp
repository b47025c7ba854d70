// The kernels of packed.exs as a C++ programmer would write them: with no checks and no yielding.
#include <erl_nif.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace {

template <typename Number>
Number load(const unsigned char* bytes, size_t index) {
  Number number;
  std::memcpy(&number, bytes + index * sizeof(Number), sizeof(Number));
  return number;
}

ErlNifBinary binary_of(ErlNifEnv* env, ERL_NIF_TERM term) {
  ErlNifBinary binary{};
  enif_inspect_binary(env, term, &binary);
  return binary;
}

double double_of(ErlNifEnv* env, ERL_NIF_TERM term) {
  double value = 0;
  enif_get_double(env, term, &value);
  return value;
}

template <typename Element>
ERL_NIF_TERM tabulate(ErlNifEnv* env, size_t count, Element element) {
  using Number = decltype(element(0));
  ErlNifBinary out;
  if (enif_alloc_binary(count * sizeof(Number), &out) == 0) return enif_make_badarg(env);
  auto* const __restrict numbers = reinterpret_cast<Number*>(out.data);
  for (size_t i = 0; i < count; ++i) numbers[i] = element(i);
  return enif_make_binary(env, &out);
}

ERL_NIF_TERM brighten(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  int amount = 0;
  enif_get_int(env, argv[1], &amount);
  return tabulate(env, in.size, [=](size_t i) {
    return static_cast<uint8_t>(std::min(in.data[i] + amount, 255));
  });
}

ERL_NIF_TERM fade(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  const double factor = double_of(env, argv[1]);
  return tabulate(env, in.size / 2, [=](size_t i) {
    return static_cast<int16_t>(static_cast<int>(load<int16_t>(in.data, i) * factor));
  });
}

ERL_NIF_TERM to_grey(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 4, [=](size_t i) {
    const unsigned char* const pixel = in.data + 4 * i;
    return static_cast<uint8_t>((77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2]) >> 8);
  });
}

ERL_NIF_TERM to_volts(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 2, [=](size_t i) {
    return static_cast<float>(__builtin_bswap16(load<uint16_t>(in.data, i)) * 0.0008 - 1.65);
  });
}

ERL_NIF_TERM to_fahrenheit(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary in = binary_of(env, argv[0]);
  return tabulate(env, in.size / 8,
                  [=](size_t i) { return load<double>(in.data, i) * 9 / 5 + 32; });
}

ERL_NIF_TERM blend(ErlNifEnv* env, int, const ERL_NIF_TERM* argv) {
  const ErlNifBinary a = binary_of(env, argv[0]);
  const ErlNifBinary b = binary_of(env, argv[1]);
  const double share = double_of(env, argv[2]);
  return tabulate(env, std::min(a.size, b.size) / 4, [=](size_t i) {
    return static_cast<float>(load<float>(a.data, i) * share +
                              load<float>(b.data, i) * (1 - share));
  });
}

ErlNifFunc functions[] = {
    {"brighten", 2, brighten, 0},
    {"fade", 2, fade, 0},
    {"to_grey", 1, to_grey, 0},
    {"to_volts", 1, to_volts, 0},
    {"fahrenheit_bytes", 1, to_fahrenheit, 0},
    {"blend_bytes", 3, blend, 0},
};

}  // namespace

ERL_NIF_INIT(Elixir.Packed.ByHand, functions, nullptr, nullptr, nullptr, nullptr)
