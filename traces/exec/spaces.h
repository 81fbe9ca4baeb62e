// The storage behind the address spaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "traces/exec/executor.h"
#include "traces/launch/launch.h"

namespace smsim::exec {

// Generic addresses. A GPU's differ from process to process.
inline constexpr std::uint64_t kSharedWindow = 0x7d00'0000'0000;    // 4 GiB: rank << 24 | offset
inline constexpr std::uint64_t kLocalWindow = 0x7d01'0000'0000;     // 16 MiB
inline constexpr std::uint64_t kConstantWindow = 0x7d02'0000'0000;  // bank << 16 | offset, readable as global memory

inline constexpr std::uint32_t kWindowBytes = 1 << 24;  // of one block's shared or one thread's local addresses
inline constexpr std::uint32_t kReservedSharedBytes = 0x400;
inline constexpr std::uint32_t kStackTop = 0xfffdc0;
inline constexpr std::uint32_t kConstantBankBytes = 1 << 16;

// A block's shared memory, with the driver's part, as SR_SMEMSZ gives it.
std::uint32_t shared_bytes(const Kernel& kernel);

class ConstantBanks {
 public:
  static constexpr int kCount = 18;
  // Where a cooperative launch keeps its grid barrier.
  static constexpr std::uint64_t kWorkspace = kConstantWindow + (std::uint64_t{1} << 30);

  ConstantBanks(const Launch& launch, const ExecutorOptions& options);

  // All banks, each padded with zeros to its full size.
  std::span<std::byte> bytes() { return bytes_; }
  // `address` is bank << 16 | offset. Past the last bank, hardware reads 0.
  std::uint64_t read(std::uint64_t address, int size) const;

 private:
  std::vector<std::byte> bytes_;
};

class GlobalMemory {
 public:
  struct Region {
    std::uint64_t address = 0;
    std::span<std::byte> bytes;
    std::string_view name;
    bool writable = true;

    bool holds(std::uint64_t first, std::uint64_t size) const {
      return size <= bytes.size() && first - address <= bytes.size() - size;
    }
  };

  GlobalMemory(Launch& launch, ConstantBanks& constants);

  // The region in which an access starts, or else the nearest below it, or else the first.
  const Region& near(std::uint64_t address) const {
    std::size_t first = 0;
    for (std::size_t count = regions_.size(); count > 1; count -= count / 2) {
      first += regions_[first + count / 2].address <= address ? count / 2 : 0;
    }
    return regions_[first];
  }
  // The host's copy of `size` bytes. Throws Fault unless they lie in one region.
  std::byte* at(std::uint64_t address, std::uint64_t size, bool writing) const;
  // Adds zeroed memory that belongs to the executor.
  void add(std::uint64_t address, std::size_t size, std::string_view name);

 private:
  void insert(const Region& region);

  std::vector<Region> regions_;  // ascending
  std::vector<std::vector<std::byte>> owned_;
};

// The local memory of a warp's threads. It grows down from the window's top as it is touched.
class Stack {
 public:
  static constexpr std::uint32_t kMostBytes = 512 << 10;  // of a thread, as on the GPU
  static constexpr std::uint32_t kChunk = 16;             // the widest access; lanes interleave by this much

  // Where a thread's byte at local `address` lies in data().
  static std::uint32_t offset(std::uint32_t address, int lane) {
    return ((kStackTop - 1 - address) / kChunk * kLanes + lane) * kChunk + address % kChunk;
  }
  // Makes room down to local address `lowest`, and returns how many bytes of the host's that took.
  std::size_t reach(std::uint32_t lowest);
  std::byte* data() { return bytes_.data(); }
  bool reaches(std::uint32_t address) const { return offset(address, 0) < bytes_.size(); }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace smsim::exec
