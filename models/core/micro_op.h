// A static instruction as the timing model sees it.
#pragma once

#include <array>
#include <cstdint>

#include "models/async/async_instruction.h"
#include "models/lsu/lsu_instruction.h"
#include "traces/sass/instruction.h"

namespace smsim {

// What must have room for an instruction to issue.
enum class Port : std::uint8_t {
  kNone,
  kAlu,
  kEitherAlu,  // it, or the one in the FMA pipe's heavy half
  kFma,        // either half
  kFmaHeavy,
  kFp16,  // both halves, unless it is a pipe of its own
  kFp64,
  kTensor,
  kUniform,
  kCbu,
  kXu,  // this and the rest are queues
  kFp64Unit,
  kAdu,
  kLsuShared,
  kLsuGlobal,  // the same queue; a full one counts as another stall
  kTexture,
};
inline constexpr int kPorts = static_cast<int>(Port::kTexture) + 1;

// What an instruction does to the machine beyond taking its port.
enum class Action : std::uint8_t {
  kNone,
  kDelayedResult,  // a counter is held for `latency` cycles
  kBranch,
  kConverge,  // the convergence unit picks the lanes that go on
  kWaitCounter,
  kSleep,
  kReleaseDependents,  // these two are only noted, for programmatic dependent launch
  kAwaitPrerequisites,
  kDrain,  // waits for the warp's instructions in the LSU
  kFence,  // goes through the LSU, and the warp waits for it. This and the rest join a queue
  kIndirectBranch,
  kSpecialFunction,
  kFp64Request,
  kAduRequest,
  kConstantLoad,
  kBarrierSync,
  kBarrierArrive,
  kLsuRequest,
  kAsync,  // AsyncUnits takes it
};

// Nsight Compute's sm__inst_executed_pipe_* counters. The two FMA halves are counted by the pipes.
enum class Tally : std::uint8_t {
  kNone,
  kAdu,
  kAlu,
  kCbu,
  kFma,
  kFp16,
  kFp64,
  kLsu,
  kTensor,
  kTex,
  kTma,
  kUniform,
  kXu
};
inline constexpr std::array kTallyNames{"",    "adu",    "alu", "cbu", "fma",     "fp16", "fp64",
                                        "lsu", "tensor", "tex", "tma", "uniform", "xu"};

struct RegisterRead {
  static constexpr int kLastSlot = 15;
  static constexpr int kFarthestProducer = 7;

  std::uint8_t reg = 0;
  std::uint8_t latch = 0;         // position * ReuseCache::kMostBanks + bank
  std::uint8_t first : 4 = 0;     // the first read that names this register; of a matrix instruction, its slot
  std::uint8_t producer : 3 = 0;  // instructions back to a short pipe's write of it, which may not be in the bank yet
  bool keep : 1 = false;          // the reuse flag
};

struct alignas(64) MicroOp {
  static constexpr int kMostReads = 10;
  static constexpr std::uint32_t kNoConstant = ~0U;

  sass::Control control;
  std::uint16_t latency = 0;
  Port port = Port::kNone;
  Action action = Action::kNone;
  Tally tally = Tally::kNone;
  AsyncKind async = AsyncKind::kMbarrier;
  std::uint8_t stall = 1;     // cycles to the warp's next issue, with the yield flag's share
  std::uint8_t interval = 1;  // cycles for which it holds its pipe
  std::uint8_t read_count = 0;
  std::uint8_t read_window = 0;      // cycles
  std::uint8_t result_distance = 0;  // of a long pipe: its booking of the result bus
  std::uint8_t result_cycles = 0;
  std::uint8_t counter_limit = 0;  // DEPBAR: how many may still hold `waited_counter`
  std::uint8_t waited_counter = sass::kNoCounter;
  std::uint8_t counter_set = 0;  // DEPBAR: further counters that must be zero
  bool special : 1 = false;      // it takes two passes, or books the result bus
  bool two_passes : 1 = false;
  bool short_result : 1 = false;   // a short pipe writes a register for it
  bool repeats_reads : 1 = false;  // several operands name one register
  bool bypassed : 1 = false;       // some operand has a `producer`
  bool exits : 1 = false;
  bool reads_clock : 1 = false;
  bool waits_for_barrier : 1 = false;
  bool long_latency : 1 = false;  // its counters stall a warp as long_scoreboard
  LsuInstruction lsu;
  std::uint32_t constant = kNoConstant;  // bank << 16 | offset of its constant operand
  std::array<RegisterRead, kMostReads> reads;
};
static_assert(sizeof(MicroOp) == 64);

}  // namespace smsim
