// The fixed-latency pipes of a sub-core. A pipe narrower than a warp holds its input latch for several cycles, and
// the scheduler passes over the warps that need it. Results need no model: the stall counts already wait for them.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "models/core/micro_op.h"
#include "models/core/result_bus.h"
#include "models/support/cycle.h"
#include "models/support/parameters.h"

namespace smsim {

// Opcodes that are timed alike. "IMAD.WIDE" takes every IMAD with that modifier, and wins over "IMAD".
struct OpcodeClassConfig {
  std::vector<std::string> opcodes;
  int interval = 0;

  void declare(Parameters& parameters) {
    parameters.add("opcodes", &opcodes, "The opcodes, each with the modifiers that it must have.");
    parameters.add("interval", &interval, {1, 128}, "cycles", "How long one instruction holds the pipe.");
  }
};

struct PipesConfig {
  OpcodeClassConfig alu;
  std::vector<std::string> alu_lite;
  OpcodeClassConfig fma;
  OpcodeClassConfig fma_heavy;
  OpcodeClassConfig fma_wide;
  OpcodeClassConfig fp16;
  OpcodeClassConfig fp16_mma;
  OpcodeClassConfig fp64;
  OpcodeClassConfig uniform;
  OpcodeClassConfig uniform_move;
  bool fma_lite = false;
  bool fp16_separate = false;
  bool fp64_shared = false;
  int fp64_queue = 0;
  int fp64_latency = 0;
  int uniform_load_latency = 0;
  int second_pass = 0;
  int wide_source_latency = 0;
  int fp64_result_distance = 0;
  int tensor_switch = 0;
  int clock_interval = 0;

  void declare(Parameters& parameters) {
    parameters.section("alu", alu);
    parameters.add("alu_lite.opcodes", &alu_lite, "Opcodes that either the ALU or the FMA pipe's heavy half takes.");
    parameters.section("fma", fma);
    parameters.section("fma_heavy", fma_heavy);
    parameters.section("fma_wide", fma_wide);
    parameters.section("fp16", fp16);
    parameters.section("fp16_mma", fp16_mma);
    parameters.section("fp64", fp64);
    parameters.section("uniform", uniform);
    parameters.section("uniform_move", uniform_move);
    parameters.add("fma_lite", &fma_lite, "Whether the FMA pipe has a second half, for FP32 alone.");
    parameters.add("fp16_separate", &fp16_separate,
                   "Whether FP16 has a pipe of its own, and leaves the FMA pipe free.");
    parameters.add("fp64_shared", &fp64_shared, "Whether the sub-cores share one FP64 unit, which also does DMMA.");
    parameters.add("fp64_queue", &fp64_queue, {1, 64}, "instructions", "Of one sub-core, in that shared unit.");
    parameters.add("fp64_latency", &fp64_latency, {1, 1000}, "cycles",
                   "From the start to the result, where a dependence counter tracks it.");
    parameters.add("uniform_load_latency", &uniform_load_latency, {1, 1000}, "cycles", "The same for LDCU, on a hit.");
    parameters.add("second_pass", &second_pass, {0, 16}, "cycles", "How long a wide multiply freezes the sub-core.");
    parameters.add("wide_source_latency", &wide_source_latency, {0, 8}, "cycles",
                   "Its warp is held until its factors were issued this long ago: it cannot use the bypass.");
    parameters.add("fp64_result_distance", &fp64_result_distance, {1, ResultBus::kFarthest}, "cycles",
                   "A short instruction this long after one of the FP64 pipe would finish with it.");
    parameters.add("tensor_switch", &tensor_switch, {0, 32}, "cycles",
                   "Idle cycles from matrix work to other work on the datapath that it shares with FP64.");
    parameters.add("clock_interval", &clock_interval, {1, 32}, "cycles", "How long a clock read holds the ALU.");
  }
};

class Pipes {
 public:
  explicit Pipes(const PipesConfig& config) : switch_(config.tensor_switch), fp16_in_fma_(!config.fp16_separate) {
    for (int port = 0; port < kPipes; ++port) choices_[port].fill(static_cast<std::uint8_t>(port));
    choices_[static_cast<int>(Port::kEitherAlu)] = {kAlu, kHeavy};
    choices_[static_cast<int>(Port::kFma)] = {config.fma_lite ? kLite : kHeavy, kHeavy};
    if (fp16_in_fma_) choices_[static_cast<int>(Port::kFp16)].fill(kHeavy);
  }

  // A pipe's times leave out the cycles in which the sub-core was frozen.
  Cycle free_at(Port port) const { return free_at_[static_cast<int>(port)]; }
  // The queues' times stand beside them, so that the scheduler reads one table.
  void note_queue(Port port, Cycle free_at) { at(port) = free_at; }

  void accept(Port port, int interval, Cycle now) {
    const auto& choices = choices_[static_cast<int>(port)];
    const int other_half = choices_[static_cast<int>(Port::kFma)][0];
    take(choices[static_cast<int>(free_at_[choices[0]] > now)], interval, now);
    if (port >= Port::kFp16 && port <= Port::kTensor) {
      if (port == Port::kFp16 && fp16_in_fma_ && other_half == kLite) take(kLite, interval, now);
      if (port == Port::kTensor) at(Port::kFp64) = now + interval + switch_;
      if (port == Port::kFp64) at(Port::kTensor) = now + interval;
    }
    const Cycle heavy = free_at_[kHeavy];
    const Cycle other = free_at_[other_half];
    at(Port::kEitherAlu) = std::min(heavy, Cycle{free_at_[kAlu]});
    at(Port::kFma) = std::min(heavy, other);
    if (fp16_in_fma_) at(Port::kFp16) = std::max(heavy, other);
  }

  void postpone(Port port, Cycle cycles) { at(port) += cycles; }

  std::uint64_t busy_cycles(Port port) const { return uses_[static_cast<int>(port)].cycles; }
  std::uint64_t lite_cycles() const { return uses_[kLite].cycles; }
  std::uint64_t lite_instructions() const { return uses_[kLite].instructions; }
  std::uint64_t heavy_instructions() const { return uses_[kHeavy].instructions; }

 private:
  static constexpr int kPipes = static_cast<int>(Port::kXu);
  static constexpr auto kAlu = static_cast<std::uint8_t>(Port::kAlu);
  static constexpr auto kHeavy = static_cast<std::uint8_t>(Port::kFmaHeavy);
  static constexpr std::uint8_t kLite = kPorts;  // no instruction asks for that half alone

  struct Use {
    std::uint64_t instructions = 0;
    std::uint64_t cycles = 0;
  };

  Cycle& at(Port port) { return free_at_[static_cast<int>(port)]; }
  void take(int pipe, int interval, Cycle now) {
    free_at_[pipe] = now + interval;
    ++uses_[pipe].instructions;
    uses_[pipe].cycles += interval;
  }

  std::array<Cycle, kLite + 1> free_at_{};
  std::array<std::array<std::uint8_t, 2>, kPipes> choices_{};  // a port's pipe, and the one to take if that is busy
  int switch_;
  bool fp16_in_fma_;
  std::array<Use, kLite + 1> uses_{};
};

}  // namespace smsim
