#include "traces/launch/tensor_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

namespace smsim {
namespace {

using toml_file::fail;
using toml_file::require;

constexpr std::size_t kMostDimensions = 5;
constexpr std::array<std::int64_t, 4> kSwizzles{0, 32, 64, 128};
constexpr std::array<std::uint32_t, 4> kSwizzleRepeats{16, 256, 512, 1024};

std::vector<std::uint64_t> numbers(const toml::table& table, const char* key, std::int64_t least, std::int64_t most) {
  std::vector<std::uint64_t> values;
  for (const toml::node& node : toml_file::as_array(require(table, key), key)) {
    values.push_back(toml_file::as_integer(node, key, least, most));
  }
  return values;
}

std::uint32_t swizzle_code(const toml::table& table, std::uint64_t row_bytes) {
  const toml::node* node = table.get("swizzle");
  const std::int64_t swizzle = node != nullptr ? toml_file::as_integer(*node, "swizzle") : 0;
  const auto code = static_cast<std::uint32_t>(std::ranges::find(kSwizzles, swizzle) - kSwizzles.begin());
  if (code == kSwizzles.size()) fail(require(table, "swizzle"), "`swizzle` must be 0, 32, 64 or 128");
  if (row_bytes % 16 != 0 || (swizzle != 0 && row_bytes > static_cast<std::uint64_t>(swizzle))) {
    fail(require(table, "box"),
         fmt::format("a row of `box` is {} bytes; it must be a multiple of 16, and no more than any `swizzle`",
                     row_bytes));
  }
  return code;
}

}  // namespace

std::array<std::uint32_t, 32> encode_tensor_map(const toml::table& table, const Buffer& buffer) {
  const auto dims = numbers(table, "dims", 1, std::int64_t{1} << 32);
  const auto box = numbers(table, "box", 1, 256);
  const auto strides = table.contains("strides") ? numbers(table, "strides", 0, (std::int64_t{1} << 40) - 1)
                                                 : std::vector<std::uint64_t>{};
  if (dims.empty() || dims.size() > kMostDimensions || box.size() != dims.size() || strides.size() + 1 != dims.size()) {
    fail(require(table, "dims"),
         "a tensor map has 1 to 5 `dims`, as many entries in `box`, and one fewer in `strides`");
  }
  const std::uint32_t swizzle = swizzle_code(table, box[0] * buffer.type->bytes);

  std::array<std::uint32_t, 32> words{};
  words[0] = static_cast<std::uint32_t>(buffer.address);
  words[1] = static_cast<std::uint32_t>(buffer.address >> 32);
  words[2] = static_cast<std::uint32_t>(dims.size() - 1) << 4 | buffer.type->tensor_map_code << 7 | swizzle << 13;
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (strides[i] % 16 != 0) fail(require(table, "strides"), "`strides` are in bytes and must be multiples of 16");
    words[3 + i] = static_cast<std::uint32_t>(strides[i] >> 4);
    words[7] |= static_cast<std::uint32_t>(strides[i] >> 36 << 4 * i);
  }
  words[16] = static_cast<std::uint32_t>(buffer.type->bytes);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    words[8 + i] = static_cast<std::uint32_t>(dims[i] - 1);
    words[13 + (i + 3) / 4] |= static_cast<std::uint32_t>((box[i] - 1) << (i + 3) % 4 * 8);
    words[16] *= static_cast<std::uint32_t>(box[i]);
  }
  words[18] = kSwizzleRepeats.at(swizzle);
  return words;
}

}  // namespace smsim
