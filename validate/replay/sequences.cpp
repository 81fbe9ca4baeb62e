#include "validate/replay/sequences.h"

#include <algorithm>
#include <boost/json.hpp>
#include <cstring>
#include <regex>

#include "traces/exec/executor.h"
#include "traces/format/live_trace.h"
#include "traces/support/files.h"
#include "validate/replay/listing.h"

namespace smsim {
namespace {

constexpr int kFirstClockRegister = 48;

// As validate/microbench/sequences/host.cu and sequences.py set it up.
Launch launch_of(const Sequence& sequence) {
  constexpr std::array<std::uint64_t, 2> kBuffers{0x7f00'0000'0000, 0x7f00'0100'0000};
  constexpr std::size_t kBlockClockBytes = 1024;
  // Clearing a large buffer takes longer than most runs.
  const bool far_apart = sequence.name.starts_with("pattern/") || sequence.name.starts_with("released/");
  Launch launch;
  launch.kernel.program = parse_listing(sequence.listing);
  launch.kernel.grid.x = sequence.blocks;
  launch.kernel.block.x = sequence.warps * kLanes;
  launch.kernel.registers = 63;
  launch.kernel.static_shared = 32768;
  launch.kernel.barriers = 2;
  launch.parameter_offset = 0x210;
  launch.parameters.resize(sizeof kBuffers);
  std::memcpy(launch.parameters.data(), kBuffers.data(), sizeof kBuffers);
  launch.constant_banks[3].resize(65536);
  launch.allocations.push_back({"data", kBuffers[0], std::vector<std::byte>(far_apart ? 4 << 20 : 8192)});
  launch.allocations.push_back({"clocks", kBuffers[1], std::vector<std::byte>(kBlockClockBytes * sequence.blocks)});
  return launch;
}

void append(std::vector<std::string>& listing, const boost::json::value& lines, std::int64_t count = 1) {
  const auto part = boost::json::value_to<std::vector<std::string>>(lines);
  for (; count > 0; --count) listing.insert(listing.end(), part.begin(), part.end());
}

std::vector<std::int64_t> sorted_ends(const SequenceClocks& clocks) {
  std::vector<std::int64_t> ends;
  for (const auto& warp : clocks) ends.push_back(warp.at(1));
  std::ranges::sort(ends);
  return ends;
}

}  // namespace

std::vector<Sequence> read_sequences(const std::filesystem::path& file, const std::string& pattern) {
  const boost::json::value all = boost::json::parse(read_file(file));
  const std::regex wanted(pattern);
  std::vector<Sequence> sequences;
  for (const auto& entry : all.at("sequences").as_object()) {
    if (!std::regex_search(entry.key_c_str(), wanted)) continue;
    const boost::json::value& row = entry.value();
    Sequence sequence{entry.key_c_str(),
                      row.at("warps").to_number<int>(),
                      row.at("blocks").to_number<int>(),
                      {},
                      boost::json::value_to<SequenceClocks>(row.at("clocks"))};
    append(sequence.listing, all.at("prologue"));
    for (const auto& part : row.at("listing").as_array()) append(sequence.listing, part.at(1), part.at(0).as_int64());
    append(sequence.listing, all.at("epilogue"));
    sequences.push_back(std::move(sequence));
  }
  return sequences;
}

SequenceClocks simulate_sequence(const Sequence& sequence, const GpuConfig& config, Gpu& gpu) {
  Launch launch = launch_of(sequence);
  ExecutorOptions options;
  options.sm_count = config.sm_count;
  options.resident_blocks = resident_blocks(config, launch.kernel);
  Executor executor(launch, options);
  LiveTrace trace(launch.kernel, options.resident_blocks, [&] { return executor.next_frame(); });
  ClockLog log;
  gpu.run(trace, {.clocks = &log, .progress = {}});
  SequenceClocks clocks(sequence.warps);
  std::int64_t origin = kNever;
  for (int warp = 0; warp < sequence.warps; ++warp) {
    for (const ClockRead& read : log.reads[{0, warp}]) {
      const std::size_t place = launch.kernel.program.code[read.index].operands[0].reg - kFirstClockRegister;
      clocks[warp].resize(std::max(clocks[warp].size(), place + 1));
      clocks[warp][place] = static_cast<std::int64_t>(read.cycle);
    }
    origin = std::min(origin, clocks[warp].at(0));
  }
  for (auto& warp : clocks) {
    for (std::int64_t& clock : warp) clock -= origin;
  }
  return clocks;
}

std::int64_t span_of(const SequenceClocks& clocks) {
  std::int64_t span = 0;
  for (const auto& warp : clocks) span = std::max(span, warp.at(1));
  return span;
}

double error_of(const Sequence& sequence, const SequenceClocks& simulated) {
  return 100 * (static_cast<double>(span_of(simulated)) / static_cast<double>(span_of(sequence.measured)) - 1);
}

double order_error_of(const Sequence& sequence, const SequenceClocks& simulated) {
  const std::vector<std::int64_t> real = sorted_ends(sequence.measured);
  const std::vector<std::int64_t> ours = sorted_ends(simulated);
  std::int64_t off = 0;
  for (std::size_t warp = 0; warp < real.size(); ++warp) off += std::abs(ours[warp] - real[warp]);
  return 100 * static_cast<double>(off) / static_cast<double>(real.back() * std::ssize(real));
}

}  // namespace smsim
