#include "traces/format/stream_reader.h"

#include <fmt/core.h>

#include <cstring>
#include <limits>
#include <utility>

#include "traces/support/error.h"

namespace smsim {
namespace {

using stream::Tag;

[[noreturn]] void malformed(const char* what) {
  throw InputError(fmt::format("the trace is damaged: {}; make it again with `smsim trace`", what));
}

}  // namespace

void BlockPieces::open(Trace& trace, std::uint64_t block) {
  trace_ = &trace;
  block_ = block;
  exhausted_ = false;
  waiting_.resize(trace.kernel().warps_per_block());
  for (auto& pieces : waiting_) pieces.clear();
}

Piece BlockPieces::next(int warp) {
  while (waiting_[warp].empty()) {
    if (exhausted_) malformed("a warp's stream stops before the warp exits");
    Frame frame = trace_->next_frame(block_);
    if (frame.warps.size() != waiting_.size()) malformed("a frame has the wrong number of warps");
    exhausted_ = frame.last;
    for (std::size_t each = 0; each < waiting_.size(); ++each) {
      if (!frame.warps[each].empty()) waiting_[each].push_back(std::move(frame.warps[each]));
    }
  }
  Piece piece = std::move(waiting_[warp].front());
  waiting_[warp].pop_front();
  return piece;
}

void StreamReader::open(BlockPieces& pieces, int warp, std::size_t program_size) {
  pieces_ = &pieces;
  warp_ = static_cast<std::uint8_t>(warp);
  program_size_ = static_cast<std::uint32_t>(program_size);
  until_record_ = 1;
  tag_ = Tag::kPause;
  last_base_ = {};
  step_.index = std::numeric_limits<std::uint32_t>::max();
  step_.active = 0;
}

inline const std::uint8_t* StreamReader::take(std::size_t bytes) {
  if (static_cast<std::size_t>(end_ - cursor_) < bytes) malformed("a record is cut short");
  return std::exchange(cursor_, cursor_ + bytes);
}

inline std::uint64_t StreamReader::take_varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint8_t byte = *take(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  malformed("a number is too long");
}

inline LaneMask StreamReader::take_mask() {
  LaneMask mask = 0;
  std::memcpy(&mask, take(sizeof mask), sizeof mask);
  return mask;
}

inline void StreamReader::read_header() {
  const std::uint8_t header = *take(1);
  tag_ = static_cast<Tag>(header & 15);
  until_record_ = header >> 4;
  if (until_record_ == stream::kLongAdvance) until_record_ += take_varint();
}

inline void StreamReader::read_access(LaneMask lanes) {
  const std::uint8_t shape = *take(1);
  const std::size_t pattern = shape >> 5;
  if (lanes == 0 || pattern >= kPatternBytes.size() || step_.access_count == Step::kMostAccesses) {
    malformed("a memory access makes no sense");
  }
  Access& access = step_.access_slots[step_.access_count++];
  access.space = static_cast<Space>(shape & 3);
  access.bytes = static_cast<std::uint8_t>(1 << (shape >> 2 & 7));
  access.pattern = static_cast<Pattern>(pattern);
  access.lanes = lanes;
  access.base = last_base_[shape & 3] += stream::unzigzag(take_varint());
  access.packed = take(kPatternBytes[pattern]);
}

void StreamReader::read_note() {
  if (step_.note_count == std::numeric_limits<std::uint8_t>::max()) malformed("an instruction has too many notes");
  if (step_.note_count == step_.note_slots.size()) step_.note_slots.emplace_back();
  Note& note = step_.note_slots[step_.note_count++];
  note.kind = static_cast<NoteKind>(*take(1));
  note.words.clear();
  for (std::uint64_t count = take_varint(); count != 0; --count) note.words.push_back(take_varint());
}

bool StreamReader::read_records() {
  do {
    switch (tag_) {
      case Tag::kPause:
        if (step_.access_count != 0) malformed("an instruction spans two pieces");
        piece_ = pieces_->next(warp_);
        cursor_ = piece_.data();
        end_ = cursor_ + piece_.size();
        break;
      case Tag::kEnd:
        return false;
      case Tag::kJump:
      case Tag::kSwitch:
        step_.index += static_cast<std::uint32_t>(stream::unzigzag(take_varint()));
        step_.jumped = true;
        if (tag_ == Tag::kSwitch) step_.enabled = step_.active = take_mask();
        break;
      case Tag::kGuardNone:
        step_.enabled = 0;
        break;
      case Tag::kGuard:
        step_.enabled = take_mask();
        break;
      case Tag::kAccess:
        read_access(step_.enabled);
        break;
      case Tag::kAccessLanes:
        read_access(take_mask());
        break;
      case Tag::kNote:
        read_note();
        break;
      default:
        malformed("a record has an unknown tag");
    }
    read_header();
  } while (until_record_ == 0);
  if (step_.index >= program_size_ || until_record_ > program_size_ - step_.index) {
    malformed("a warp runs past the end of its code");
  }
  return true;
}

}  // namespace smsim
