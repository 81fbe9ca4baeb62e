// Stands in for the SMs: warps that send a burst of requests, wait for its replies, and go round again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <string>
#include <vector>

#include "models/memory/memory_system.h"
#include "sim/config/load.h"

namespace smsim {

// In steps of a window, since a credit can come back that soon after its read.
inline void advance(MemorySystem& memory, const GpuConfig& config, Cycle now) {
  const int gpcs = config.topology().gpc_count;
  for (Cycle next = memory.next_event(); next < now; next = memory.next_event()) {
    const Cycle end = std::min(now, next + memory.window());
    for (int gpc = 0; gpc < gpcs; ++gpc) memory.send(gpc, end);
    for (int target = 0; target < memory.targets(); ++target) memory.look_up(target);
    for (int gpc = 0; gpc < gpcs; ++gpc) memory.reply(gpc, end);
  }
}

struct Traffic {
  // The request at place `index` of a stream that all warps take their bursts from in turn.
  using Stream = std::function<MemoryRequest(std::uint64_t index)>;

  Stream stream;
  std::vector<int> sms{};  // all, if empty
  int warps = 32;
  int burst = 16;
  int rounds = 16;
  bool copy = false;    // after each burst, write as much elsewhere
  bool shared = false;  // every SM sends the same requests
  Cycle pause = 75;     // the L1's latency and the loop's own instructions
};

inline Traffic::Stream lines(RequestKind kind, std::uint64_t wrap = ~std::uint64_t{0}) {
  return [=](std::uint64_t index) { return MemoryRequest{.line = index % wrap, .kind = kind, .sectors = 0xf}; };
}

// Pieces of 1, 2 or 4 sectors all over `wrap` lines, a power of two.
inline Traffic::Stream scattered(RequestKind kind, int sectors, std::uint64_t wrap) {
  return [=](std::uint64_t index) {
    const std::uint64_t first = index * 0x85ebca6b * sectors % (wrap * kSectorsPerLine);
    const auto mask = static_cast<SectorMask>(((1 << sectors) - 1) << first % kSectorsPerLine);
    return MemoryRequest{.line = first / kSectorsPerLine, .kind = kind, .sectors = mask};
  };
}

class Bench {
 public:
  static constexpr double kSmMhz = 1980;

  explicit Bench(const char* gpu = "base/h100", const std::vector<std::string>& settings = {})
      : config_(load_gpu(gpu, settings)), memory_(config_.memory, config_.topology()) {}

  // The cycles that one request takes alone, with L2 as the last run left it.
  Cycle latency(MemoryRequest request, int sm = 0) {
    return run({.stream = [=](std::uint64_t) { return request; }, .sms = {sm}, .warps = 1, .burst = 1, .rounds = 1});
  }

  // Returns the time of the last reply. `step` is how often the memory system advances; 0 for its window.
  Cycle run(Traffic traffic, Cycle step = 0) {
    if (traffic.sms.empty()) {
      traffic.sms.resize(config_.sm_count);
      std::iota(traffic.sms.begin(), traffic.sms.end(), 0);
    }
    memory_.begin_kernel(kSmMhz, false, residence);
    if (first_launch) memory_.empty_tlbs();
    std::vector<Sender> senders;
    for (const int sm : traffic.sms) senders.emplace_back(traffic, memory_.sm_port(sm), senders.size());
    step = step == 0 ? memory_.window() : step;
    for (Cycle now = step; !std::all_of(senders.begin(), senders.end(), std::mem_fn(&Sender::done)); now += step) {
      for (Sender& sender : senders) sender.run_until(now);
      advance(memory_, config_, now);
    }
    ends.clear();
    for (const Sender& sender : senders) ends.push_back(sender.end());
    const Cycle end = *std::max_element(ends.begin(), ends.end());
    metrics = {};
    loads.clear();
    memory_.report(end, metrics, loads);
    return end;
  }

  MemorySystem& memory() { return memory_; }
  double dram_sectors(const std::string& direction) const {
    return metrics.at("dram__bytes_" + direction + ".sum") / kSectorBytes;
  }

  Residence residence;
  bool first_launch = false;

  // Of the last run.
  Metrics metrics;
  std::vector<UnitLoad> loads;
  std::vector<Cycle> ends;

 private:
  class Sender {
   public:
    Sender(const Traffic& traffic, MemoryPort& port, std::size_t rank)
        : traffic_(traffic), port_(port), rank_(rank), rounds_(traffic.warps), waiting_(traffic.warps) {
      for (int warp = 0; warp < traffic.warps; ++warp) start_round(0, warp);
    }

    void run_until(Cycle now) {
      auto reply = port_.replies.begin();
      for (; reply != port_.replies.end() && reply->time < now; ++reply) {
        end_ = reply->time;
        --outstanding_;
        if (reply->token == kPosted || --waiting_[reply->token] != 0) continue;
        const int warp = static_cast<int>(reply->token);
        if (traffic_.copy) send_burst(reply->time + traffic_.pause, warp, true);
        if (++rounds_[warp] < traffic_.rounds) start_round(reply->time + traffic_.pause, warp);
      }
      port_.replies.erase(port_.replies.begin(), reply);
    }
    bool done() const { return outstanding_ == 0; }
    Cycle end() const { return end_; }

   private:
    static constexpr std::uint32_t kPosted = ~std::uint32_t{0};

    void start_round(Cycle time, int warp) {
      waiting_[warp] = traffic_.burst;
      send_burst(time, warp, false);
    }

    void send_burst(Cycle time, int warp, bool as_copy) {
      const std::uint64_t place = traffic_.shared ? rounds_[warp] : rounds_[warp] * traffic_.sms.size() + rank_;
      for (int i = 0; i < traffic_.burst; ++i, ++outstanding_) {
        MemoryRequest request = traffic_.stream((place * traffic_.warps + warp) * traffic_.burst + i);
        request.time = time;
        request.token = as_copy ? kPosted : warp;
        if (as_copy) {
          request.kind = RequestKind::kWrite;
          request.line += std::uint64_t{1} << 24;
        }
        port_.requests.push_back(request);
      }
    }

    const Traffic& traffic_;
    MemoryPort& port_;
    std::size_t rank_;
    std::vector<int> rounds_;
    std::vector<int> waiting_;
    int outstanding_ = 0;
    Cycle end_ = 0;
  };

  GpuConfig config_;
  MemorySystem memory_;
};

}  // namespace smsim
