#include "traces/launch/host_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

#include "traces/support/error.h"

namespace smsim {

void check_fits_host(std::uint64_t bytes) {
  const std::uint64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  if (bytes > installed) {
    throw InputError(
        fmt::format("the launch needs {} MiB of memory, and this machine has {}", bytes >> 20, installed >> 20));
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
