// Shared memory's banks as one resource: a wavefront a cycle for the tensor cores, the LSU and TMA's reads together.
// The tensor cores come first, and the others share what is left in the order in which they ask (wgmma/lds, sts and
// bulk_store). What TMA writes competes with stores alone (wgmma/bulk_load, banks/*).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "models/support/cycle.h"
#include "models/support/metrics.h"
#include "models/support/parameters.h"

namespace smsim {

struct BankArbiterConfig {
  int starvation_interval = 0;
  double load_share = 0;

  void declare(Parameters& parameters) {
    parameters.add("starvation_interval", &starvation_interval, {1, 1024}, "wavefronts",
                   "Of the tensor cores, after which a waiting client gets one.");
    parameters.add("load_share", &load_share, {0.01, 1}, "wavefronts/cycle",
                   "The most that loads get while operands take the same path to the sub-cores.");
  }
};

struct BankArbiterCounters {
  std::uint64_t tensor_wavefronts = 0;
  std::uint64_t tma_read_wavefronts = 0;
  std::uint64_t tma_write_wavefronts = 0;
  std::uint64_t remote_wavefronts = 0;
  std::uint64_t tensor_conflicts = 0;
  std::uint64_t lsu_conflicts = 0;
  std::uint64_t tma_conflicts = 0;

  using Self = BankArbiterCounters;
  static constexpr std::array kCounters{
      Counter<Self>{&Self::tensor_wavefronts, "l1tex__data_bank_wavefronts_tensor.sum",
                    "Reads of shared memory by wgmma and tcgen05."},
      Counter<Self>{&Self::tma_read_wavefronts, "l1tex__data_bank_wavefronts_tma_read.sum",
                    "Reads by TMA, a sector each."},
      Counter<Self>{&Self::tma_write_wavefronts, "l1tex__data_bank_wavefronts_tma_write.sum", "Writes by TMA."},
      Counter<Self>{&Self::remote_wavefronts, "l1tex__data_bank_wavefronts_remote.sum",
                    "Accesses for other SMs of the cluster."},
      Counter<Self>{&Self::tensor_conflicts, "l1tex__data_bank_client_conflicts_tensor.sum",
                    "Cycles that the tensor cores lost at the banks to other clients."},
      Counter<Self>{&Self::lsu_conflicts, "l1tex__data_bank_client_conflicts_lsu.sum", "The same for the LSU."},
      Counter<Self>{&Self::tma_conflicts, "l1tex__data_bank_client_conflicts_tma.sum", "The same for TMA."}};
};

// Each request returns the cycle after its last wavefront.
class BankArbiter {
 public:
  explicit BankArbiter(const BankArbiterConfig& config) : config_(&config) {}

  // Spreads an instruction's `wavefronts` over `cycles`, which are no fewer. `broadcast` says that they go to the
  // sub-cores.
  Cycle read_operands(int wavefronts, int cycles, bool broadcast, Cycle now) {
    const double backlog = free_at_ - static_cast<double>(now);
    const int yielded = backlog > 0 ? std::max(wavefronts + wavefronts / config_->starvation_interval - cycles, 0) : 0;
    counters_.tensor_wavefronts += wavefronts;
    counters_.tensor_conflicts += yielded;
    tensor_until_ = now + cycles + yielded;
    spare_ = 1 - static_cast<double>(wavefronts) / (cycles + yielded);
    spare_for_loads_ = broadcast ? std::min(spare_, config_->load_share) : spare_;
    // What was promised before this instruction was known must now fit around it.
    if (backlog > 0) free_at_ = fit(static_cast<double>(now), backlog, loading_ ? spare_for_loads_ : spare_);
    return tensor_until_;
  }

  Cycle pass_lsu(int wavefronts, bool stores, Cycle now) {
    Cycle end = pass(wavefronts, !stores, now);
    if (stores) end = std::max(end, static_cast<Cycle>(write(wavefronts, static_cast<double>(now))));
    counters_.lsu_conflicts += std::max<Cycle>(end - now - wavefronts, 0);
    return end;
  }

  Cycle read_for_tma(int wavefronts, Cycle now) {
    const Cycle end = pass(wavefronts, false, now);
    counters_.tma_read_wavefronts += wavefronts;
    counters_.tma_conflicts += end - now - wavefronts;
    return end;
  }

  Cycle write_for_tma(int wavefronts, double start) {
    const double end = write(wavefronts, start);
    counters_.tma_write_wavefronts += wavefronts;
    counters_.tma_conflicts += static_cast<Cycle>(end - start - wavefronts);
    return static_cast<Cycle>(end);
  }

  Cycle pass_remote(int wavefronts, Cycle now) {
    counters_.remote_wavefronts += wavefronts;
    return pass(wavefronts, false, now);
  }

  const BankArbiterCounters& counters() const { return counters_; }

 private:
  double fit(double start, double wavefronts, double share) const {
    const double contended = std::max(static_cast<double>(tensor_until_) - start, 0.0);
    if (wavefronts < contended * share) return start + wavefronts / share;
    return start + contended + wavefronts - contended * share;
  }

  Cycle pass(int wavefronts, bool loads, Cycle now) {
    loading_ = loads;
    free_at_ = fit(std::max(free_at_, static_cast<double>(now)), wavefronts, loads ? spare_for_loads_ : spare_);
    return std::max(static_cast<Cycle>(free_at_), now + wavefronts);
  }

  double write(int wavefronts, double start) { return written_at_ = std::max(written_at_, start) + wavefronts; }

  const BankArbiterConfig* config_;
  Cycle tensor_until_ = 0;
  double spare_ = 1;  // the share of cycles until then that the tensor cores leave
  double spare_for_loads_ = 1;
  bool loading_ = false;
  double free_at_ = 0;
  double written_at_ = 0;
  BankArbiterCounters counters_;
};

}  // namespace smsim
