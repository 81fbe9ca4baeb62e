// The numbers, strings and frames of a trace file. Numbers are LEB128; a string follows its length.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "traces/format/trace.h"

namespace smsim {

class ByteWriter {
 public:
  void number(std::uint64_t value);
  void text(std::string_view value);
  // All but its block.
  void frame(const Frame& value);

  std::size_t size() const { return bytes_.size(); }
  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
};

// Throws InputError, naming `file`, where the bytes are not what was asked for.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, std::string_view file) : rest_(bytes), file_(file) {}

  std::uint64_t number(std::uint64_t most = UINT64_MAX);
  std::uint32_t word(std::uint32_t most = UINT32_MAX) { return static_cast<std::uint32_t>(number(most)); }
  // Of items that follow, each a byte or more.
  std::size_t count() { return number(rest_.size()); }
  std::string_view text();
  Frame frame(std::uint64_t block);

  bool done() const { return rest_.empty(); }
  void check(bool good, const char* otherwise) const;

 private:
  std::string_view rest_;
  std::string_view file_;
};

[[noreturn]] void trace_is_damaged(std::string_view file, std::string_view what);

}  // namespace smsim
