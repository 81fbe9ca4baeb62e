// What the timing model reads, whether the executor is making it or a file holds it.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/format/kernel.h"

namespace smsim {

// A stretch of one warp's stream (stream_writer.h).
using Piece = std::vector<std::uint8_t>;

// The next piece of every warp of one block. A warp that has nothing new has an empty one.
struct Frame {
  std::uint64_t block = 0;  // index in the grid, x fastest
  bool last = false;
  std::vector<Piece> warps;
};

class Trace {
 public:
  virtual ~Trace() = default;

  virtual const Kernel& kernel() const = 0;
  // How many blocks ran side by side when the trace was made. Its waits may need that many.
  virtual std::uint64_t resident_blocks() const = 0;
  // Each frame is given once. Blocks may be asked for in any order, but not past their last frame.
  virtual Frame next_frame(std::uint64_t block) = 0;
};

}  // namespace smsim
