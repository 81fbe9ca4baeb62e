// Traces written by hand, for timing tests that need no compiler and no executor.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sim/config/load.h"
#include "sim/gpu.h"
#include "support/memory_trace.h"
#include "traces/format/async_notes.h"
#include "traces/format/stream_writer.h"
#include "validate/replay/listing.h"

namespace smsim::testing {

class Script {
 public:
  using Body = std::function<void()>;
  using Recorder = std::function<void(StreamWriter&)>;

  Script(const std::string& gpu, const std::vector<std::string>& settings = {}) : config_(load_gpu(gpu, settings)) {
    kernel.registers = 32;
  }

  // Gives warps `first` to `first + count` of a block the same code, which `body` adds. They go through it twice, so
  // that the second pass finds the code in the caches.
  void warps(std::uint64_t block, int first, int count, const Body& body, int passes = 2) {
    steps_.clear();
    repeat(passes, body);
    add("5: EXIT");
    kernel.grid.x = std::max<std::uint32_t>(kernel.grid.x, block + 1);
    kernel.block.x = std::max<std::uint32_t>(kernel.block.x, (first + count) * kLanes);
    for (int warp = first; warp < first + count; ++warp) {
      StreamWriter writer;
      phases_.clear();
      for (const std::uint32_t index : steps_) {
        writer.begin(index, kAllLanes);
        if (recorders_[index]) recorders_[index](writer);
        writer.finish();
      }
      pieces_[{block, warp}] = writer.take_last_piece();
    }
  }

  // A line as parse_listing takes it.
  void add(const std::string& line, Recorder recorder = {}) {
    steps_.push_back(listing_.size());
    listing_.push_back(line);
    recorders_.push_back(std::move(recorder));
  }
  template <class Fields>
  void note(const std::string& line, const Fields& fields) {
    add(line, [fields](StreamWriter& writer) { write(writer, fields); });
  }
  void repeat(int count, const Body& body) {
    const auto first = std::ssize(steps_);
    body();
    add("5: @P0 BRA 0x0");
    const std::vector<std::uint32_t> pass(steps_.begin() + first, steps_.end());
    for (int again = 1; again < count; ++again) steps_.insert(steps_.end(), pass.begin(), pass.end());
  }

  void clock(const std::string& waits = "") {
    add(fmt::format("2{}{}: CS2R R2, SR_CLOCKLO", waits.empty() ? "" : " b", waits));
  }
  void sync() {
    add("6: BAR.SYNC.DEFER_BLOCKING 0x0", [](StreamWriter& writer) { writer.note(NoteKind::kBarrier, {0, 0}); });
    add("5: WARPSYNC.ALL");
  }
  void cluster_sync() {
    add("6: UCGABAR_ARV");
    add("1: UCGABAR_WAIT");
  }
  // Waits for the barrier's next phase. One that is never initialised expects one arrival.
  void wait(std::uint32_t barrier) {
    add("2 w1: SYNCS.PHASECHK.TRANS64.TRYWAIT P1, [UR5], R2", [this, barrier](StreamWriter& writer) {
      write(writer, notes::MbarrierWait{barrier, ++phases_[barrier]});
    });
    add("5 b1: @!P1 BRA 0x0");
  }
  void arrive(std::uint32_t barrier, std::uint32_t bytes = 0) {
    note("1: SYNCS.ARRIVE.TRANS64 RZ, [UR5], R10", notes::MbarrierArrival{barrier, 1, bytes});
  }

  KernelResult run(bool tick_every_cycle = false) {
    const auto idle = static_cast<std::uint32_t>(listing_.size());
    listing_.emplace_back("5: EXIT");
    recorders_.emplace_back();
    kernel.program = parse_listing(listing_);
    kernel.program.architecture = config_.architecture;
    MemoryTrace trace(kernel);
    for (std::uint64_t block = 0; block < kernel.grid.x; ++block) {
      Frame frame{block, true, {}};
      for (int warp = 0; warp < kernel.warps_per_block(); ++warp) {
        StreamWriter writer;
        writer.begin(idle, kAllLanes);
        writer.finish();
        frame.warps.push_back(pieces_.try_emplace({block, warp}, writer.take_last_piece()).first->second);
      }
      trace.add(std::move(frame));
    }
    clocks_ = {};
    return Gpu(config_).run(trace, {.tick_every_cycle = tick_every_cycle, .clocks = &clocks_, .progress = {}});
  }

  // Of a warp's last clock read, and the time since the one before.
  Cycle last_clock(std::uint64_t block = 0, int warp = 0) const {
    return static_cast<Cycle>(clocks_.reads.at({block, warp}).back().cycle);
  }
  double elapsed(std::uint64_t block = 0, int warp = 0) const {
    const std::vector<ClockRead>& reads = clocks_.reads.at({block, warp});
    return static_cast<double>(reads.back().cycle - reads.at(reads.size() - 2).cycle);
  }
  const GpuConfig& config() const { return config_; }

  Kernel kernel;

 private:
  template <class Fields>
  static void write(StreamWriter& writer, const Fields& fields) {
    std::vector<std::uint64_t> words;
    notes::encode(fields, words);
    writer.note(Fields::kKind, words);
  }

  GpuConfig config_;
  std::vector<std::string> listing_;
  std::vector<Recorder> recorders_;
  std::vector<std::uint32_t> steps_;
  std::map<std::uint32_t, std::uint64_t> phases_;
  std::map<std::pair<std::uint64_t, int>, Piece> pieces_;
  ClockLog clocks_;
};

}  // namespace smsim::testing
