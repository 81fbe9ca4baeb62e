#include "traces/format/live_trace.h"

#include <stdexcept>
#include <utility>

#include "traces/format/bytes.h"

namespace smsim {

std::size_t footprint(const Frame& frame) {
  constexpr std::size_t kOverhead = 48;  // of an allocation and its vector
  std::size_t bytes = 4 * kOverhead;
  for (const Piece& piece : frame.warps) bytes += kOverhead + piece.capacity();
  return bytes;
}

LiveTrace::LiveTrace(const Kernel& kernel, std::uint64_t resident_blocks, FrameSource source, std::size_t budget)
    : kernel_(kernel), resident_blocks_(resident_blocks), source_(std::move(source)), budget_(budget) {}

Frame LiveTrace::next_frame(std::uint64_t block) {
  if (const auto queue = waiting_.find(block); queue != waiting_.end()) {
    Frame frame = restore(std::move(queue->second.front()), block);
    queue->second.pop_front();
    if (queue->second.empty()) waiting_.erase(queue);
    return frame;
  }
  while (std::optional<Frame> frame = source_()) {
    const std::uint64_t owner = frame->block;
    if (owner == block) return std::move(*frame);
    waiting_[owner].push_back(keep(std::move(*frame)));
  }
  throw std::logic_error("a frame was asked for past the end of its block");
}

LiveTrace::Waiting LiveTrace::keep(Frame frame) {
  if (const std::size_t bytes = footprint(frame); held_ + bytes <= budget_) {
    held_ += bytes;
    return frame;
  }
  if (!spill_) spill_.emplace(TemporaryPath().path(), "w+x");  // its name goes at once, so a kill leaves nothing
  ByteWriter out;
  out.frame(frame);
  const Spilled place{spill_size_, out.size()};
  spill_->append(out.take());
  spill_size_ += place.size;
  ++spilled_;
  return place;
}

Frame LiveTrace::restore(Waiting waiting, std::uint64_t block) {
  if (auto* frame = std::get_if<Frame>(&waiting)) {
    held_ -= footprint(*frame);
    return std::move(*frame);
  }
  const Spilled place = std::get<Spilled>(waiting);
  std::string bytes(place.size, '\0');
  spill_->flush();
  spill_->read_at(place.offset, bytes.data(), bytes.size());
  return ByteReader(bytes, spill_->path().native()).frame(block);
}

}  // namespace smsim
