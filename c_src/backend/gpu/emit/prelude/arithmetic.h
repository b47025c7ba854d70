// A device kernel computes with these functions. Nothing here traps or is undefined: an element that has
// failed a check goes on with whatever it holds.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

FUNCTION i64 wrapping_add(i64 a, i64 b) { return (i64)((u64)a + (u64)b); }
FUNCTION i64 wrapping_sub(i64 a, i64 b) { return (i64)((u64)a - (u64)b); }
FUNCTION i64 wrapping_mul(i64 a, i64 b) { return (i64)((u64)a * (u64)b); }
FUNCTION i64 wrapping_abs(i64 a) { return a < 0 ? wrapping_sub(0, a) : a; }
FUNCTION i64 shift_left(i64 a, i64 count) { return (i64)((u64)a << (count & 63)); }
FUNCTION i64 shift_right(i64 a, i64 count) { return a >> (count & 63); }

FUNCTION bool product_overflows(i64 a, i64 b) {
  return high_product(a, b) != wrapping_mul(a, b) >> 63;
}

// A device divides 32-bit integers several times faster.
FUNCTION bool are_small(i64 a, i64 b) { return (u64)(a | b) >> 32 == 0; }
FUNCTION i64 whole_quotient(i64 a, i64 b) { return are_small(a, b) ? (u32)a / (u32)b : a / b; }
FUNCTION i64 whole_remainder(i64 a, i64 b) { return are_small(a, b) ? (u32)a % (u32)b : a % b; }

FUNCTION bool is_finite64(double x) { return fabs(x) <= 1.7976931348623157e308; }
FUNCTION bool is_finite32(double x) { return fabs(x) < 3.4028235677973366e38; }
FUNCTION bool is_finite16(double x) { return fabs(x) < 65520.0; }

FUNCTION double real_of_bits64(i64 word) { return real_of_bits(word); }
FUNCTION double real_of_bits32(i64 word) { return (double)single_of_bits(word); }
FUNCTION i64 bits64_of_real(double x) { return bits_of_real(x); }
FUNCTION i64 bits32_of_real(double x) { return bits_of_single((float)x); }

FUNCTION double power_of_two(i64 exponent) { return real_of_bits(shift_left(exponent + 1023, 52)); }

FUNCTION double real_of_bits16(i64 word) {
  const i64 exponent = word >> 10 & 31;
  const i64 fraction = word & 1023;
  const double size = exponent == 31  ? power_of_two(1024)
                      : exponent == 0 ? (double)fraction * power_of_two(-24)
                                      : (double)(fraction + 1024) * power_of_two(exponent - 25);
  return (word & 0x8000) != 0 ? -size : size;
}

// This rounds to the nearest, and a tie to the even one. A fraction that rounds up to 2 carries by itself.
FUNCTION i64 bits16_of_real(double x) {
  const i64 own = (bits_of_real(x) >> 52 & 2047) - 1023;
  const i64 exponent = own < -14 ? -14 : own > 15 ? 15 : own;
  const i64 steps = whole_of_real(rint(fabs(x) * power_of_two(10 - exponent)));
  return (bits_of_real(x) >> 48 & 0x8000) | (wrapping_add((exponent + 14) << 10, steps) & 0x7FFF);
}

// This reverses the low `bytes` of a word.
FUNCTION i64 reversed(i64 word, int bytes) {
  u64 result = 0;
  for (int i = 0; i < bytes; ++i) result = result << 8 | ((u64)word >> 8 * i & 255);
  return (i64)result;
}

FUNCTION i64 with_sign(i64 word, int bytes) {
  return shift_right(shift_left(word, 64 - 8 * bytes), 64 - 8 * bytes);
}

// These access little-endian words at any address.
FUNCTION i64 load_bytes(GLOBAL const u8* place, int bytes) {
  u64 word = 0;
  for (int i = 0; i < bytes; ++i) word |= (u64)place[i] << 8 * i;
  return (i64)word;
}

FUNCTION void store_bytes(GLOBAL u8* place, int bytes, i64 word) {
  for (int i = 0; i < bytes; ++i) place[i] = (u8)((u64)word >> 8 * i);
}
