// Starts clusters, gives them turns in a fixed order, and hands out what their warps have written.
#include "traces/exec/executor.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "traces/exec/async/cluster.h"
#include "traces/exec/interpreter.h"
#include "traces/exec/opcodes.h"
#include "traces/exec/tensor/tmem.h"
#include "traces/exec/warp.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim {
namespace exec {

Device::Device(Launch& launch_in, const ExecutorOptions& options_in)
    : launch(launch_in), options(options_in), constants(launch, options), global(launch, constants) {}

}  // namespace exec

namespace {

using exec::Block;
using exec::Cluster;
using exec::Warp;

// Long enough for most blocks to end in their first turn, so that the next one reuses their state in the host's cache.
constexpr std::int64_t kWarpQuantum = 4096;
constexpr std::int64_t kClusterQuantum = 1 << 18;
constexpr std::size_t kLargestFrame = 256 << 10;
constexpr std::size_t kSmallestFrame = 16 << 10;
constexpr std::size_t kGatheredBytes = 64 << 20;  // over all resident blocks
constexpr std::size_t kPollsInAWait = 8;
constexpr int kDeadlockLines = 32;

template <class Visit>
void for_each_live_warp(Cluster& cluster, Visit visit) {
  for (Block& block : cluster.blocks) {
    for (Warp& warp : block.warps) {
      if (warp.paths.live != 0) visit(warp);
    }
  }
}

void start_warp(Warp& warp, LaneMask lanes, exec::Row rows) {
  warp.paths.start(lanes);
  warp.predicates = {};
  warp.predicates[exec::kTrue] = warp.predicates[exec::kFirstUniformPredicate + exec::kTrue] = kAllLanes;
  warp.rows.resize(rows);
  warp.pass = {};
  warp.resumes = nullptr;
  warp.attachments.clear();
  exec::start_clock(warp);
}

std::string describe_wait(const Warp& warp) {
  const exec::Paths& paths = warp.paths;
  if (warp.resumes) return fmt::format("{} waits for {}", describe_warp(warp, warp.index), warp.awaited);
  if (paths.active == 0) return describe_warp(warp, warp.index) + paths.describe_parked();
  return fmt::format("{} spins on address {:#x}, which no warp will change{}", describe_warp(warp, warp.poll.index),
                     warp.poll.address, paths.describe_parked());
}

}  // namespace

class Executor::Grid {
 public:
  Grid(Launch& launch, const ExecutorOptions& options)
      : device_(launch, options),
        kernel_(launch.kernel),
        code_(exec::lower_program(device_)),
        shape_(kernel_.cluster.value_or(Dim3{})),
        clusters_{kernel_.grid.x / shape_.x, kernel_.grid.y / shape_.y, kernel_.grid.z / shape_.z},
        most_resident_(std::max<std::uint64_t>(options.resident_blocks / shape_.count(), 1)),
        frame_bytes_(std::clamp<std::size_t>(kGatheredBytes / (most_resident_ * shape_.count()), kSmallestFrame,
                                             kLargestFrame)) {
    if (kernel_.program.code.empty())
      throw InputError(fmt::format("kernel `{}` has no code", short_name(kernel_.program.name)));
    if (kernel_.grid.count() > options.instruction_limit / kernel_.warps_per_block()) {
      throw InputError(fmt::format("kernel `{}` has so many blocks that it must pass {}",
                                   short_name(kernel_.program.name), limit_in_words(Limit::kInstructions)));
    }
    if (clusters_.count() * shape_.count() != kernel_.grid.count()) {
      throw InputError("each dimension of the grid must be a multiple of the cluster's");
    }
  }

  std::optional<Frame> next_frame() {
    while (frames_.empty()) {
      if (started_ < clusters_.count() && resident_.size() < most_resident_) resident_.push_front(start_cluster());
      if (resident_.empty()) return std::nullopt;
      give_turn();
    }
    Frame frame = std::move(frames_.front());
    frames_.pop_front();
    return frame;
  }

  const std::optional<std::string>& departure() const { return device_.departure; }

 private:
  std::unique_ptr<Cluster> start_cluster() {
    std::unique_ptr<Cluster> cluster = spare_ ? std::move(spare_) : std::make_unique<Cluster>();
    cluster->attachments.clear();
    cluster->blocks.resize(shape_.count());
    const Dim3 origin = clusters_.at(started_);
    for (std::uint32_t rank = 0; rank < shape_.count(); ++rank) {
      Block& block = cluster->blocks[rank];
      const Dim3 within = shape_.at(rank);
      block.cluster = cluster.get();
      block.rank = rank;
      block.id = {origin.x * shape_.x + within.x, origin.y * shape_.y + within.y, origin.z * shape_.z + within.z};
      start_block(block, started_ % most_resident_ * shape_.count() + rank);
    }
    ++started_;
    return cluster;
  }

  void start_block(Block& block, std::uint64_t slot) {
    const int warps = kernel_.warps_per_block();
    const auto sms = static_cast<std::uint64_t>(std::max(device_.options.sm_count, 1));
    block.index = (std::uint64_t{block.id.z} * kernel_.grid.y + block.id.y) * kernel_.grid.x + block.id.x;
    block.sm = static_cast<std::uint32_t>(slot % sms);
    block.first_warp_slot = static_cast<std::uint32_t>(slot / sms * warps);
    block.shared.resize(exec::shared_bytes(kernel_));
    block.barriers.start(warps);
    block.signals.clear();
    block.finished = false;
    block.attachments.clear();
    if (kernel_.program.architecture >= 100) exec::start_tmem_allocator(block);
    block.warps.resize(warps);
    for (int number = 0; number < warps; ++number) {
      Warp& warp = block.warps[number];
      warp.device = &device_;
      warp.block = &block;
      warp.number = number;
      const std::uint64_t threads = kernel_.block.count() - std::uint64_t{kLanes} * number;
      start_warp(warp, threads >= kLanes ? kAllLanes : (LaneMask{1} << threads) - 1, code_.rows);
    }
  }

