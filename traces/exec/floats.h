// Floating-point formats as NVIDIA's hardware treats them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "traces/exec/op.h"

namespace smsim::exec {

enum class Rounding : std::uint8_t { kNearest, kDown, kUp, kZero };  // .RN .RM .RP .RZ

inline constexpr Word kSignBit = 0x8000'0000;
inline constexpr Word kInfinity = 0x7f80'0000;
inline constexpr Word kCanonicalNan = 0x7fff'ffff;

inline float as_float(Word bits) { return std::bit_cast<float>(bits); }
inline Word as_word(float value) { return std::bit_cast<Word>(value); }

// A subnormal becomes a zero of its sign.
inline float flushed(float value) {
  const Word bits = as_word(value);
  return as_float((bits & kInfinity) == 0 ? bits & kSignBit : bits);
}
inline float flushed_if(bool flush, float value) {
  const Word bits = as_word(value);
  const Word dropped = -static_cast<Word>(flush) & ~kSignBit;
  return as_float((bits & kInfinity) == 0 ? bits & ~dropped : bits);
}
inline float canonical(float value) { return std::isnan(value) ? as_float(kCanonicalNan) : value; }
// To [0, 1], with NaN and -0 going to 0.
inline float saturated(float value) { return value > 0 ? std::min(value, 1.0F) : 0.0F; }

// Doubles keep a NaN's payload: that of the first of `operands` to be one, made quiet.
template <class... Operands>
double with_nan_of(double result, double operand, Operands... operands) {
  constexpr std::uint64_t kQuiet = std::uint64_t{1} << 51;
  const double quieted = std::bit_cast<double>(std::bit_cast<std::uint64_t>(operand) | kQuiet);
  if constexpr (sizeof...(operands) == 0) {
    result = std::isnan(result) ? std::bit_cast<double>(0xfff8'0000'0000'0000) : result;
  } else {
    result = with_nan_of(result, operands...);
  }
  return std::isnan(operand) ? quieted : result;
}
inline double fused_double(double a, double b, double c) { return with_nan_of(std::fma(a, b, c), b, c, a); }

// `value` made odd if it is inexact: a second rounding, to at least two bits fewer, is then as good as a single one.
// `error` is what the exact result exceeds `value` by.
template <class Real, class Error>
Real rounded_to_odd(Real value, Error error) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const Bits bits = std::bit_cast<Bits>(value);
  const Bits overshot = (error < 0) != ((bits >> (8 * sizeof(Bits) - 1)) != 0);
  return std::bit_cast<Real>(error < 0 || error > 0 ? (bits - overshot) | 1 : bits);
}

template <class Real>
Real sum_to_odd(Real a, Real b) {
  const Real sum = a + b;
  const Real b_part = sum - a;
  return rounded_to_odd(sum, (a - (sum - b_part)) + (b - b_part));
}

inline float narrowed_to_odd(double value) {
  const auto near = static_cast<float>(value);
  return rounded_to_odd(near, value - near);
}

// The two 16-bit formats. `to` and `from` are branch-free, and `from` rounds to nearest even.
struct Half {
  static constexpr Word kOne = 0x3c00;
  static constexpr Word kExponent = 0x7c00;
  static constexpr Word kLeastNormal = 0x400;

  static float to(Word bits) {
    const Word magnitude = (bits & 0x7fff) << 13;
    const Word normal = magnitude + (magnitude >= kExponent << 13 ? 224U << 23 : 112U << 23);
    const Word subnormal = as_word(as_float(magnitude + (113U << 23)) - 0x1p-14F);
    return as_float((magnitude < 1U << 23 ? subnormal : normal) | (bits & 0x8000) << 16);
  }
  static Word from(float value) {
    const Word magnitude = as_word(value) & ~kSignBit;
    const Word normal = std::min((magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13, kExponent);
    const Word subnormal = as_word(as_float(magnitude) + 0.5F) - as_word(0.5F);
    const Word rounded = (magnitude < 113U << 23 ? subnormal : normal) | (as_word(value) >> 16 & 0x8000);
    return magnitude > kInfinity ? 0x7fff : rounded;
  }
  static float fused(float a, float b, float c) { return sum_to_odd(a * b, c); }
};

struct Bfloat {
  static constexpr Word kOne = 0x3f80;
  static constexpr Word kExponent = 0x7f80;
  static constexpr Word kLeastNormal = 0x80;

  static float to(Word bits) { return as_float(bits << 16); }
  static Word from(float value) {
    const Word bits = as_word(value);
    return (bits & ~kSignBit) > kInfinity ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  static float fused(float a, float b, float c) { return narrowed_to_odd(sum_to_odd<double>(double{a} * b, c)); }
};

// Any format narrower than a double, in any rounding mode.
struct SmallFloat {
  int exponent_bits = 0;
  int fraction_bits = 0;
  bool has_infinity = true;  // E4M3 has none, and a single NaN

  Word sign() const { return Word{1} << (exponent_bits + fraction_bits); }
  Word nan() const { return sign() - 1; }
  Word largest() const { return has_infinity ? sign() - (Word{1} << fraction_bits) - 1 : nan() - 1; }
  double decode(Word bits) const;
  // With `finite`, what is too large becomes the largest number.
  Word encode(double value, Rounding rounding, bool finite = false) const;
};

inline constexpr SmallFloat kF16{5, 10};
inline constexpr SmallFloat kBf16{8, 7};
inline constexpr SmallFloat kTf32{8, 10};
inline constexpr SmallFloat kF32{8, 23};
inline constexpr SmallFloat kE5m2{5, 2};
inline constexpr SmallFloat kE4m3{4, 3, false};

template <class Real>
Real round_to_integer(Real value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kDown:
      return std::floor(value);
    case Rounding::kUp:
      return std::ceil(value);
    case Rounding::kZero:
      return std::trunc(value);
    default:
      return std::nearbyint(value);
  }
}

}  // namespace smsim::exec
