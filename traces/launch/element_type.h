#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace smsim {

struct ElementType {
  enum class Format : std::uint8_t { kSigned, kUnsigned, kF16, kBf16, kF32, kF64, kE4m3, kE5m2 };

  std::string_view name;
  std::size_t bytes;
  Format format;
  std::uint32_t tensor_map_code;

  bool is_float() const { return format > Format::kUnsigned; }
  // Integers keep their low bytes. Floats are rounded to f32 and from there to the type, to nearest even each time.
  void store(std::span<const std::int64_t> values, std::byte* out) const;
  void store(std::span<const double> values, std::byte* out) const;
};

inline constexpr std::array<ElementType, 14> kElementTypes{{
    {"i8", 1, ElementType::Format::kSigned, 0},
    {"u8", 1, ElementType::Format::kUnsigned, 0},
    {"i16", 2, ElementType::Format::kSigned, 1},
    {"u16", 2, ElementType::Format::kUnsigned, 1},
    {"i32", 4, ElementType::Format::kSigned, 3},
    {"u32", 4, ElementType::Format::kUnsigned, 2},
    {"i64", 8, ElementType::Format::kSigned, 5},
    {"u64", 8, ElementType::Format::kUnsigned, 4},
    {"f16", 2, ElementType::Format::kF16, 6},
    {"bf16", 2, ElementType::Format::kBf16, 10},
    {"f32", 4, ElementType::Format::kF32, 7},
    {"f64", 8, ElementType::Format::kF64, 9},
    {"e4m3", 1, ElementType::Format::kE4m3, 0},
    {"e5m2", 1, ElementType::Format::kE5m2, 0},
}};

// In the order of kElementTypes.
std::vector<std::string> element_type_names();

}  // namespace smsim
