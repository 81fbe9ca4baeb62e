// The SM's LSU. An arbiter takes one instruction a cycle from the sub-cores' queues into a common one. From there
// shared-memory work goes straight to the data stage, and global and local work by way of the tags.
#pragma once

#include <deque>
#include <vector>

#include "models/core/observer.h"
#include "models/lsu/data_stage.h"
#include "models/lsu/fence_rounds.h"
#include "models/lsu/l1_cache.h"
#include "models/lsu/mio_queue.h"
#include "models/lsu/texture_unit.h"

namespace smsim {

struct LsuConfig {
  MioConfig mio;
  DataBanksConfig banks;
  DataStageConfig data_stage;
  L1CacheConfig l1;
  TextureConfig texture;
  FenceConfig fences;
  int shared_latency = 0;
  int cache_latency = 0;
  int copy_latency = 0;

  void declare(Parameters& parameters);
  void check() const;
};

struct LsuCounters {
  std::uint64_t wavefronts = 0;
  std::uint64_t shared_wavefronts = 0;
  std::uint64_t shared_load_wavefronts = 0;
  std::uint64_t shared_store_wavefronts = 0;
  std::uint64_t shared_load_conflicts = 0;
  std::uint64_t shared_store_conflicts = 0;

  using Self = LsuCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::wavefronts, "l1tex__data_pipe_lsu_wavefronts.sum", "Passes through the data stage."},
      Counter<Self>{&Self::shared_wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
                    "Those that skip the tags: shared memory, shuffles and thread indices."},
      Counter<Self>{&Self::shared_load_wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
                    "Those of shared loads."},
      Counter<Self>{&Self::shared_store_wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
                    "Those of shared stores."},
      Counter<Self>{&Self::shared_load_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
                    "Wavefronts that bank conflicts added to shared loads."},
      Counter<Self>{&Self::shared_store_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
                    "The same for shared stores."}};
};

class LoadStoreUnit {
 public:
  struct Layout {
    int sm = 0;
    int sub_cores = 0;
    int warps_per_sub_core = 0;
    int carve_out_bytes = 0;
    int stack_bytes = 0;  // of a thread
  };

  LoadStoreUnit(const LsuConfig& config, const Layout& layout, MemoryPort& port, Completions& completions);

  void observe(SmObserver* observer) { observer_ = observer; }
  void share_banks(BankArbiter& arbiter) { data_stage_.share_banks(arbiter); }
  Cycle free_at(int sub_core) const { return queues_[sub_core].free_at(); }
  Cycle texture_free_at(int sub_core) const { return texture_.free_at(sub_core); }
  void pause_reads(int sub_core, Cycle from, Cycle until) { queues_[sub_core].pause(from, until); }
  [[gnu::noinline]] void accept(const Ticket& ticket, const LsuInstruction& instruction, const Step& step, Cycle now);

  Cycle next_event() const { return next_event_; }
  // Call this after the memory system has added replies.
  void notice_replies() { next_event_ = std::min(next_event_, cache_.next_reply()); }
  [[gnu::noinline]] void step(Cycle now);
  void prefetch() const;

  void report(Metrics& metrics) const;

 private:
  void digest(LsuRequest& request, const Access& access);
  void arbitrate(Cycle now);
  LsuRequest& take_granted();
  void route(Cycle now);
  void grant_texture(Cycle now);
  Cycle last_stage_free_at(const LsuRequest& request) const;
  void pass_shared(LsuRequest& request, Cycle now);
  void pass_cached(LsuRequest& request, Cycle now);
  void finish_stores(Cycle now);
  void finish(LsuRequest& request, Cycle time);
  Cycle earliest_work() const;

  Cycle next_event_ = kNever;
  const LsuConfig* config_;
  Layout layout_;
  Completions* completions_;
  SmObserver* observer_ = nullptr;
  std::vector<MioQueue> queues_;
  int last_granted_ = 0;
  Cycle arbiter_free_at_ = 0;
  LsuQueue granted_;
  int granted_slots_ = 0;
  LsuQueue before_tags_;
  LsuQueue leaving_;  // stores past the data stage
  DataStage data_stage_;
  L1Cache cache_;
  DataBanks banks_;
  TextureUnit texture_;
  FenceRounds fences_;
  std::deque<LsuRequest> pool_;
  std::vector<LsuRequest*> unused_;
  LsuCounters counters_;
};

}  // namespace smsim
