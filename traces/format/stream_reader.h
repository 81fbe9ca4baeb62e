#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "traces/format/step.h"
#include "traces/format/stream_records.h"
#include "traces/format/trace.h"

namespace smsim {

// The pieces of one resident block, taken from the trace as its warps need them.
class BlockPieces {
 public:
  void open(Trace& trace, std::uint64_t block);
  Piece next(int warp);

 private:
  Trace* trace_ = nullptr;
  std::uint64_t block_ = 0;
  bool exhausted_ = false;
  std::vector<std::deque<Piece>> waiting_;
};

// Reads one warp's stream. Throws InputError where it is malformed.
class StreamReader {
 public:
  void open(BlockPieces& pieces, int warp, std::size_t program_size);

  // Moves to the next instruction; false once the warp has exited. Voids the last step's accesses.
  bool advance() {
    ++step_.index;
    step_.enabled = step_.active;
    step_.jumped = false;
    step_.access_count = 0;
    step_.note_count = 0;
    return --until_record_ != 0 || read_records();
  }
  // The same, but only to an instruction that has no record.
  bool advance_plainly() { return until_record_ != 1 && advance(); }
  const Step& step() const { return step_; }
  const void* unread() const { return cursor_; }

 private:
  bool read_records();
  void read_header();
  void read_access(LaneMask lanes);
  void read_note();
  const std::uint8_t* take(std::size_t bytes);
  std::uint64_t take_varint();
  LaneMask take_mask();

  std::uint64_t until_record_ = 0;
  Step step_;
  stream::Tag tag_ = stream::Tag::kPause;
  std::uint8_t warp_ = 0;
  std::uint32_t program_size_ = 0;
  const std::uint8_t* cursor_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  std::array<std::uint64_t, kSpaces> last_base_{};
  BlockPieces* pieces_ = nullptr;
  Piece piece_;
};

}  // namespace smsim
