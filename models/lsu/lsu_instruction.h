#pragma once

#include <cstdint>

namespace smsim {

enum class LsuKind : std::uint8_t {
  kLoad,
  kStore,
  kAtomic,
  kReduction,   // an atomic with no result
  kMatrixLoad,  // LDSM; STSM is a store
  kCopy,        // LDGSTS
  kCopyCommit,  // LDGDEPBAR
  kExchange,    // passes the data stage and touches no memory: SHFL, MOVM, S2R
  kFence,
  kInvalidate,
};

// The static side of an instruction that goes through the load/store unit.
struct LsuInstruction {
  LsuKind kind = LsuKind::kLoad;
  std::uint8_t operands : 7 = 0;  // 32-bit registers to read
  bool half_rate : 1 = false;     // a compare-and-swap, or an atomic on doubles
  std::uint8_t passes = 1;        // of the data stage, for each wavefront
  std::uint8_t results : 3 = 0;
  std::uint8_t result_bank : 4 = 0;
  bool has_data : 1 = false;  // some of the operands are data rather than an address
  bool bypass : 1 = false;    // must come from L2, whatever L1 holds
  bool combines : 1 = false;  // an atomic whose lanes on one word go in one pass
  bool system_scope : 1 = false;
  bool floating : 1 = false;  // an atomic on floating-point numbers
  bool texture : 1 = false;   // takes the texture path, where `passes` counts its results
  bool sampled : 1 = false;   // there, by float coordinates
  bool surface : 1 = false;
  bool conflict_free : 1 = false;  // by a Relief
};

}  // namespace smsim
