#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace smsim {

// The driver starts each large allocation on such a boundary.
inline constexpr std::uint64_t kPageBytes = 2 << 20;

constexpr std::uint64_t round_up_to_page(std::uint64_t bytes) {
  return (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
}

// Throws InputError where this machine could not hold so many bytes.
void check_fits_host(std::uint64_t bytes);
// The host's copy of some GPU memory.
std::vector<std::byte> allocate_zeroed(std::uint64_t bytes);

}  // namespace smsim
