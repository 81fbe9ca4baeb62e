// TMEM, as warps see it. Each sub-core has one port to its 32 lanes, for loads and stores together, and it is not the
// MMA's. Columns are handed out by the SM.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/async/async_instruction.h"
#include "models/support/completion.h"
#include "models/support/credits.h"
#include "models/support/parameters.h"

namespace smsim {

struct TmemConfig {
  int columns = 0;
  int port_bytes = 0;
  int queue = 0;
  int load_latency = 0;
  int store_latency = 0;
  int allocation_latency = 0;

  void declare(Parameters& parameters) {
    parameters.add("columns", &columns, {512, 65536}, "columns", "Of 128 lanes of 32 bits.");
    parameters.add("port_bytes", &port_bytes, {128, 4096}, "bytes/cycle", "Between a sub-core and its lanes.");
    parameters.add("queue", &queue, {1, 256}, "instructions", "A sub-core's loads and stores that are not through it.");
    parameters.add("load_latency", &load_latency, {1, 10000}, "cycles", "From the port to a load's result.");
    parameters.add("store_latency", &store_latency, {1, 10000}, "cycles",
                   "From the port to the end of a store's wait.");
    parameters.add("allocation_latency", &allocation_latency, {1, 10000}, "cycles", "Once the columns are free.");
  }
};

class TensorMemory {
 public:
  TensorMemory(const TmemConfig& config, int sub_cores, Completions& completions)
      : config_(&config), completions_(&completions), ports_(sub_cores, Port{Credits(config.queue)}) {}

  Hold access(const Ticket& ticket, std::uint32_t column, std::uint32_t bytes, bool stores, Cycle now) {
    constexpr int kColumnBytes = 128;
    Port& port = ports_[ticket.sub_core];
    // The port carries aligned groups of columns.
    const Cycle skipped = Cycle{column} * kColumnBytes % config_->port_bytes;
    const Cycle cycles = (skipped + bytes + config_->port_bytes - 1) / config_->port_bytes;
    const Cycle accepted = std::max(now, port.places.free_at());
    port.free_at = std::max(accepted, port.free_at) + std::max<Cycle>(cycles, 1);
    port.places.hold_until(port.free_at);
    busy_cycles_ += cycles;
    const Cycle done = port.free_at + (stores ? config_->store_latency : config_->load_latency);
    if (stores) port.stored_at = done;
    completions_->push_back({port.free_at, ticket, Completion::Kind::kSourcesRead});
    completions_->push_back({done, ticket});
    return {accepted, Stall::kMathPipeThrottle};
  }

  Cycle stored_at(int sub_core) const { return ports_[sub_core].stored_at; }
  std::uint64_t busy_cycles() const { return busy_cycles_; }

 private:
  struct Port {
    Credits places;
    Cycle free_at = 0;
    Cycle stored_at = 0;
  };

  const TmemConfig* config_;
  Completions* completions_;
  std::vector<Port> ports_;
  std::uint64_t busy_cycles_ = 0;
};

}  // namespace smsim
