// MUFU. The hardware interpolates in tables; these are the true functions, to within its error.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "traces/exec/ops/each_lane.h"
#include "traces/exec/ops/families.h"

namespace smsim::exec {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The sum of kCoefficient(i) x^i. Library calls would cost more than all else in a kernel that uses them.
template <int kTerms, auto kCoefficient, int kTerm = 0>
double series(double x) {
  constexpr double kFirst = kCoefficient(kTerm);
  if constexpr (kTerm + 1 < kTerms) return kFirst + x * series<kTerms, kCoefficient, kTerm + 1>(x);
  return kFirst;
}

constexpr double inverse_factorial(int n) { return n <= 1 ? 1 : inverse_factorial(n - 1) / n; }
constexpr double sine_term(int i) { return (i % 2 == 0 ? 1 : -1) * inverse_factorial(2 * i + 1); }
constexpr double atanh_term(int i) { return 1.0 / (2 * i + 1); }

double reciprocal(float x) { return 1 / x; }
double square_root(float x) { return std::sqrt(x); }
double reciprocal_root(float x) { return 1 / std::sqrt(double{x}); }

double power_of_two(float x) {
  const float bounded = x > -200 ? std::min(x, 200.0F) : -200;
  const float whole = std::nearbyint(bounded);
  const auto scale = std::bit_cast<double>(static_cast<std::uint64_t>(static_cast<std::int32_t>(whole) + 1023) << 52);
  const double power = scale * series<9, inverse_factorial>((bounded - whole) * std::numbers::ln2);
  return std::isnan(x) ? kNan : power;
}

double logarithm(float x) {
  const std::int32_t exponent = static_cast<std::int32_t>(as_word(x) - as_word(std::numbers::sqrt2_v<float> / 2)) >> 23;
  const double near_one = as_float(as_word(x) - (static_cast<Word>(exponent) << 23));
  const double ratio = (near_one - 1) / (near_one + 1);
  const double log = exponent + 2 * std::numbers::log2e * ratio * series<5, atanh_term>(ratio * ratio);
  const double wide = x;
  return wide > 0 ? (wide == kInfinite ? wide : log) : wide == 0 ? -kInfinite : kNan;
}

// Angles are in turns, from -1/4 to 1/4 here.
double sine_near_zero(double turns) {
  const double angle = 2 * std::numbers::pi * turns;
  return angle * series<7, sine_term>(angle * angle);
}
double sine(float x) {
  const double turns = x - std::nearbyint(x);
  return std::copysign(sine_near_zero(0.25 - std::abs(0.25 - std::abs(turns))), x == 0 ? x : turns);
}
double cosine(float x) { return sine_near_zero(0.25 - std::abs(x - std::nearbyint(x))); }

double hyperbolic_tangent(float x) {
  const double growth = power_of_two(2 * std::numbers::log2e_v<float> * x);
  const double wide = x;
  return std::abs(wide) < 0x1p-6 ? wide * (1 - wide * wide / 3) : 1 - 2 / (growth + 1);
}

template <auto kFunction>
float of_float(float x) {
  return canonical(flushed(static_cast<float>(kFunction(flushed(x)))));
}
float tanh_of_float(float x) { return canonical(static_cast<float>(hyperbolic_tangent(x))); }

struct Shift {
  int bits = 0;
};

template <auto kFunction, class Format>
Word of_half(Word pair, Shift shift) {
  return Format::from(static_cast<float>(kFunction(Format::to(pair >> shift.bits & 0xffff))));
}

// The first step of a double-precision division or root: from the high word of a double to the high word of another.
template <bool kRoot>
Word of_high_word(Word high) {
  const auto flush = [](Word word) { return (word & 0x7ff0'0000) == 0 ? word & kSignBit : word; };
  const auto x = std::bit_cast<double>(join(0, flush(high)));
  const double result = 1 / (kRoot ? std::sqrt(x) : x);
  return std::isnan(result) ? kCanonicalNan : flush(high_word(std::bit_cast<std::uint64_t>(result)));
}

Handler mufu(Decoder& decoder) {
  enum Function : std::uint8_t { kEx2, kTanh, kRcp64h = 8 };
  const int function =
      decoder.required_choice({"EX2", "TANH", "COS", "SIN", "LG2", "RCP", "RSQ", "SQRT", "RCP64H", "RSQ64H"});
  const auto half = function <= kTanh ? decoder.choice({"F16", "BF16"}) : std::nullopt;
  decoder.output();
  if (half) {
    decoder.details(Shift{16 * (decoder.suffix({"H0", "H1", "H0_H0", "H1_H1"}).value_or(0) % 2)});
    decoder.input(*half == 0 ? Number::kHalves : Number::kBfloats);
    if (function == kEx2)
      return *half == 0 ? each_lane<of_half<power_of_two, Half>>()
                        : each_lane<of_half<of_float<power_of_two>, Bfloat>>();
    return *half == 0 ? each_lane<of_half<hyperbolic_tangent, Half>>()
                      : each_lane<of_half<hyperbolic_tangent, Bfloat>>();
  }
  if (function >= kRcp64h && decoder.next_is(sass::OperandKind::kFloat)) {
    decoder.implied_input(high_word(std::bit_cast<std::uint64_t>(decoder.take(sass::OperandKind::kFloat).real)));
  } else {
    decoder.input(Number::kFloat);
  }
  return std::array{each_lane<of_float<power_of_two>>(),    each_lane<tanh_of_float>(),
                    each_lane<of_float<cosine>>(),          each_lane<of_float<sine>>(),
                    each_lane<of_float<logarithm>>(),       each_lane<of_float<reciprocal>>(),
                    each_lane<of_float<reciprocal_root>>(), each_lane<of_float<square_root>>(),
                    each_lane<of_high_word<false>>(),       each_lane<of_high_word<true>>()}[function];
}

constexpr std::array kOpcodes{Opcode{"MUFU", mufu}};

}  // namespace

Family special_function_opcodes() { return kOpcodes; }

}  // namespace smsim::exec
