#include "traces/format/bytes.h"

#include <fmt/core.h>

#include "traces/support/error.h"
#include "traces/support/files.h"

namespace smsim {

void ByteWriter::number(std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

void ByteWriter::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
}

void ByteWriter::frame(const Frame& value) {
  number(value.last ? 1 : 0);
  number(value.warps.size());
  for (const Piece& piece : value.warps) text(bytes_of(piece));
}

std::uint64_t ByteReader::number(std::uint64_t most) {
  std::uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    check(shift < 64 && !rest_.empty(), "a number is cut short");
    const auto byte = static_cast<std::uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  check(value <= most, "a number is out of range");
  return value;
}

std::string_view ByteReader::text() {
  const std::size_t size = count();
  check(size <= rest_.size(), "a record is cut short");
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

Frame ByteReader::frame(std::uint64_t block) {
  Frame frame{block, number(1) == 1, {}};
  frame.warps.resize(number(kMostThreads / kLanes));
  for (Piece& piece : frame.warps) {
    const std::string_view bytes = text();
    const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
    piece.assign(first, first + bytes.size());
  }
  return frame;
}

void ByteReader::check(bool good, const char* otherwise) const {
  if (!good) trace_is_damaged(file_, otherwise);
}

void trace_is_damaged(std::string_view file, std::string_view what) {
  throw InputError(fmt::format("{} is damaged: {}; copy it again, or make it again with `smsim trace`", file, what));
}

}  // namespace smsim
