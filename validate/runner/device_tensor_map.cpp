#include "validate/runner/device_tensor_map.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "traces/support/text.h"
#include "traces/support/toml_file.h"

namespace smsim::validate {
namespace {

using View = toml::node_view<const toml::node>;

// CUtensorMapDataType, which has no signed or float types of one or two bytes but f16 and bf16.
int data_type(const ElementType& type, const toml::table& table) {
  constexpr int kTf32 = 11;
  constexpr int kFirstPacked = 13;
  if (const toml::node* packed = table.get("packed"))
    return kFirstPacked +
           static_cast<int>(toml_file::as_choice(*packed, "packed", {"b4x16", "b4x16_p64", "b6x16_p32"}));
  if (table["tf32"].value_or(false)) return kTf32;
  constexpr std::array<std::string_view, 10> kNames{"u8",  "u16", "u32", "i32", "u64",
                                                    "i64", "f16", "f32", "f64", "bf16"};
  const auto* found = std::ranges::find(kNames, type.name);
  return static_cast<int>(found != kNames.end() ? found - kNames.begin() : type.bytes - 1);
}

// The driver's enumerations count the sizes that they allow.
int code_of(View bytes, std::initializer_list<int> sizes) {
  return static_cast<int>(std::ranges::find(sizes, bytes.value_or(0)) - sizes.begin());
}

// CUtensorMapSwizzle.
int swizzle_of(const toml::table& table) {
  constexpr int kAtomsOf32 = 4;
  constexpr int kAtomsOf64 = 6;
  const int atom = table["swizzle_atom"].value_or(16);
  return atom == 32 ? kAtomsOf32 : atom == 64 ? kAtomsOf64 : code_of(table["swizzle"], {0, 32, 64, 128});
}

template <class Number>
std::array<Number, 5> numbers(View list, Number otherwise = 0) {
  std::array<Number, 5> values{};
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = list[i].value_or(otherwise);
  return values;
}

}  // namespace

std::string make_tensor_map(const Driver& driver, const toml::table& table, const Buffer& buffer) {
  alignas(128) std::array<char, 128> map{};
  const auto dims = numbers<std::uint64_t>(table["dims"]);
  const auto strides = numbers<std::uint64_t>(table["strides"]);
  const auto element_strides = numbers<std::uint32_t>(table["element_strides"], 1);
  const int interleave = code_of(table["interleave"], {0, 16, 32});
  const auto encode = [&](const char* function, auto... box) {
    driver.call(function, map.data(), data_type(*buffer.type, table),
                static_cast<std::uint32_t>(table["dims"].as_array()->size()),
                buffer.address + table["offset"].value_or(std::uint64_t{0}), dims.data(), strides.data(), box...,
                swizzle_of(table), code_of(table["l2_promotion"], {0, 64, 128, 256}),
                int{lowercase(table["fill"].value_or("zero")) == "nan"});
  };
  const View im2col = table["im2col"];
  const auto lower = numbers<int>(im2col["lower"]);
  const auto upper = numbers<int>(im2col["upper"]);
  const auto channels = im2col["channels"].value_or(0U);
  const auto pixels = im2col["pixels"].value_or(0U);
  if (!im2col) {
    encode("cuTensorMapEncodeTiled", numbers<std::uint32_t>(table["box"]).data(), element_strides.data(), interleave);
  } else if (im2col["wide"].value_or(false)) {
    constexpr int kModeW = 0;
    encode("cuTensorMapEncodeIm2colWide", lower[0], upper[0], channels, pixels, element_strides.data(), interleave,
           kModeW);
  } else {
    encode("cuTensorMapEncodeIm2col", lower.data(), upper.data(), channels, pixels, element_strides.data(), interleave);
  }
  return {map.data(), map.size()};
}

}  // namespace smsim::validate
