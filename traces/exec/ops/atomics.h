// The arithmetic that atomics share with asynchronous reductions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace smsim::exec {

struct Reduction {
  enum class Operation : std::uint8_t {
    kAdd,
    kMin,
    kMax,
    kIncrement,
    kDecrement,
    kAnd,
    kOr,
    kXor,
    kExchange,
    kSwap,
    kStoreIf
  };
  enum class Type : std::uint8_t { kUnsigned, kSigned, kF32, kF64, kF16, kBf16 };

  // Combines each element of `values` into `target`.
  void apply(std::byte* target, const std::byte* values, std::size_t size) const;

  Operation operation = Operation::kAdd;
  Type type = Type::kUnsigned;
  std::uint8_t bytes = 4;  // of an element
  bool flushes = false;    // single-precision subnormals
};

}  // namespace smsim::exec
