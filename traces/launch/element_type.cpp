#include "traces/launch/element_type.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "traces/support/vector_clones.h"

namespace smsim {
namespace {

using Format = ElementType::Format;

// The bits of `wide` in a format of so many exponent and fraction bits. One with no infinity overflows to NaN.
template <int kExponent, int kFraction, bool kInfinite = true>
std::uint32_t narrow(double wide) {
  constexpr int kDropped = 23 - kFraction;
  constexpr std::uint32_t kRebias = 128 - (1U << (kExponent - 1));
  constexpr std::uint32_t kInfinity = ((1U << kExponent) - 1) << kFraction;
  constexpr std::uint32_t kNan = kInfinity | (kInfinite ? 1U << (kFraction - 1) : (1U << kFraction) - 1);
  // Adding this float leaves a subnormal's bits, rounded, at the bottom of the sum.
  constexpr std::uint32_t kAligner = (kRebias + kDropped + 1) << 23;

  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(wide));
  const std::uint32_t size = bits & 0x7fffffff;
  const auto subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + std::bit_cast<float>(kAligner)) - kAligner;
  const std::uint32_t normal =
      (size - (kRebias << 23) + (1U << (kDropped - 1)) - 1 + (size >> kDropped & 1)) >> kDropped;
  const std::uint32_t tiny = 0U - static_cast<std::uint32_t>(size < (kRebias + 1) << 23);
  const std::uint32_t finite = std::min((subnormal & tiny) | (normal & ~tiny), kInfinite ? kInfinity : kNan);
  return bits >> 31 << (kExponent + kFraction) | (size > 0x7f800000 ? kNan : finite);
}

template <class Stored, class Wide, class Convert>
void store_as(std::span<const Wide> values, std::byte* __restrict out, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto stored = static_cast<Stored>(convert(values[i]));
    std::memcpy(out + i * sizeof stored, &stored, sizeof stored);
  }
}

constexpr auto kSame = [](auto value) { return value; };

SMSIM_VECTOR_CLONES void store_integers(std::span<const std::int64_t> values, std::size_t bytes, std::byte* out) {
  if (bytes == 1) store_as<std::uint8_t>(values, out, kSame);
  if (bytes == 2) store_as<std::uint16_t>(values, out, kSame);
  if (bytes == 4) store_as<std::uint32_t>(values, out, kSame);
  if (bytes == 8) store_as<std::uint64_t>(values, out, kSame);
}

SMSIM_VECTOR_CLONES void store_floats(std::span<const double> values, Format format, std::byte* out) {
  if (format == Format::kF64) store_as<double>(values, out, kSame);
  if (format == Format::kF32) store_as<float>(values, out, kSame);
  if (format == Format::kF16) store_as<std::uint16_t>(values, out, [](double x) { return narrow<5, 10>(x); });
  if (format == Format::kBf16) store_as<std::uint16_t>(values, out, [](double x) { return narrow<8, 7>(x); });
  if (format == Format::kE5m2) store_as<std::uint8_t>(values, out, [](double x) { return narrow<5, 2>(x); });
  if (format == Format::kE4m3) store_as<std::uint8_t>(values, out, [](double x) { return narrow<4, 3, false>(x); });
}

}  // namespace

void ElementType::store(std::span<const std::int64_t> values, std::byte* out) const {
  store_integers(values, bytes, out);
}

void ElementType::store(std::span<const double> values, std::byte* out) const { store_floats(values, format, out); }

std::vector<std::string> element_type_names() {
  std::vector<std::string> names;
  names.reserve(kElementTypes.size());
  for (const ElementType& type : kElementTypes) names.emplace_back(type.name);
  return names;
}

}  // namespace smsim
