#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "traces/format/step.h"
#include "traces/format/stream_records.h"
#include "traces/format/trace.h"

namespace smsim {

// Writes one warp's stream. For each instruction: begin, then whichever of guard, access and note apply, then finish.
class StreamWriter {
  struct State {
    std::uint64_t completed = 0;
    std::uint64_t recorded = 0;  // `completed` at the last record
    std::uint32_t next_index = 0;
    LaneMask active = 0;
    LaneMask enabled = 0;
    std::array<std::uint64_t, kSpaces> last_base{};
  };

 public:
  // A point between instructions, in the piece being written.
  struct Mark {
    State state;
    std::size_t size = 0;
  };

  void begin(std::uint32_t index, LaneMask active) {
    if (index != state_.next_index || active != state_.active) jump(index, active);
    state_.enabled = active;
  }
  void guard(LaneMask enabled) {
    if (enabled != state_.active) record_guard(enabled);
  }
  // `bytes` is a power of two up to 128. An access with no lanes is not recorded.
  void access(Space space, int bytes, LaneMask lanes, const PerLane<std::uint64_t>& addresses);

  // The same, faster, for some lanes that all lie within kNearby of the first, which is at `base`. The other lanes'
  // offsets are 0. Returns the stride from lane to lane, or kNoStride.
  using Offsets = PerLane<std::int32_t>;
  static constexpr std::uint32_t kNearby = 1 << 25;
  static constexpr std::int32_t kNoStride = INT32_MIN;
  std::int32_t access(Space space, int bytes, LaneMask lanes, std::uint64_t base, const Offsets& offsets);
  void note(NoteKind kind, std::span<const std::uint64_t> words);
  void note(NoteKind kind, std::initializer_list<std::uint64_t> words) { note(kind, {words.begin(), words.size()}); }
  void finish() {
    ++state_.completed;
    ++state_.next_index;
  }

  // Takes back the failed passes of a wait.
  Mark mark() const { return {state_, size_}; }
  void rewind(const Mark& mark) {
    state_ = mark.state;
    size_ = mark.size;
  }

  std::uint64_t instructions() const { return state_.completed; }
  std::size_t bytes() const { return size_; }
  // What was written since the last piece; empty if that is nothing. Earlier marks are void afterwards.
  Piece take_piece();
  // The same for a warp that has exited. The writer is then ready for another warp.
  Piece take_last_piece();

 private:
  void jump(std::uint32_t index, LaneMask active);
  void record_guard(LaneMask enabled);
  void open(stream::Tag tag, std::size_t most_bytes);
  Piece close(stream::Tag tag);
  void put_varint(std::uint64_t value);
  template <class T>
  void put(const T& value);
  template <class Packed>
  void put_access(Space space, int bytes, LaneMask lanes, std::uint64_t base, Pattern pattern, const Packed& packed);

  State state_;
  std::size_t size_ = 0;
  Piece buffer_;
};

}  // namespace smsim
