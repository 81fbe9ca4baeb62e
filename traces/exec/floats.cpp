#include "traces/exec/floats.h"

#include <limits>

namespace smsim::exec {

double SmallFloat::decode(Word bits) const {
  const Word magnitude = bits & nan();
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
  double value = std::ldexp(magnitude - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
  if (magnitude > largest()) {
    const bool infinite = has_infinity && magnitude == largest() + 1;
    value = infinite ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
  }
  return (bits & sign()) != 0 ? -value : value;
}

Word SmallFloat::encode(double value, Rounding rounding, bool finite) const {
  if (std::isnan(value)) return nan();
  const Word negative = std::signbit(value) ? sign() : 0;
  if (std::isinf(value)) return negative | (finite ? largest() : largest() + 1);
  const int least = 2 - (1 << (exponent_bits - 1));
  const int exponent = std::max(static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023, least);
  const auto scale =
      std::bit_cast<double>(static_cast<std::uint64_t>(1023 + fraction_bits - std::min(exponent, 256)) << 52);
  const double steps = std::abs(round_to_integer(value * scale, rounding));
  const double magnitude = steps + static_cast<double>(std::int64_t{exponent - least} << fraction_bits);
  if (magnitude <= largest()) return negative | static_cast<Word>(magnitude);
  const bool inward = rounding == Rounding::kZero || rounding == (negative != 0 ? Rounding::kUp : Rounding::kDown);
  return negative | (finite || inward ? largest() : largest() + 1);
}

}  // namespace smsim::exec
