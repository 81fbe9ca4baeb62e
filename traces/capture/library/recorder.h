// Numbers launches, and writes down those that are chosen.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "traces/capture/library/allocations.h"
#include "traces/capture/library/graphs.h"
#include "traces/capture/library/modules.h"
#include "traces/capture/library/stream_order.h"
#include "traces/capture/tally.h"

namespace smsim::capture {

// An Obstacle becomes a launch's reason for being missing. InputError, as from a full disk, is thrown on.
class Recorder {
 public:
  Recorder(const std::filesystem::path& folder, Tally& tally);

  // Gives the launch its number. True if it is chosen.
  bool admit(Call& call, CUstream stream);
  // The same for a graph's kernels. Returns the positions of those that are chosen.
  std::vector<std::size_t> admit(std::vector<Step>& steps, CUstream stream);
  // What the next launches are told of.
  void prefetched(std::uint64_t address, std::uint64_t bytes, bool to_gpu);
  void prefers(const void* function, CUfunc_cache cache);
  void attribute_set(const void* function, CUfunction_attribute attribute, int value);
  StreamOrder::Stream identify(CUstream stream) const;

  // The rest are for one thread at a time, while no other starts work on the GPU.
  // Before the launch and after it. What begin() returns goes to end().
  std::vector<Region> begin(Call& call);
  void end(Record& launch, std::vector<Region> memory);
  // Throws Obstacle.
  void wait_for_gpu() const;
  Copier& copier() { return copier_; }

  Modules modules;
  Allocations allocations;
  Graphs graphs;
  StreamOrder order;
  std::atomic<int> open_stream_captures = 0;

 private:
  bool number(Call& call, CUstream stream);
  std::optional<int> carve_out_of(const Call& call, CUfunction function);
  std::optional<Dim3> cluster_of(const Call& call, CUfunction function);
  void write(const Record& launch);

  Tally* tally_;
  Folder folder_;
  Copier copier_{folder_};
  std::mutex choosing_;  // guards the next four
  Chooser chooser_;
  Extents prefetched_;
  std::map<const void*, CUfunc_cache> preferences_;               // which the driver does not tell
  std::map<const void*, std::array<std::uint32_t, 3>> clusters_;  // set as it ran; the cubin has the rest
  bool warned_of_size_ = false;
};

}  // namespace smsim::capture
