// The texture path. It has queues of its own, shares L1's tags, lines and misses with the LSU, and works on quads of
// four lanes. Surfaces take it too (validate/microbench/textures).
#pragma once

#include <vector>

#include "models/lsu/mio_queue.h"
#include "traces/format/step.h"

namespace smsim {

struct TextureConfig {
  int latency = 0;
  int descriptor_latency = 0;
  int sampler_latency = 0;
  int filter_latency = 0;
  int register_interval = 0;
  int filter_bytes = 0;
  int point_bytes = 0;
  int fetch_bytes = 0;

  void declare(Parameters& parameters);
};

class TextureUnit {
 public:
  TextureUnit(const TextureConfig& config, const MioConfig& queues, int sub_cores)
      : config_(&config), queues_(sub_cores, MioQueue(queues)) {}

  Cycle free_at(int sub_core) const { return queues_[sub_core].free_at(); }
  // Works out the request's lines and its passes through each stage, and queues it.
  void accept(LsuRequest& request, const Step& step);

  // When some request has its operands.
  Cycle ready_at() const { return ready_at_; }
  // Takes the sub-cores in turn. Returns the request, and when its sources are released.
  std::pair<LsuRequest*, Cycle> grant(Cycle now);

  Cycle filter_free_at() const { return filter_free_at_; }
  // For a request whose texels are in the cache. Returns when its last result is written.
  Cycle filter(const LsuRequest& request, Cycle now);

 private:
  void note_heads();

  const TextureConfig* config_;
  Cycle described_at_ = kNever;  // a trace does not tell textures apart, so only the first descriptor is fetched
  Cycle ready_at_ = kNever;
  Cycle filter_free_at_ = 0;
  std::size_t last_granted_ = 0;
  std::vector<MioQueue> queues_;
};

}  // namespace smsim
