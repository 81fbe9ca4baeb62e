// A streaming multiprocessor. It runs alone up to a given cycle; all that crosses its edge is a timestamped message.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "models/core/sub_core.h"

namespace smsim {

// A block has ended. Only then does the SM report the warps that have left, whichever block they belonged to.
struct Vacancy {
  Cycle time = 0;
  int warps = 0;
};

class alignas(64) Sm {
 public:
  Sm(const KernelContext& kernel, int index, MemoryPort& port);
  Sm(const Sm&) = delete;
  Sm& operator=(const Sm&) = delete;

  // The block reaches the SM at `time`, which the SM has not run past. There is room for it.
  void send(std::uint64_t block, Cycle time);
  // The kernel's signal board has changed.
  void signals_arrived();

  // Runs the cycles before `until`, or fewer if it must first hear from the GPC's cache. Returns where it stopped.
  Cycle run(Cycle until);
  Cycle next_event();

  int index() const { return index_; }
  const HandOver& hand_over() const { return units_.hand_over; }
  GpcLink& link() { return units_.link; }
  AsyncUnits* async() const { return units_.async.get(); }
  std::vector<Signal>& signals() { return units_.signals; }
  std::vector<Vacancy>& vacancies() { return vacancies_; }

  // With a block resident.
  Cycle active_cycles_until(Cycle now) const {
    return active_cycles_ + (unused_blocks_.size() == blocks_.size() ? 0 : now - active_since_);
  }
  void report(Metrics& metrics) const;
  void describe_warps(std::vector<std::string>& lines) const;

 private:
  struct Arrival {
    Cycle time;
    std::uint64_t block;
  };

  Cycle next_rare_event() const;
  Cycle next_sub_core_event() const;
  unsigned sub_cores_due(Cycle time) const;
  void run_cycles(Cycle now, Cycle until);
  [[gnu::noinline]] void step_rare(Cycle now);
  void start_block(Cycle now);
  [[gnu::noinline]] void deliver(Cycle now, int stepped);
  [[gnu::noinline]] void warp_retired(ResidentBlock& block, Cycle now);

  const KernelContext* kernel_;
  int index_;
  unsigned all_sub_cores_;
  Cycle now_ = 0;  // the first cycle not yet run
  Cycle next_start_ = kNever;
  SmUnits units_;
  std::vector<SubCore> sub_cores_;
  std::deque<Arrival> arrivals_;
  Cycle start_free_at_ = 0;
  int next_sub_core_ = 0;
  std::deque<ResidentBlock> blocks_;
  std::vector<ResidentBlock*> unused_blocks_;
  std::vector<Vacancy> vacancies_;
  std::uint64_t blocks_started_ = 0;
  int retired_warps_ = 0;
  Cycle active_since_ = 0;
  Cycle active_cycles_ = 0;
};

}  // namespace smsim