  void give_turn() {
    std::unique_ptr<Cluster> cluster = std::move(resident_.front());
    resident_.pop_front();
    cluster->gives_way = false;
    const std::uint64_t turn_end = executed_ + kClusterQuantum;
    ++idle_turns_;
    while (run_round(*cluster)) {
      idle_turns_ = 0;
      for (Block& block : cluster->blocks) collect_frame(block);
      if (cluster->gives_way || executed_ >= turn_end) break;
    }
    if (std::ranges::all_of(cluster->blocks, &Block::finished)) {
      spare_ = std::move(cluster);
      return;
    }
    resident_.push_back(std::move(cluster));
    // Each of a warp's paths may spin in a wait of its own, and takes a turn for each poll to find that out.
    if (idle_turns_ > kPollsInAWait * (kLanes + 2) * resident_.size()) report_deadlock();
  }

  // Gives each warp a turn. False if none got anywhere.
  bool run_round(Cluster& cluster) {
    bool progress = false;
    for_each_live_warp(cluster, [&](Warp& warp) {
      if (warp.resumes && !warp.resumes()) return;
      warp.resumes = nullptr;
      const std::uint64_t before = warp.stream.instructions();
      const std::uint64_t changes = warp.changes;
      executed_ += exec::run_warp(warp, code_, kWarpQuantum);
      const std::uint64_t kept = warp.pass.lanes != 0 ? warp.pass.mark.state.completed : warp.stream.instructions();
      progress = progress || kept > before || warp.changes != changes;
      if (warp.paths.live == 0) {
        warp.block->barriers.warp_exited();
        exec::stop_clock(warp);
      } else if (executed_ > device_.options.instruction_limit) {
        throw KernelFault(fmt::format("kernel `{}`, {}: still running after {}", short_name(kernel_.program.name),
                                      describe_warp(warp, warp.index), limit_in_words(Limit::kInstructions)));
      }
    });
    return progress;
  }

  void collect_frame(Block& block) {
    if (block.finished) return;
    std::size_t bytes = 0;
    for (const Warp& warp : block.warps) bytes += warp.stream.bytes();
    block.finished = std::ranges::all_of(block.warps, [](const Warp& warp) { return warp.paths.live == 0; });
    if (!block.finished && bytes < frame_bytes_) return;
    if (block.finished) check_exit(block);
    Frame& frame = frames_.emplace_back(Frame{block.index, block.finished, {}});
    frame.warps.reserve(block.warps.size());
    for (Warp& warp : block.warps) {
      // A pass that may yet be taken back stays with its warp.
      const bool held = warp.pass.lanes != 0;
      frame.warps.push_back(block.finished ? warp.stream.take_last_piece() : held ? Piece{} : warp.stream.take_piece());
    }
  }

  void check_exit(Block& block) const {
    try {
      if (kernel_.program.architecture >= 90) exec::check_register_limits(block);
      if (kernel_.program.architecture == 100) exec::check_tmem_freed(block);
    } catch (const exec::Fault& fault) {
      throw KernelFault(fmt::format("kernel `{}`, block ({}, {}, {}): {}", short_name(kernel_.program.name), block.id.x,
                                    block.id.y, block.id.z, fault.what()));
    }
  }

  [[noreturn]] void report_deadlock() const {
    std::vector<const Warp*> stuck;
    for (const std::unique_ptr<Cluster>& cluster : resident_) {
      for_each_live_warp(*cluster, [&](const Warp& warp) { stuck.push_back(&warp); });
    }
    std::ranges::stable_sort(stuck, {}, [](const Warp* warp) { return warp->block->index; });
    std::string message = fmt::format("kernel `{}` is in a deadlock:", short_name(kernel_.program.name));
    const std::size_t shown = std::min<std::size_t>(stuck.size(), kDeadlockLines);
    for (std::size_t i = 0; i < shown; ++i) message += "\n  " + describe_wait(*stuck[i]);
    if (shown < stuck.size()) message += fmt::format("\n  and {} more warps", stuck.size() - shown);
    if (started_ < clusters_.count()) {
      message += fmt::format("\n{} blocks cannot start, since the GPU holds {} at a time",
                             (clusters_.count() - started_) * shape_.count(), most_resident_ * shape_.count());
    }
    throw KernelFault(message);
  }

  exec::Device device_;
  const Kernel& kernel_;
  exec::Code code_;
  Dim3 shape_;     // of a cluster, in blocks
  Dim3 clusters_;  // in the grid
  std::uint64_t most_resident_;
  std::size_t frame_bytes_;
  std::uint64_t started_ = 0;
  std::uint64_t executed_ = 0;
  std::uint64_t idle_turns_ = 0;
  std::deque<std::unique_ptr<Cluster>> resident_;  // in the order of their turns
  std::unique_ptr<Cluster> spare_;
  std::deque<Frame> frames_;
};

Executor::Executor(Launch& launch, const ExecutorOptions& options) : grid_(std::make_unique<Grid>(launch, options)) {}

Executor::~Executor() = default;

std::optional<Frame> Executor::next_frame() { return grid_->next_frame(); }

std::optional<std::string> Executor::departure() const { return grid_->departure(); }

}  // namespace smsim
