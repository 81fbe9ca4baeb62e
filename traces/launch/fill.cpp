#include "traces/launch/fill.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include "traces/support/error.h"
#include "traces/support/files.h"
#include "traces/support/text.h"
#include "traces/support/vector_clones.h"

namespace smsim {
namespace {

using toml_file::fail;
using toml_file::require;

constexpr std::int64_t kMostElements = std::int64_t{1} << 40;
constexpr std::int64_t kAddressSpace = std::int64_t{1} << 48;
constexpr std::size_t kChunk = 1024;  // elements made at a time: each step is a plain loop over cached data

template <class T>
using Chunk = std::array<T, kChunk>;

// Integers wrap, so they are computed unsigned.
template <class Wide>
using Arithmetic = std::conditional_t<std::is_integral_v<Wide>, std::uint64_t, double>;

SMSIM_VECTOR_CLONES void split_mix(std::uint64_t seed, std::uint64_t first, Chunk<std::uint64_t>& out) {
  constexpr std::uint64_t kGamma = 0x9E3779B97F4A7C15;
  std::uint64_t state = seed + first * kGamma;
  for (std::uint64_t& z : out) {
    std::uint64_t x = state += kGamma;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    z = x ^ x >> 31;
  }
}

SMSIM_VECTOR_CLONES void spread(const Chunk<std::uint64_t>& random, double low, double span, Chunk<double>& out) {
  for (std::size_t i = 0; i < kChunk; ++i) out[i] = low + span * (static_cast<std::int32_t>(random[i] >> 40) * 0x1p-24);
}

SMSIM_VECTOR_CLONES void reduce(Chunk<std::uint64_t>& random, std::uint64_t choices) {
  if (std::has_single_bit(choices)) {
    for (std::uint64_t& z : random) z &= choices - 1;
  } else {
    for (std::uint64_t& z : random) z %= choices;
  }
}

// Never negative, as `modulo` is positive.
std::int64_t remainder_of(std::int64_t value, std::int64_t modulo) {
  const std::int64_t rest = value % modulo;
  return rest < 0 ? rest + modulo : rest;
}

double remainder_of(double value, double modulo) {
  const double rest = std::fmod(value, modulo);
  return rest < 0 ? rest + modulo : std::abs(rest);
}

// `Wide` is std::int64_t for integer types and double for floats.
template <class Wide>
class Generator {
 public:
  Generator(const Buffer& buffer, std::span<std::byte> memory)
      : buffer_(buffer), table_(*buffer.table), memory_(memory) {}

  void constant() {
    const toml::node& value = require(table_, "value");
    if (const std::size_t bits = 8 * buffer_.type->bytes; std::is_integral_v<Wide> && bits < 64) {
      toml_file::as_integer(value, "value", -(std::int64_t{1} << (bits - 1)), (std::int64_t{1} << bits) - 1);
    }
    values_.fill(read(value, "value"));
    each_chunk([](std::uint64_t) {});
  }

  void iota() {
    const Wide low = get("low", 0);
    const Wide step = get("step", 1);
    const Wide modulo = get("modulo", 0);
    if (table_.contains("modulo") && modulo <= 0) fail(require(table_, "modulo"), "`modulo` must be above 0");
    each_chunk([&](std::uint64_t first) {
      for (std::size_t i = 0; i < kChunk; ++i) values_[i] = along(low, step, first + i);
      if (modulo == 0) return;
      for (Wide& value : values_) value = remainder_of(value, modulo);
    });
  }

  void uniform() {
    require(table_, "high");
    const Wide low = get("low", 0);
    const Wide high = get("high", 0);
    const toml::node* seed_node = table_.get("seed");
    const std::uint64_t seed = seed_node != nullptr ? toml_file::as_integer(*seed_node, "seed") : 0;
    Chunk<std::uint64_t> random;
    if constexpr (std::is_floating_point_v<Wide>) {
      if (!table_.contains("step")) {
        return each_chunk([&](std::uint64_t first) {
          split_mix(seed, first, random);
          spread(random, low, high - low, values_);
        });
      }
    }
    const Wide step = get("step", 1);
    const std::uint64_t choices = count_steps(low, high, step);
    each_chunk([&](std::uint64_t first) {
      split_mix(seed, first, random);
      reduce(random, choices);
      for (std::size_t i = 0; i < kChunk; ++i) values_[i] = along(low, step, random[i]);
    });
  }

 private:
  static Wide along(Wide low, Wide step, std::uint64_t steps) {
    using Number = Arithmetic<Wide>;
    return static_cast<Wide>(static_cast<Number>(low) + static_cast<Number>(step) * static_cast<Number>(steps));
  }

