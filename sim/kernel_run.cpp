#include "sim/kernel_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/core/opcode_table.h"
#include "sim/unit_loads.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace {

// Code from elsewhere may spell an opcode in a way that this GPU does not.
sass::Program respelled(sass::Program program, const SmConfig& config) {
  const OpcodeTable table(config);
  for (sass::Instruction& instruction : program.code)
    sass::respell(instruction, [&](const sass::Instruction& each) { return table.find(each) != nullptr; });
  return program;
}

void relieve(const Relief& relief, std::vector<MicroOp>& ops) {
  for (const std::uint32_t index : relief.shared_conflicts) ops.at(index).lsu.conflict_free = true;
  for (const std::uint32_t index : relief.register_conflicts) ops.at(index).read_count = 0;
}

KernelContext context_for(const GpuConfig& config, const MemorySystem& memory, Trace& trace, const Occupancy& occupancy,
                          const RunOptions& options) {
  const sass::Program& given = trace.kernel().program;
  const bool bits = sass::has_control_bits(given);
  const bool own = bits && given.architecture == config.architecture;
  const sass::Program adapted = own ? sass::Program{} : respelled(given, config.sm);
  const sass::Program& code = own ? given : adapted;
  MicroProgram lowered = lower(code, config.sm);
  const std::string& tracking = config.sm.dependences.tracking;
  ScoreboardPlan scoreboard;
  if (!bits || options.derive_stalls || tracking != "control_bits" || config.sm.operands.collectors != 0)
    scoreboard = plan_scoreboard(code, config.sm, bits && tracking != "scoreboard", lowered);
  if (options.relief != nullptr) relieve(*options.relief, lowered.ops);
  return {.config = &config.sm,
          .trace = &trace,
          .program = std::move(lowered),
          .scoreboard = std::move(scoreboard),
          .sm_mhz = config.sm.clock_mhz * config.sm.async.clock_ratio(trace.kernel().program),
          .warps_per_sub_core = occupancy.warps_per_sub_core,
          .carve_out_bytes = occupancy.carve_out_bytes,
          .signals = {},
          .signal_latency = memory.window(),
          .clocks = options.clocks,
          .tick_every_cycle = options.tick_every_cycle,
          .perfect_fetch = options.relief != nullptr && options.relief->perfect_fetch,
          .observer = options.observer};
}

std::optional<ClusterPlacement> placement_of(const GpuConfig& config, const Kernel& kernel) {
  if (!has_clusters(kernel)) return std::nullopt;
  return ClusterPlacement(config.sm.async.cluster, config.topology(), kernel);
}

// Observers and the log of clocks are for one thread.
int threads_for(const RunOptions& options, const Topology& topology) {
  const bool watched = options.observer != nullptr || options.clocks != nullptr;
  return watched || options.tick_every_cycle ? 1 : std::min(options.threads, topology.tpc_count());
}

}  // namespace

KernelRun::KernelRun(const GpuConfig& config, MemorySystem& memory, Trace& trace, const RunOptions& options)
    : config_(&config),
      memory_(&memory),
      options_(&options),
      occupancy_(occupancy_of(trace.kernel(), config.sm)),
      trace_(trace),
      kernel_(context_for(config, memory, trace_, occupancy_, options)),
      sms_(make_sms()),
      dispatcher_(config.dispatch, trace.kernel(), occupancy_, config.topology(), config.sm.sub_cores, sms_,
                  placement_of(config, trace.kernel())),
      crew_(threads_for(options, config.topology()), options.projection) {
  memory.begin_kernel(kernel_.sm_mhz, options.cold, options.residence);
  if (trace.kernel().first_launch && !options.repeated) memory.empty_tlbs();
  if (options.clocks != nullptr) options.clocks->sm_mhz = kernel_.sm_mhz;
  if (options.sample)
    sampler_.emplace(trace.kernel().grid.count(), dispatcher_.started(), 1024.0 * config.memory.l2.size_kib);
  const Topology topology = config.topology();
  const std::size_t code_bytes = kernel_.program.ops.size() * sass::kInstructionBytes;
  for (int gpc = 0; gpc < topology.gpc_count; ++gpc)
    gpcs_.push_back({gpc, {config.sm.gpc_cache, memory.gpc_port(gpc)}});
  for (Sm& sm : sms_) {
    Gpc& gpc = gpcs_[topology.gpc_of(sm.index())];
    gpc.cache.connect(sm.link());
    gpc.sms.push_back(&sm);
  }
  std::erase_if(gpcs_, [](const Gpc& gpc) { return gpc.sms.empty(); });
  for (Gpc& gpc : gpcs_) {
    gpc.cache.preload(code_bytes);
    gpc_of_.insert(gpc_of_.end(), gpc.sms.size(), &gpc);
  }
}

// An SM that gets no block is left out, where that is known beforehand.
std::deque<Sm> KernelRun::make_sms() {
  std::deque<Sm> sms;
  const Kernel& kernel = kernel_.trace->kernel();
  for (const int sm :
       dealing_order(config_->topology(), has_clusters(kernel) ? config_->sm_count : kernel.grid.count())) {
    sms.emplace_back(kernel_, sm, memory_->sm_port(sm));
  }
  return sms;
}

