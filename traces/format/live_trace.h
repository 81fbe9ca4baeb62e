#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <unordered_map>
#include <variant>

#include "traces/format/trace.h"
#include "traces/support/files.h"

namespace smsim {

// Gives a kernel's frames in an order of its own, then nothing.
using FrameSource = std::function<std::optional<Frame>()>;

// A trace that is read while it is being made. Frames that arrive before they are asked for wait in memory, and past
// `budget` bytes in a temporary file.
class LiveTrace final : public Trace {
 public:
  LiveTrace(const Kernel& kernel, std::uint64_t resident_blocks, FrameSource source,
            std::size_t budget = std::size_t{192} << 20);

  const Kernel& kernel() const override { return kernel_; }
  std::uint64_t resident_blocks() const override { return resident_blocks_; }
  Frame next_frame(std::uint64_t block) override;

  std::uint64_t spilled_frames() const { return spilled_; }

 private:
  struct Spilled {
    std::uint64_t offset;
    std::size_t size;
  };
  using Waiting = std::variant<Frame, Spilled>;

  Waiting keep(Frame frame);
  Frame restore(Waiting waiting, std::uint64_t block);

  const Kernel& kernel_;
  std::uint64_t resident_blocks_;
  FrameSource source_;
  std::size_t budget_;
  std::size_t held_ = 0;
  std::unordered_map<std::uint64_t, std::list<Waiting>> waiting_;  // by block
  std::optional<File> spill_;
  std::uint64_t spill_size_ = 0;
  std::uint64_t spilled_ = 0;
};

// About how much of the host's memory `frame` takes.
std::size_t footprint(const Frame& frame);

}  // namespace smsim
