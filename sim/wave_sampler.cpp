#include "sim/wave_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/memory/port.h"

namespace smsim {
namespace {

// So many stretches of waves whose blocks take times this close have settled. Two often agree by chance.
constexpr std::size_t kStretches = 3;
constexpr double kSettled = 0.03;
constexpr double kLeastWaveError = 0.01;
// DRAM with less of a load than this can take L2's write-backs unnoticed.
constexpr double kIdleDram = 0.2;

}  // namespace

WaveSampler::WaveSampler(std::uint64_t blocks, std::uint64_t wave, double l2_bytes)
    : blocks_(blocks), wave_(wave), l2_bytes_(l2_bytes) {}

std::uint64_t WaveSampler::mark(Cycle now, std::uint64_t finished, std::uint64_t waiting, const KernelResult& so_far) {
  // The stretches grow, so that noise averages out.
  next_mark_ = finished / wave_ + std::max<std::uint64_t>(finished / wave_ / 3, 2);
  Mark& latest = marks_.emplace_back(Mark{static_cast<double>(now), static_cast<double>(finished), {}});
  for (const auto& [name, count] : so_far.metrics.all()) {
    if (name.ends_with(".sum")) latest.amounts[name] = count;
  }
  for (const UnitLoad& load : so_far.units) latest.amounts[load.unit] = load.busy * latest.time;
  if (marks_.size() > kStretches + 1) marks_.pop_front();
  if (marks_.size() > kStretches && drift() <= kSettled && !l2_will_fill_later()) left_out_ = waiting / wave_ * wave_;
  return left_out_;
}

double WaveSampler::drift() const {
  std::array<double, kStretches> rates{};
  for (std::size_t each = 0; each < kStretches; ++each) rates.at(each) = cycles_a_block(marks_[each], marks_[each + 1]);
  return std::ranges::max(rates) / std::ranges::min(rates) - 1;
}

// Until L2 is full it keeps what is written, so a stream of stores runs faster than it later will.
bool WaveSampler::l2_will_fill_later() const {
  const auto entered = [](const Mark& mark) {
    return mark.amounts.at("dram__bytes_read.sum") +
           kSectorBytes * mark.amounts.at("lts__t_sectors_srcunit_tex_op_write.sum");
  };
  const Mark& latest = marks_.back();
  const bool full = entered(marks_.front()) >= l2_bytes_;
  const bool fits = entered(latest) / latest.finished * static_cast<double>(blocks_) <= l2_bytes_ / 2;
  const bool idle = std::max(latest.amounts.at("DRAM"), latest.amounts.at("L2 slices")) < kIdleDram * latest.time;
  return !full && !fits && !idle;
}

double WaveSampler::extend(KernelResult& result, Cycle end) const {
  result.sampled = Sampled{blocks_ - left_out_};
  if (left_out_ == 0) return 0;
  const Mark& from = marks_.front();
  const Mark& to = marks_.back();
  const double times = static_cast<double>(left_out_) / (to.finished - from.finished);
  const auto added = [&](const std::string& name) {
    return from.amounts.contains(name) ? times * (to.amounts.at(name) - from.amounts.at(name)) : 0;
  };
  const double cycles = std::round(times * (to.time - from.time));
  for (const auto& [name, count] : result.metrics.all()) result.metrics.set(name, count + std::round(added(name)));
  for (const char* name : {"sm__cycles_active.max", "sm__cycles_active.avg"}) result.metrics.add(name, cycles);
  const auto timed = static_cast<double>(end);
  for (UnitLoad& load : result.units)
    load.busy = std::clamp((load.busy * timed + added(load.unit)) / (timed + cycles), 0.0, 1.0);
  result.sampled->error = std::max(drift(), kLeastWaveError) * cycles / (timed + cycles);
  return cycles;
}

}  // namespace smsim
