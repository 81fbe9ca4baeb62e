// Where a warp's lanes are: divergence, convergence barriers and warp-level synchronisation.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "traces/support/lanes.h"

namespace smsim::exec {

class Paths {
 public:
  static constexpr int kBarriers = 16;

  void start(LaneMask lanes);

  std::uint32_t pc = 0;  // index of the active lanes' next instruction
  LaneMask active = 0;   // none once every lane has exited or waits for another
  LaneMask live = 0;
  std::array<LaneMask, kBarriers> barriers{};  // who takes part in B0 to B15

  void branch(LaneMask lanes, std::uint32_t target) {
    if (lanes == active) {
      pc = target;
    } else {
      diverge(lanes, target);
    }
  }
  void scatter(LaneMask lanes, const PerLane<std::uint32_t>& targets);
  void exit(LaneMask lanes);
  void join_barrier(int barrier, LaneMask lanes);
  void leave_barrier(int barrier, LaneMask lanes);
  // Each lane waits for the live ones of its own `members`. If `exclusive`, each such group then runs alone.
  void synchronize(LaneMask lanes, const PerLane<LaneMask>& members, bool exclusive);
  // The same, but lanes from different places then run one instruction together and part again for their own `resume`.
  void begin_collective(LaneMask lanes, const PerLane<LaneMask>& members, std::uint32_t resume);
  void end_collective();

  // Lets the other lanes run first. Meanwhile no convergence barrier waits for these.
  void yield() { stand_aside(State::kYielded); }
  // The same, but the barriers do wait.
  void take_turns() { stand_aside(State::kWaiting); }
  // For a deadlock's message.
  std::string describe_parked() const;

 private:
  enum class State : std::uint8_t { kReady, kYielded, kWaiting, kAtBarrier, kSynchronizing, kAtCollective };
  struct Path {
    std::uint32_t pc = 0;
    LaneMask lanes = 0;
    State state = State::kReady;
    std::uint32_t awaited = 0;  // a barrier's number, or lanes
  };

  void diverge(LaneMask lanes, std::uint32_t target);
  void park(const Path& path);
  void park_by_members(LaneMask lanes, const PerLane<LaneMask>& members, State state);
  LaneMask arrived(State state, std::uint32_t awaited) const;
  void stand_aside(State state);
  void release(const Path& path, LaneMask lanes);
  LaneMask missing(const Path& path) const;
  bool open_barrier(const Path& path, LaneMask excused);
  bool release_one();
  void resume(std::vector<Path>::iterator path);
  void settle();

  std::vector<Path> parked_;  // the smallest ready one runs next, or else the first that stood aside
  PerLane<std::uint32_t> resume_{};
};

}  // namespace smsim::exec
