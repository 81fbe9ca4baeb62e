#include "sim/explain/loop_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "traces/format/async_notes.h"
#include "traces/format/from_code.h"
#include "traces/format/stream_writer.h"
#include "traces/sass/generations.h"
#include "traces/support/error.h"
#include "traces/support/text.h"

namespace smsim::explain {
namespace {

bool is_wgmma(const MicroOp& op) {
  return op.action == Action::kAsync && (op.async == AsyncKind::kWgmma || op.async == AsyncKind::kWgmmaCommit);
}

bool touches_memory(const MicroOp& op) {
  return op.action == Action::kLsuRequest && !op.lsu.texture && op.lsu.kind <= LsuKind::kCopy;
}

bool is_local(const sass::Instruction& instruction) {
  return instruction.opcode == "LDL" || instruction.opcode == "STL";
}

// A matrix has eight rows, and a lane names each.
LaneMask accessing_lanes(const sass::Instruction& instruction) {
  if (!instruction.opcode.ends_with("SM") || instruction.has("4")) return kAllLanes;
  return instruction.has("2") ? 0xffff : 0xff;
}

class LoopWriter {
 public:
  LoopWriter(const Kernel& kernel, const std::vector<MicroOp>& ops, const LoopOptions& options,
             const SharedAddresses& shared)
      : kernel_(kernel), ops_(ops), options_(options), shared_(shared) {}

  void step(StreamWriter& writer, std::uint32_t index) {
    const sass::Instruction& instruction = kernel_.program.code[index];
    const MicroOp& op = ops_[index];
    writer.begin(index, kAllLanes);
    const bool never = instruction.guard.predicate == sass::kTruePredicate && instruction.guard.invert;
    if (never || (op.exits && !instruction.guard.always())) {
      writer.guard(0);
    } else if (op.action == Action::kBarrierSync) {
      writer.note(NoteKind::kBarrier, {0, 0});
    } else if (is_wgmma(op)) {
      std::vector<std::uint64_t> words;
      const bool a_in_registers =
          instruction.operands.size() > 1 && instruction.operands[1].kind == sass::OperandKind::kRegister;
      notes::encode(wgmma_note(instruction, a_in_registers), words);
      writer.note(NoteKind::kMma, words);
    } else if (touches_memory(op)) {
      access(writer, index);
    }
    writer.finish();
  }

 private:
  void access(StreamWriter& writer, std::uint32_t index) {
    const sass::Instruction& instruction = kernel_.program.code[index];
    const MicroOp& op = ops_[index];
    const int bytes = instruction.opcode.ends_with("SM") ? 16 : bytes_of_lane(instruction);
    const auto write = [&](Space space, std::uint64_t base, std::uint64_t stride) {
      PerLane<std::uint64_t> addresses;
      for (int lane = 0; lane < kLanes; ++lane) addresses[lane] = base + lane * stride;
      writer.access(space, bytes, accessing_lanes(instruction), addresses);
    };
    if (is_local(instruction)) return write(Space::kLocal, 0, 0);
    if (op.port == Port::kLsuGlobal) {
      const bool hits = options_.memory == Level::kL1 &&
                        (op.lsu.kind == LsuKind::kLoad || op.lsu.kind == LsuKind::kCopy) && !op.lsu.bypass;
      const std::uint64_t size = std::max(bytes * kLanes, kLineBytes);
      next_ = (next_ + size - 1) / size * size;
      if (options_.memory != Level::kDram) next_ %= kLoopBytesInL2;
      write(Space::kGlobal, kLoopMemory + (hits ? 0 : std::exchange(next_, next_ + size)), bytes);
    }
    if (const auto known = shared_.find(index); known != shared_.end()) {
      writer.access(Space::kShared, bytes, accessing_lanes(instruction), known->second);
    } else if (uses_shared_memory(op)) {
      write(Space::kShared, 0, options_.shared == SharedLanes::kBroadcast && op.lsu.kind == LsuKind::kLoad ? 0 : bytes);
    }
  }

