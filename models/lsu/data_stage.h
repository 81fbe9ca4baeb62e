// L1's data stage: a wavefront a cycle for the SM, shared by shared memory and the cache. The path to one sub-core is
// half as wide, so it takes two sub-cores to fill it (the rate/* and latency/* sequences).
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "models/async/bank_arbiter.h"
#include "models/lsu/data_banks.h"
#include "models/support/credits.h"

namespace smsim {

struct DataStageConfig {
  int queue = 0;
  int sub_core_interval = 0;

  void declare(Parameters& parameters) {
    parameters.add("queue", &queue, {1, 64}, "instructions", "Of each client, the instructions in the stage at once.");
    parameters.add("sub_core_interval", &sub_core_interval, {1, 16}, "cycles",
                   "Least time between the wavefronts of one client and one sub-core.");
  }
};

enum class DataClient : std::uint8_t { kShared, kCache };

class DataStage {
 public:
  DataStage(const DataStageConfig& config, int sub_cores)
      : interval_(config.sub_core_interval), clients_{Client(config, sub_cores), Client(config, sub_cores)} {}

  Cycle free_at(DataClient client) const { return clients_[static_cast<int>(client)].places.free_at(); }

  void share_banks(BankArbiter& arbiter) { arbiter_ = &arbiter; }

  // Returns when the last wavefront passes.
  Cycle accept(DataClient which, int sub_core, int wavefronts, int passes, Cycle now, bool stores = false) {
    Client& client = clients_[static_cast<int>(which)];
    const Cycle start = std::max(now, free_at_);
    free_at_ = start + std::max(wavefronts, passes);
    busy_cycles_ += free_at_ - start;
    Cycle& path_free_at = client.path_free_at[sub_core];
    Cycle last = std::max(start, path_free_at) + Cycle{interval_} * (wavefronts - 1);
    if (arbiter_ != nullptr) {
      const Cycle end = arbiter_->pass_lsu(static_cast<int>(free_at_ - start), stores, start);
      last = std::max(last, start + wavefronts - 1 + end - free_at_);
      free_at_ = end;
    }
    path_free_at = last + interval_;
    client.places.hold_until(last + 1);
    return last;
  }

  std::uint64_t busy_cycles() const { return busy_cycles_; }

 private:
  struct Client {
    Client(const DataStageConfig& config, int sub_cores) : places(config.queue), path_free_at(sub_cores) {}

    Credits places;
    std::vector<Cycle> path_free_at;
  };

  int interval_;
  BankArbiter* arbiter_ = nullptr;  // null while the LSU has the banks to itself
  Cycle free_at_ = 0;
  std::uint64_t busy_cycles_ = 0;
  std::array<Client, 2> clients_;
};

}  // namespace smsim
