#include "traces/format/stream_writer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "traces/support/vector_clones.h"

namespace smsim {
namespace {

using stream::Tag;
using Offsets = StreamWriter::Offsets;

constexpr std::size_t kVarintBytes = 10;

// Each lane's number, and for each of its bits a mask, as tables that vector code can load.
constexpr Offsets kLaneNumbers = [] {
  Offsets numbers{};
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}();
constexpr std::array<Offsets, 5> kLaneNumberBits = [] {
  std::array<Offsets, 5> masks{};
  for (int bit = 0; bit < 5; ++bit) {
    for (int lane = 0; lane < kLanes; ++lane) masks[bit][lane] = -(lane >> bit & 1);
  }
  return masks;
}();

template <class Predict>
bool matches(const Offsets& offsets, LaneMask lanes, Predict predict) {
  std::int32_t differences = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    differences |= (offsets[lane] ^ predict(lane)) & -static_cast<std::int32_t>((lanes & kLaneBits[lane]) != 0);
  }
  return differences == 0;
}

struct Shape {
  Pattern pattern = Pattern::kLinear;
  std::array<std::int32_t, 5> strides{};
};

SMSIM_VECTOR_CLONES void find_shape(const Offsets& offsets, LaneMask lanes, Shape& shape) {
  const int first = std::countr_zero(lanes);
  const LaneMask others = lanes & (lanes - 1);
  if (others == 0) return;
  const int second = std::countr_zero(others);
  const std::int32_t stride = second == first + 1 ? offsets[second] : offsets[second] / (second - first);
  shape.strides[0] = stride;
  if (matches(offsets, lanes, [&](int lane) { return stride * (kLaneNumbers[lane] - first); })) return;
  shape = {Pattern::kBitwise, {offsets[1], offsets[2], offsets[4], offsets[8], offsets[16]}};
  const auto sum_of_strides = [strides = shape.strides](int lane) {
    std::int32_t sum = 0;
    for (int bit = 0; bit < 5; ++bit) sum += strides[bit] & kLaneNumberBits[bit][lane];
    return sum;
  };
  if (first == 0 && matches(offsets, lanes, sum_of_strides)) return;
  const bool narrow = matches(offsets, kAllLanes, [&](int lane) { return static_cast<std::int16_t>(offsets[lane]); });
  shape.pattern = narrow ? Pattern::kOffsets16 : Pattern::kOffsets32;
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

template <class Packed>
void StreamWriter::put_access(Space space, int bytes, LaneMask lanes, std::uint64_t base, Pattern pattern,
                              const Packed& packed) {
  const bool own_lanes = lanes != state_.enabled;
  open(own_lanes ? Tag::kAccessLanes : Tag::kAccess, sizeof lanes + 1 + kVarintBytes + sizeof packed);
  if (own_lanes) put(lanes);
  put(static_cast<std::uint8_t>(static_cast<int>(space) | std::countr_zero(static_cast<unsigned>(bytes)) << 2 |
                                static_cast<int>(pattern) << 5));
  put_varint(stream::zigzag(base - std::exchange(state_.last_base[static_cast<int>(space)], base)));
  put(packed);
}

[[gnu::flatten]] std::int32_t StreamWriter::access(Space space, int bytes, LaneMask lanes, std::uint64_t base,
                                                   const Offsets& offsets) {
  Shape shape;
  find_shape(offsets, lanes, shape);
  const auto emit = [&](const auto& packed) { put_access(space, bytes, lanes, base, shape.pattern, packed); };
  if (shape.pattern == Pattern::kLinear) {
    emit(shape.strides[0]);
    return shape.strides[0];
  }
  if (shape.pattern == Pattern::kBitwise) {
    emit(shape.strides);
  } else if (shape.pattern == Pattern::kOffsets32) {
    emit(offsets);
  } else {
    PerLane<std::int16_t> narrow;
    std::ranges::copy(offsets, narrow.begin());
    emit(narrow);
  }
  return kNoStride;
}

void StreamWriter::access(Space space, int bytes, LaneMask lanes, const PerLane<std::uint64_t>& addresses) {
  if (lanes == 0) return;
  const std::uint64_t base = addresses[std::countr_zero(lanes)];
  PerLane<std::int64_t> offsets{};
  Offsets narrow{};
  std::uint64_t reach = 0;
  for_each_bit(lanes, [&](int lane) {
    offsets[lane] = static_cast<std::int64_t>(addresses[lane] - base);
    narrow[lane] = static_cast<std::int32_t>(offsets[lane]);
    reach |= offsets[lane] ^ (offsets[lane] >> 63);
  });
  if (reach < kNearby) {
    access(space, bytes, lanes, base, narrow);
  } else if (reach >> 31 == 0) {
    put_access(space, bytes, lanes, base, Pattern::kOffsets32, narrow);
  } else {
    put_access(space, bytes, lanes, base, Pattern::kOffsets64, offsets);
  }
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
