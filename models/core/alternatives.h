// The parts of a sub-core that no GPU has, put together as the configuration asks (docs/designs.md). A sub-core that
// needs none of them has no such object, and pays one test of a pointer wherever it would call one.
#pragma once

#include <memory>
#include <optional>

#include "models/core/lowering.h"
#include "models/core/operands/deep_reuse_cache.h"
#include "models/core/operands/operand_collectors.h"
#include "models/core/operands/register_file_cache.h"
#include "models/core/operands/register_hierarchy.h"
#include "models/core/warp.h"

namespace smsim {

struct RegisterPlan {
  RegisterPlan(const sass::Program& program, std::span<const MicroOp> ops, std::span<const sass::RegisterUse> uses,
               const OperandConfig& config);

  std::vector<RegisterFlow> flows;
  std::vector<RegisterAllocation> allocations;  // empty unless the compiler manages a cache
};

class Alternatives {
 public:
  // Null for the hardware's design.
  static std::unique_ptr<Alternatives> of(const SmConfig& config, const MicroProgram& program);
  Alternatives(const SmConfig& config, const MicroProgram& program);

  // Null for the hardware's.
  WarpPolicy* policy() const { return policy_.get(); }
  void admit(int slot);

  // The instruction that the warp issues, with only the reads that are left for RegisterFile.
  [[gnu::noinline]] const MicroOp& gather(int slot, const Warp& warp, Cycle now);
  // Of that instruction.
  const OperandCollectors::Delay& delay() const { return delay_; }
  // The warp now stands before its next instruction. `far_until` is when it has what that needs of global memory.
  void issued(int slot, const Warp& warp, Cycle far_until, Cycle now);

  void report(Metrics& metrics) const;

 private:
  ReadMask read_caches(int slot, const MicroOp& op);
  bool waits_long(int slot, const Warp& warp, Cycle now) const;

  const MicroProgram* program_;
  const RegisterPlan* plan_;
  std::unique_ptr<WarpPolicy> policy_;
  std::optional<DeepReuseCache> reuse_;
  std::optional<RegisterFileCache> cache_;
  std::optional<OperandCollectors> collectors_;
  WarpMask asynchronous_ = 0;  // they may have an instruction in AsyncUnits
  OperandCollectors::Delay delay_;
  RegisterFileCounters bank_counters_;
  RegisterCacheCounters cache_counters_;
  MicroOp rest_;
};

}  // namespace smsim