  const Kernel& kernel_;
  const std::vector<MicroOp>& ops_;
  const LoopOptions& options_;
  const SharedAddresses& shared_;
  std::uint64_t next_ = 0;
};

}  // namespace

std::vector<std::uint32_t> path_through(const sass::Program& program, const Loop& loop) {
  // From the end back: where each instruction goes on to, if it can reach the end.
  std::vector<std::uint32_t> next(loop.size(), kNowhere);
  const auto leads_on = [&](std::uint32_t index) { return index == loop.tail || next[index - loop.head] != kNowhere; };
  for (std::uint32_t index = loop.tail; index-- > loop.head;) {
    const std::uint32_t target = branch_target(program, index);
    if (target > index && target <= loop.tail && leads_on(target)) next[index - loop.head] = target;
    if (falls_through(program.code[index]) && leads_on(index + 1)) next[index - loop.head] = index + 1;
  }
  if (!leads_on(loop.head))
    throw InputError(fmt::format("no path leads from {} to {}", address_of(loop.head), address_of(loop.tail)));
  std::vector<std::uint32_t> path{loop.head};
  while (path.back() != loop.tail) path.push_back(next[path.back() - loop.head]);
  return path;
}

MemoryTrace loop_trace(const Kernel& kernel, const std::vector<MicroOp>& ops, const std::vector<std::uint32_t>& path,
                       int trips, const LoopOptions& options, const SharedAddresses& shared) {
  LoopWriter steps(kernel, ops, options, shared);
  std::vector<StreamWriter> writers(kernel.warps_per_block());
  for (int trip = 0; trip < trips; ++trip) {
    for (StreamWriter& writer : writers) {
      for (const std::uint32_t index : path) steps.step(writer, index);
    }
  }
  Frame frame{0, true, {}};
  for (StreamWriter& writer : writers) frame.warps.push_back(writer.take_last_piece());
  MemoryTrace trace(kernel);
  trace.add(std::move(frame));
  return trace;
}

std::vector<std::string> assumptions_of(const sass::Program& program, const std::vector<MicroOp>& ops,
                                        const std::vector<std::uint32_t>& path, const LoopOptions& options,
                                        const SharedAddresses& shared) {
  std::vector<std::string> said;
  const auto say_if = [&](auto applies, const std::string& text) {
    if (std::ranges::any_of(path, [&](std::uint32_t index) { return applies(program.code[index], ops[index]); }))
      said.push_back(text);
  };
  using Text = const sass::Instruction&;
  using Op = const MicroOp&;
  const char* const level = options.memory == Level::kL1   ? "hit in L1, or in L2 where they bypass it"
                            : options.memory == Level::kL2 ? "miss L1 and hit in L2"
                                                           : "come from DRAM, which no other SM uses";
  say_if([](Text text, Op op) { return touches_memory(op) && op.port == Port::kLsuGlobal && !is_local(text); },
         fmt::format("Global and generic accesses are coalesced, and loads {} (--memory).", level));
  if (!shared.empty()) {
    said.push_back(
        fmt::format("The addresses of {} follow from the code, in a block of one dimension; every warp and trip has "
                    "the first warp's (--shared).",
                    counted(shared.size(), "shared access", "es")));
  }
  say_if([&](Text text, Op op) { return uses_shared_memory(op) && !shared.contains(&text - program.code.data()); },
         options.shared == SharedLanes::kBroadcast
             ? "All lanes of a shared load name one address, and other shared accesses have no conflicts (--shared)."
             : fmt::format("Each lane of {} shared access has its own address, with no bank conflicts (--shared).",
                           shared.empty() ? "a" : "any other"));
  say_if([](Text text, Op) { return is_local(text); }, "Local accesses hit in L1.");
  say_if([](Text, Op op) { return op.lsu.texture; }, "Texture and surface instructions fetch no texels.");
  say_if([](Text, Op op) { return op.action == Action::kConstantLoad; },
         "All lanes of a constant load name one address, which hits.");
  if (said.empty()) said.emplace_back("Nothing about memory: no load or store is in the loop.");
  say_if(
      [&](Text text, Op op) {
        return (op.action == Action::kBranch || op.action == Action::kIndirectBranch) &&
               &text != &program.code[path.back()] && text.opcode != "WARPSYNC";
      },
      "No lanes diverge. Inside the loop, conditional branches, calls and exits are not taken, so an inner loop runs "
      "once.");
  say_if([](Text text, Op op) { return !text.guard.always() && op.action != Action::kBranch; }, "Every guard holds.");
  say_if([](Text, Op op) { return op.action == Action::kBarrierSync; }, "Every barrier is for all the warps.");
  say_if([](Text, Op op) { return op.action == Action::kSleep; }, "Sleeps take no time.");
  say_if(
      [](Text, Op op) {
        return op.action == Action::kAsync && !is_wgmma(op) && op.async != AsyncKind::kWarpgroupArrive &&
               op.async != AsyncKind::kWarpgroupWait;
      },
      "Mbarriers are open at once. TMA and tcgen05 are not timed, as registers hold their shapes: use `smsim "
      "explain`.");
  if (!sass::has_control_bits(program))
    said.emplace_back(
        "The text has no control bits, so a scoreboard stands in for the compiler's; `cuobjdump -sass` prints them.");
  return said;
}

}  // namespace smsim::explain