KernelResult KernelRun::run() {
  const bool every_cycle = options_->tick_every_cycle;
  const Cycle window = every_cycle ? 1 : std::min<Cycle>(memory_->window(), config_->dispatch.turnaround);
  const auto blocks = static_cast<double>(kernel_.trace->kernel().grid.count());
  Cycle now = 0;
  while (!dispatcher_.done()) {
    run_window(now, now + window);
    now += window;
    dispatcher_.refill();
    exchange_signals();
    if (sampler_ && sampler_->wants_mark(dispatcher_.finished())) sample_waves(now);
    const Cycle next = every_cycle ? next_event() : next_event(now + window);
    if (next >= kNever && !dispatcher_.done()) report_deadlock(now);
    if (options_->interrupted != nullptr && *options_->interrupted && sms_[0].active_cycles_until(now) != 0) {
      KernelResult so_far = result(now);
      so_far.partial = true;
      return so_far;
    }
    if (!every_cycle && next < kNever && next > now + window) now = next;
    if (options_->energy_interval != 0) sample_energy(now);
    if (options_->progress) options_->progress(static_cast<double>(dispatcher_.finished()) / blocks);
  }
  return result(drain_memory(now));
}

void KernelRun::run_window(Cycle from, Cycle until) {
  const auto gpcs = static_cast<int>(gpcs_.size());
  // This only does ahead, in smaller tasks, most of what run_gpc() would.
  if (!crew_.alone() && !has_clusters(kernel_.trace->kernel())) {
    crew_.run(stages_[0], static_cast<int>(sms_.size()),
              [&](int sm) { sms_[sm].run(std::min(until, gpc_of_[sm]->quiet_until)); });
  }
  crew_.run(stages_[1], gpcs, [&](int gpc) {
    run_gpc(gpcs_[gpc], from, until);
    memory_->send(gpcs_[gpc].index, until);
  });
  if (memory_->has_sent()) crew_.run(stages_[2], memory_->targets(), [&](int target) { memory_->look_up(target); });
  crew_.run(stages_[3], gpcs, [&](int index) {
    Gpc& gpc = gpcs_[index];
    memory_->reply(gpc.index, until);
    if (!crew_.alone()) gpc.quiet_until = gpc.cache.next_event() + config_->sm.gpc_cache.latency;
  });
}

// The GPC's cache answers sooner than L2, so while it is in use the SMs run in shorter stretches. So they do
// in clusters.
void KernelRun::run_gpc(Gpc& gpc, Cycle from, Cycle until) {
  const Cycle longest = has_clusters(kernel_.trace->kernel()) ? config_->sm.async.cluster.least_latency() : kNever;
  while (from < until) {
    from = std::min({until, from + longest, gpc.cache.next_event() + config_->sm.gpc_cache.latency});
    for (Sm* const sm : gpc.sms) from = sm->run(from);
    gpc.cache.advance(from);
  }
}

void KernelRun::exchange_signals() {
  for (Sm& sm : sms_) {
    signals_.insert(signals_.end(), sm.signals().begin(), sm.signals().end());
    sm.signals().clear();
  }
  if (signals_.empty()) return;
  std::ranges::stable_sort(signals_, {}, &Signal::time);
  for (const Signal& signal : signals_) kernel_.signals.post(signal);
  signals_.clear();
  for (Sm& sm : sms_) sm.signals_arrived();
}

Cycle KernelRun::next_event(std::optional<Cycle> soon) {
  Cycle time = kNever;
  for (Sm& sm : sms_) {
    time = std::min(time, sm.next_event());
    if (soon && time <= *soon) return time;
  }
  for (const Gpc& gpc : gpcs_) time = std::min(time, gpc.cache.next_event());
  return std::min(time, memory_->next_event());
}

// Where blocks wait for each other, a block that is timed might wait for one that is not.
void KernelRun::sample_waves(Cycle now) {
  const std::uint64_t waiting =
      kernel_.signals.empty() ? kernel_.trace->kernel().grid.count() - dispatcher_.started() : 0;
  dispatcher_.leave_out(sampler_->mark(now, dispatcher_.finished(), waiting, counted(now, 0)));
}

void KernelRun::sample_energy(Cycle now) {
  const auto last = static_cast<Cycle>(energy_.empty() ? 0 : energy_.back().cycles);
  if (now / options_->energy_interval == last / options_->energy_interval) return;
  Metrics metrics = counted(now, 0).metrics;
  const double nanoseconds = std::round(static_cast<double>(now) * 1000 / kernel_.sm_mhz);
  metrics.set("gpu__time_duration.sum", nanoseconds);
  energy_.push_back({static_cast<double>(now), nanoseconds, energies_of(metrics, *config_)});
}

