#pragma once

#include <cstring>
#include <sstream>
#include <string>
#include <vector>

#include "support/memory_trace.h"
#include "traces/exec/executor.h"
#include "traces/format/stream_reader.h"
#include "traces/support/error.h"

namespace smsim::testing {

// A launch, run to its end.
class Execution {
 public:
  explicit Execution(Launch launch, const ExecutorOptions& options = {.sm_count = 132, .resident_blocks = 132})
      : launch_(std::move(launch)), trace_(launch_.kernel) {
    Executor executor(launch_, options);
    while (auto frame = executor.next_frame()) {
      ++frames;
      trace_.add(std::move(*frame));
    }
    departure = executor.departure();
  }

  template <class Visit>
  void for_each_step(std::uint64_t block, int warp, Visit visit) const {
    MemoryTrace replay = trace_;
    BlockPieces pieces;
    pieces.open(replay, block);
    StreamReader reader;
    reader.open(pieces, warp, launch_.kernel.program.code.size());
    while (reader.advance()) visit(launch_.kernel.program.code[reader.step().index], reader.step());
  }

  // The steps with this opcode. Their accesses keep all but the packed offsets.
  std::vector<Step> steps(std::string_view opcode, std::uint64_t block = 0, int warp = 0) const {
    std::vector<Step> found;
    for_each_step(block, warp, [&](const sass::Instruction& instruction, const Step& step) {
      if (instruction.opcode == opcode) found.push_back(step);
    });
    return found;
  }

  std::uint64_t instructions() const {
    std::uint64_t count = 0;
    for (std::uint64_t block = 0; block < launch_.kernel.grid.count(); ++block) {
      for (int warp = 0; warp < launch_.kernel.warps_per_block(); ++warp) {
        for_each_step(block, warp, [&](const auto&...) { ++count; });
      }
    }
    return count;
  }

  std::vector<std::uint32_t> out() const {
    const auto& bytes = std::ranges::find(launch_.allocations, "out", &Allocation::name)->bytes;
    std::vector<std::uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    return words;
  }

  int frames = 0;
  std::optional<std::string> departure;

 private:
  Launch launch_;
  MemoryTrace trace_;
};

inline constexpr std::uint64_t kOut = 0x7f00'0000'0000;

// A kernel from lines of SASS. It starts with R0 = its thread, R1 = its block, R2 = `out`, a buffer of 256 zero words,
// and R4 = its thread's word of that. A line `name:` is a label.
inline Launch assemble(const std::string& listing, std::uint32_t threads = 32, std::uint32_t blocks = 1) {
  std::istringstream input(
      "S2R R0, SR_TID.X\nS2R R1, SR_CTAID.X\nLDC.64 R2, c[0x0][0x210]\n"
      "IMAD.WIDE R4, R0, 0x4, R2\n" +
      listing + "\nEXIT");
  std::vector<std::string> lines;
  std::map<std::string, std::size_t> labels;
  for (std::string line; std::getline(input >> std::ws, line);) {
    if (line.ends_with(':')) {
      labels[line.substr(0, line.size() - 1)] = lines.size() * sass::kInstructionBytes;
    } else {
      lines.push_back(line);
    }
  }
  Launch launch;
  for (const std::string& line : lines) {
    const std::size_t last = line.rfind(' ') + 1;
    const auto label = labels.find(line.substr(last));
    std::ostringstream text;
    if (label == labels.end()) {
      text << line;
    } else {
      text << line.substr(0, last) << "0x" << std::hex << label->second;
    }
    launch.kernel.program.code.push_back(sass::parse_instruction(text.str()));
    launch.kernel.program.code.back().control.stall = 2;
  }
  launch.kernel.program.name = "probe";
  launch.kernel.program.architecture = 90;
  launch.kernel.block.x = threads;
  launch.kernel.grid.x = blocks;
  launch.kernel.static_shared = 1024;
  launch.parameter_offset = 0x210;
  launch.parameters.resize(sizeof kOut);
  std::memcpy(launch.parameters.data(), &kOut, sizeof kOut);
  launch.allocations.push_back({"out", kOut, std::vector<std::byte>(1024)});
  return launch;
}

inline std::string fault_of(Launch launch, const ExecutorOptions& options = {}) {
  try {
    const Execution execution(std::move(launch), options);
  } catch (const KernelFault& fault) {
    return fault.what();
  }
  return "(no fault)";
}

}  // namespace smsim::testing
