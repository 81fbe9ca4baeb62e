// The L1 data cache, from the tag stage to the point where a request may use the data stage. Stores write through and
// allocate. A hit overtakes misses; misses return in order within a warp.
#pragma once

#include <cstdint>
#include <vector>

#include "models/lsu/l1_tags.h"
#include "models/lsu/lsu_request.h"
#include "models/lsu/ready_queues.h"
#include "models/lsu/request_queue.h"
#include "models/lsu/tag_stage.h"
#include "models/support/metrics.h"

namespace smsim {

struct L1CacheConfig {
  TagStageConfig tags;
  RequestQueueConfig requests;
  int size_kib = 0;
  int reserved_lines = 0;
  int unusable_lines = 0;
  int hit_queue = 0;
  int miss_wavefronts = 0;
  std::string replacement;

  void declare(Parameters& parameters) {
    parameters.section("tags", tags);
    parameters.section("requests", requests);
    parameters.add("size_kib", &size_kib, {8, 4096}, "KiB", "The array that the cache and shared memory divide.");
    parameters.add("reserved_lines", &reserved_lines, {0, 1024}, "lines", "Lines of the cache that keep no data.");
    parameters.add("unusable_lines", &unusable_lines, {0, 1024}, "lines", "Those that not even a miss may take.");
    parameters.add("hit_queue", &hit_queue, {1, 1024}, "instructions", "Hits that wait for the data stage.");
    parameters.add("miss_wavefronts", &miss_wavefronts, {1, 4096}, "wavefronts", "Of the tag stage, that wait for L2.");
    parameters.add("replacement", &replacement, "Which line of a set leaves.", {"unhit_first", "lru", "fifo"});
  }
};

struct L1CacheCounters {
  std::uint64_t load_requests = 0;
  std::uint64_t load_sectors = 0;
  std::uint64_t load_hits = 0;
  std::uint64_t load_wavefronts = 0;
  std::uint64_t store_requests = 0;
  std::uint64_t store_sectors = 0;
  std::uint64_t local_load_sectors = 0;
  std::uint64_t local_store_sectors = 0;

  using Self = L1CacheCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::load_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", "Global loads, by warp."},
      Counter<Self>{&Self::load_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", "Their sectors."},
      Counter<Self>{&Self::load_hits, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
                    "Those that were present or on their way."},
      Counter<Self>{&Self::load_wavefronts, "l1tex__t_output_wavefronts_pipe_lsu_mem_global_op_ld.sum",
                    "Their passes through the tag stage."},
      Counter<Self>{&Self::store_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
                    "Global stores, by warp."},
      Counter<Self>{&Self::store_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "Their sectors."},
      Counter<Self>{&Self::local_load_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum",
                    "Sectors of local loads."},
      Counter<Self>{&Self::local_store_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
                    "Sectors of local stores."}};
};

class L1Cache {
 public:
  L1Cache(const L1CacheConfig& config, int carve_out_bytes, int sub_cores, int warps_per_sub_core, MemoryPort& port);

  const TagStage& tag_stage() const { return tag_stage_; }
  const RequestQueue& requests() const { return requests_; }

  void prefetch() const;
  // Warms the host's cache for accept().
  void prefetch(const LsuRequest& request) const;

  // When the tag stage can take a request; kNever while that depends on a reply or on the data stage.
  Cycle free_at() const {
    return blocked_ || ready_.hits() >= config_->hit_queue ? kNever
                                                           : std::max(tag_stage_.free_at(), requests_.room_at());
  }
  // False if it ran out of lines part-way: offer it again at free_at().
  bool accept(LsuRequest& request, Cycle now);

  Cycle next_reply() const {
    return replies_taken_ < port_->replies.size() ? port_->replies[replies_taken_].time : kNever;
  }
  void take_replies(Cycle now);

  // Requests that have their data, for the data stage.
  ReadyQueues& ready() { return ready_; }
  const ReadyQueues& ready() const { return ready_; }

  const L1CacheCounters& counters() const { return counters_; }

 private:
  struct Waiter {
    LsuRequest* request = nullptr;
    SectorMask sectors = 0;
    std::uint16_t next = 0;
  };

  bool look_up(LsuRequest& request, const LineAccess& access, Cycle now);
  bool read(LsuRequest& request, const LineAccess& access, Cycle now);
  void write(const LsuRequest& request, const LineAccess& access, Cycle now);
  void send(const LsuRequest& request, const LineAccess& access, RequestKind kind, std::uint32_t token, Cycle now);
  void wait_for(L1Tags::Line& line, LsuRequest& request, SectorMask sectors);
  void prefetch_replies();
  void fill(std::uint32_t token, Level level);
  void count(const LsuRequest& request);
  LsuQueue& misses_of(const LsuRequest& request) {
    const Ticket& ticket = request.ticket;
    return request.instruction.texture ? misses_.back() : misses_[ticket.sub_core * warps_per_sub_core_ + ticket.warp];
  }

  const L1CacheConfig* config_;
  MemoryPort* port_;
  std::size_t replies_taken_ = 0;
  Cycle prefetched_until_ = 0;  // of the replies
  bool blocked_ = false;
  int miss_wavefronts_ = 0;
  int warps_per_sub_core_;
  RequestQueue requests_;
  TagStage tag_stage_;
  L1Tags tags_;
  ReadyQueues ready_;
  std::vector<LsuQueue> misses_;    // for each warp, and one for the texture path, which keeps all in order
  std::vector<Waiter> waiters_{1};  // chains, ended by 0
  std::uint16_t free_waiter_ = 0;
  L1CacheCounters counters_;
};

}  // namespace smsim