// Stores are posted: the SMs fall idle before them, but the kernel does not end. Returns when it does.
Cycle KernelRun::drain_memory(Cycle now) {
  for (Cycle next = next_event(); next < kNever; next = next_event()) {
    // An L1 may still hold stores back until others are acknowledged.
    const Cycle from = std::max(now, next);
    now = from + memory_->window();
    run_window(from, now);
  }
  return std::max(dispatcher_.last_end(), memory_->last_reply());
}

void KernelRun::report_deadlock(Cycle now) const {
  constexpr std::size_t kMostLines = 24;
  std::vector<std::string> lines;
  for (const Sm& sm : sms_) sm.describe_warps(lines);
  const std::size_t warps = lines.size();
  lines.resize(std::min(warps, kMostLines));
  std::string message =
      fmt::format("kernel {}: deadlock by cycle {}, with {} warps resident\n  {}",
                  short_name(kernel_.trace->kernel().program.name), now, warps, fmt::join(lines, "\n  "));
  const std::uint64_t resident = std::uint64_t{1} * occupancy_.blocks * config_->sm_count;
  if (!dispatcher_.all_started() && resident < kernel_.trace->resident_blocks()) {
    message += fmt::format("\nThe trace was made with {} blocks resident at once, and this GPU holds {}.",
                           kernel_.trace->resident_blocks(), resident);
  }
  throw KernelFault(message);
}

void KernelRun::note_hand_over(KernelResult& result) const {
  HandOver all;
  for (const Sm& sm : sms_) {
    all.last_release = std::max(all.last_release, sm.hand_over().last_release);
    all.first_wait = std::min(all.first_wait, sm.hand_over().first_wait);
  }
  const auto share = [&](Cycle time) {
    const auto active = static_cast<double>(time - config_->dispatch.prefetch_lead);
    return std::min(active / result.metrics.at("sm__cycles_active.max"), 1.0);
  };
  if (all.last_release != 0) result.releases_at = share(all.last_release);
  result.waits_at = share(all.first_wait);
}

// The counters and loads up to `now`. An SM that has had a block counts as active for `setup` cycles more.
KernelResult KernelRun::counted(Cycle now, Cycle setup) const {
  const Kernel& kernel = kernel_.trace->kernel();
  KernelResult result{
      printable(kernel.program.name), kernel.grid, kernel.block, occupancy_.blocks, occupancy_.limit, {}, {}};
  Metrics& metrics = result.metrics;
  Cycle longest = 0;
  Cycle total = 0;
  for (const Sm& sm : sms_) {
    sm.report(metrics);
    if (sm.active_cycles_until(now) == 0) continue;
    const Cycle active = sm.active_cycles_until(now) + setup;
    longest = std::max(longest, active);
    total += active;
  }
  for (const Gpc& gpc : gpcs_) metrics.add(gpc.cache.counters());
  metrics.set("sm__cycles_active.max", static_cast<double>(longest));
  metrics.set("sm__cycles_active.avg", static_cast<double>(total) / config_->sm_count);
  result.units = sm_unit_loads(metrics, config_->sm, total);
  for (UnitLoad& load : result.units) load.in_sm = true;
  memory_->report(now, metrics, result.units);
  return result;
}

KernelResult KernelRun::result(Cycle end) const {
  const Kernel& kernel = kernel_.trace->kernel();
  KernelResult result = counted(end, config_->dispatch.sm_setup);
  Metrics& metrics = result.metrics;
  note_hand_over(result);
  const double untimed = sampler_ ? sampler_->extend(result, end) : 0;
  if (untimed != 0) {
    // The first wait is in the first wave, and the last release in the last.
    const double timed = static_cast<double>(end) / (static_cast<double>(end) + untimed);
    if (result.waits_at < 1) result.waits_at *= timed;
    result.releases_at = 1 - (1 - result.releases_at) * timed;
  }
  const double elapsed = static_cast<double>(end - config_->dispatch.prefetch_lead + config_->dispatch.sm_setup +
                                             config_->dispatch.kernel_overhead) +
                         std::round(dispatcher_.first_wave_cycles()) + untimed;
  metrics.set("gpc__cycles_elapsed.max", elapsed);
  metrics.set("gpc__cycles_elapsed.avg.per_second", kernel_.sm_mhz * 1e6);
  metrics.set("gpu__time_duration.sum", std::round(elapsed * 1000 / kernel_.sm_mhz));
  metrics.set("launch__registers_per_thread", kernel.registers);
  metrics.set("launch__shared_mem_config_size", occupancy_.carve_out_bytes);
  metrics.set("launch__waves_per_multiprocessor",
              static_cast<double>(kernel.grid.count()) / occupancy_.blocks / config_->sm_count);
  std::ranges::stable_sort(result.units, std::greater{}, &UnitLoad::busy);
  add_energy(metrics, *config_);
  if (options_->energy_interval != 0) {
    std::ranges::copy_if(energy_, std::back_inserter(result.energy), [&](auto& each) { return each.cycles < elapsed; });
    result.energy.push_back({elapsed, metrics.at("gpu__time_duration.sum"), energies_of(metrics, *config_)});
  }
  return result;
}

}  // namespace smsim
