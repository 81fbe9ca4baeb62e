#include "traces/format/stream_writer.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace smsim {
namespace {

using stream::Tag;
using Offsets = PerLane<std::int64_t>;

constexpr std::size_t kVarintBytes = 10;

// Each lane's distance from `base`; zero for the lanes that take no part.
Offsets offsets_from(std::uint64_t base, LaneMask lanes, const PerLane<std::uint64_t>& addresses) {
  Offsets offsets;
  for (int lane = 0; lane < kLanes; ++lane) offsets[lane] = static_cast<std::int64_t>(addresses[lane] - base);
  for_each_bit(~lanes, [&](int lane) { offsets[lane] = 0; });
  return offsets;
}

bool matches(Offsets predicted, LaneMask lanes, const Offsets& offsets) {
  for_each_bit(~lanes, [&](int lane) { predicted[lane] = 0; });
  return predicted == offsets;
}

std::optional<std::int32_t> linear_stride(const Offsets& offsets, LaneMask lanes) {
  const int first = std::countr_zero(lanes);
  const LaneMask others = lanes & (lanes - 1);
  if (others == 0) return 0;
  const int second = std::countr_zero(others);
  const auto stride =
      static_cast<std::int32_t>(second == first + 1 ? offsets[second] : offsets[second] / (second - first));
  Offsets predicted;
  for (int lane = 0; lane < kLanes; ++lane) predicted[lane] = std::int64_t{stride} * (lane - first);
  if (!matches(predicted, lanes, offsets)) return std::nullopt;
  return stride;
}

std::optional<std::array<std::int32_t, 5>> bitwise_strides(const Offsets& offsets, LaneMask lanes) {
  if ((lanes & 1) == 0) return std::nullopt;
  std::array<std::int32_t, 5> strides{};
  Offsets predicted;
  predicted[0] = 0;
  int filled = 1;
  for (std::int32_t& stride : strides) {
    stride = static_cast<std::int32_t>(offsets[filled]);
    for (int lane = 0; lane < filled; ++lane) predicted[filled + lane] = predicted[lane] + stride;
    filled *= 2;
  }
  if (!matches(predicted, lanes, offsets)) return std::nullopt;
  return strides;
}

template <class Narrow>
std::optional<PerLane<Narrow>> narrowed(const Offsets& offsets) {
  PerLane<Narrow> narrow;
  std::int64_t lost = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    narrow[lane] = static_cast<Narrow>(offsets[lane]);
    lost |= offsets[lane] ^ narrow[lane];
  }
  if (lost != 0) return std::nullopt;
  return narrow;
}

}  // namespace

template <class T>
void StreamWriter::put(const T& value) {
  std::memcpy(buffer_.data() + size_, &value, sizeof value);
  size_ += sizeof value;
}

void StreamWriter::put_varint(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) put(static_cast<std::uint8_t>(value | 0x80));
  put(static_cast<std::uint8_t>(value));
}

void StreamWriter::open(Tag tag, std::size_t most_bytes) {
  const std::size_t needed = size_ + 1 + kVarintBytes + most_bytes;
  if (needed > buffer_.size()) buffer_.resize(std::max(needed, 2 * buffer_.size()));
  const std::uint64_t advance = state_.completed - std::exchange(state_.recorded, state_.completed);
  put(static_cast<std::uint8_t>(std::min(advance, stream::kLongAdvance) << 4 | static_cast<unsigned>(tag)));
  if (advance >= stream::kLongAdvance) put_varint(advance - stream::kLongAdvance);
}

void StreamWriter::jump(std::uint32_t index, LaneMask active) {
  const bool same_lanes = active == state_.active;
  open(same_lanes ? Tag::kJump : Tag::kSwitch, kVarintBytes + sizeof active);
  put_varint(stream::zigzag(std::uint64_t{index} - state_.next_index));
  if (!same_lanes) put(active);
  state_.next_index = index;
  state_.active = active;
}

void StreamWriter::record_guard(LaneMask enabled) {
  open(enabled == 0 ? Tag::kGuardNone : Tag::kGuard, sizeof enabled);
  if (enabled != 0) put(enabled);
  state_.enabled = enabled;
}

void StreamWriter::access(Space space, int bytes, LaneMask lanes, const PerLane<std::uint64_t>& addresses) {
  if (lanes == 0) return;
  const bool own_lanes = lanes != state_.enabled;
  open(own_lanes ? Tag::kAccessLanes : Tag::kAccess, sizeof lanes + 1 + kVarintBytes + kPatternBytes.back());
  if (own_lanes) put(lanes);
  const std::uint64_t base = addresses[std::countr_zero(lanes)];
  const auto emit = [&](Pattern pattern, const auto& packed) {
    put(static_cast<std::uint8_t>(static_cast<int>(space) | std::countr_zero(static_cast<unsigned>(bytes)) << 2 |
                                  static_cast<int>(pattern) << 5));
    put_varint(stream::zigzag(base - std::exchange(state_.last_base[static_cast<int>(space)], base)));
    put(packed);
  };
  const Offsets offsets = offsets_from(base, lanes, addresses);
  if (const auto stride = linear_stride(offsets, lanes)) return emit(Pattern::kLinear, *stride);
  if (const auto strides = bitwise_strides(offsets, lanes)) return emit(Pattern::kBitwise, *strides);
  if (const auto narrow = narrowed<std::int16_t>(offsets)) return emit(Pattern::kOffsets16, *narrow);
  if (const auto narrow = narrowed<std::int32_t>(offsets)) return emit(Pattern::kOffsets32, *narrow);
  emit(Pattern::kOffsets64, offsets);
}

void StreamWriter::note(NoteKind kind, std::span<const std::uint64_t> words) {
  open(Tag::kNote, 1 + kVarintBytes * (words.size() + 1));
  put(kind);
  put_varint(words.size());
  for (const std::uint64_t word : words) put_varint(word);
}

Piece StreamWriter::close(Tag tag) {
  open(tag, 0);
  return {buffer_.data(), buffer_.data() + std::exchange(size_, 0)};
}

Piece StreamWriter::take_piece() {
  if (size_ == 0 && state_.completed == state_.recorded) return {};
  return close(Tag::kPause);
}

Piece StreamWriter::take_last_piece() {
  Piece piece = close(Tag::kEnd);
  state_ = {};
  return piece;
}

}  // namespace smsim