  std::uint64_t count_steps(Wide low, Wide high, Wide step) const {
    using Exact = std::conditional_t<std::is_integral_v<Wide>, long double, double>;
    const auto span = static_cast<double>(static_cast<Exact>(high) - static_cast<Exact>(low));
    const double steps = std::nearbyint(span / static_cast<double>(step));
    if (!(steps >= 1 && steps < 0x1p64)) {
      fail(require(table_, "high"),
           fmt::format("no value lies from `low` = {} up to `high` = {} in steps of {}; `high` itself is left out", low,
                       high, step));
    }
    return static_cast<std::uint64_t>(steps);
  }

  static Wide read(const toml::node& node, const char* key) {
    if constexpr (std::is_integral_v<Wide>) {
      return toml_file::as_integer(node, key);
    } else {
      return toml_file::as_number(node, key);
    }
  }

  Wide get(const char* key, Wide otherwise) const {
    const toml::node* node = table_.get(key);
    if (node == nullptr) return otherwise;
    const Wide value = read(*node, key);
    if (!std::isfinite(value)) fail(*node, fmt::format("`{}` must be finite", key));
    return value;
  }

  template <class Make>
  void each_chunk(Make make) {
    for (std::uint64_t first = 0; first < buffer_.count; first += kChunk) {
      make(first);
      const std::span<const Wide> made(values_.data(), std::min<std::uint64_t>(kChunk, buffer_.count - first));
      buffer_.type->store(made, &memory_[first * buffer_.type->bytes]);
    }
  }

  const Buffer& buffer_;
  const toml::table& table_;
  std::span<std::byte> memory_;
  Chunk<Wide> values_{};
};

template <class Wide>
void generate(std::string_view fill, Generator<Wide> generator) {
  if (fill == "constant") generator.constant();
  if (fill == "iota") generator.iota();
  if (fill == "uniform") generator.uniform();
}

void read_elements(const Buffer& buffer, std::span<std::byte> memory, const std::filesystem::path& folder) {
  const toml::node& node = require(*buffer.table, "path");
  const std::filesystem::path path = folder / toml_file::as_string(node, "path");
  toml_file::blaming(node, [&] {
    if (lowercase(path.extension().string()) == ".npy")
      throw InputError("`path` holds bare elements, and a .npy file has a header; write it with NumPy's `tofile`");
    const File file(path, "r");
    if (file.size() < buffer.bytes()) {
      throw InputError(fmt::format("{} holds {} bytes, and {} elements of {} need {}", path.string(), file.size(),
                                   buffer.count, buffer.type->name, buffer.bytes()));
    }
    if (file.size() > buffer.bytes()) {
      warn(fmt::format("{}: {} holds {} bytes, of which {} elements of {} take only the first {}",
                       toml_file::place(node), path.string(), file.size(), buffer.count, buffer.type->name,
                       buffer.bytes()));
    }
    file.read_at(0, memory.data(), buffer.bytes());
  });
}

// The buffer's kind of fill. Warns of keys that belong to another kind.
std::string fill_of(const toml::table& table) {
  const std::vector<std::string> fills{"zero", "constant", "iota", "uniform", "file"};
  constexpr std::array<std::string_view, 5> kKeys{"", "value", "low step modulo", "low high step seed", "path"};
  const toml::node* chosen = table.get("fill");
  const std::size_t fill = chosen != nullptr ? toml_file::as_choice(*chosen, "fill", fills) : 0;
  for (const char* key : {"value", "low", "high", "step", "modulo", "seed", "path"}) {
    const toml::node* node = table.get(key);
    if (node == nullptr || kKeys.at(fill).find(key) != std::string_view::npos) continue;
    if (chosen == nullptr) fail(*node, fmt::format("`{}` needs a `fill`, such as fill = \"uniform\"", key));
    warn(fmt::format("{}: `{}` has no effect with fill = \"{}\"", toml_file::place(*node), key, fills[fill]));
  }
  return fills[fill];
}

}  // namespace

Buffer::Buffer(const toml::table& source) : table(&source) {
  toml_file::refuse_unknown_keys(
      source, {"name", "type", "count", "address", "fill", "value", "low", "high", "step", "modulo", "seed", "path"});
  name = toml_file::as_string(require(source, "name"), "name");
  if (name.empty() || name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    fail(require(source, "name"), "`name` also names a file, so it cannot be empty or hold a slash");
  }
  type = &kElementTypes.at(toml_file::as_choice(require(source, "type"), "type", element_type_names()));
  count = toml_file::as_integer(require(source, "count"), "count", 1, kMostElements);
  if (const toml::node* given = source.get("address"))
    address = toml_file::as_integer(*given, "address", 1, kAddressSpace);
}

void Buffer::fill(std::span<std::byte> memory, const std::filesystem::path& folder) const {
  const std::string kind = fill_of(*table);
  if (kind == "file") {
    read_elements(*this, memory, folder);
  } else if (type->is_float()) {
    generate(kind, Generator<double>(*this, memory));
  } else {
    generate(kind, Generator<std::int64_t>(*this, memory));
  }
}

}  // namespace smsim
