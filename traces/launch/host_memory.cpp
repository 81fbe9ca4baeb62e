#include "traces/launch/host_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <memory>

#include "traces/support/error.h"
#include "traces/support/limits.h"

namespace smsim {

void check_fits_host(std::uint64_t bytes) {
  if (bytes > limit(Limit::kMemory)) {
    throw InputError(fmt::format("the launch needs {} MiB of memory, past {}", ((bytes - 1) >> 20) + 1,
                                 limit_in_words(Limit::kMemory)));
  }
}

std::vector<std::byte> allocate_zeroed(std::uint64_t bytes) {
  check_fits_host(bytes);
  std::vector<std::byte> memory;
  memory.reserve(bytes);
  // Huge pages spare most of the page faults of filling it, and the TLB misses of a kernel's scattered accesses.
  void* start = memory.data();
  std::size_t rest = bytes;
  if (std::align(kPageBytes, kPageBytes, start, rest) != nullptr)
    madvise(start, rest / kPageBytes * kPageBytes, MADV_HUGEPAGE);
  memory.resize(bytes);
  return memory;
}

}  // namespace smsim
