// For --sample: watches a kernel's waves of blocks. Once they have settled, the whole waves that are left are not
// timed, and each is taken to cost what the last ones did.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "models/support/cycle.h"
#include "sim/kernel_result.h"

namespace smsim {

class WaveSampler {
 public:
  // `wave` blocks are resident at once.
  WaveSampler(std::uint64_t blocks, std::uint64_t wave, double l2_bytes);

  bool wants_mark(std::uint64_t finished) const { return left_out_ == 0 && finished >= next_mark_ * wave_; }
  // `so_far` is counted up to `now`. Returns how many of the `waiting` blocks to leave out.
  std::uint64_t mark(Cycle now, std::uint64_t finished, std::uint64_t waiting, const KernelResult& so_far);
  // Adds those blocks' counts and loads to a run that ended at `end`. Returns their cycles.
  double extend(KernelResult& result, Cycle end) const;

 private:
  struct Mark {
    double time = 0;
    double finished = 0;
    std::map<std::string, double> amounts;  // the counters, and each unit's busy cycles
  };

  static double cycles_a_block(const Mark& from, const Mark& to) {
    return (to.time - from.time) / (to.finished - from.finished);
  }
  double drift() const;
  bool l2_will_fill_later() const;

  std::uint64_t blocks_;
  std::uint64_t wave_;
  double l2_bytes_;
  std::uint64_t next_mark_ = 1;  // in waves
  std::deque<Mark> marks_;       // the ends of the last stretches
  std::uint64_t left_out_ = 0;
};

}  // namespace smsim
