// What a capture says of one launch (docs/capture-format.md). Contents are named by their hashes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "traces/support/dim3.h"
#include "traces/support/host_copy.h"

namespace smsim::capture {

inline constexpr std::uint64_t kChunkBytes = 256 << 10;

enum class Place : std::uint8_t { kDevice, kHost, kManaged, kCompressible, kVariable };
inline constexpr std::array kPlaceNames{"device", "host", "managed", "compressible", "variable"};

// An allocation, or a variable of the kernel's module.
struct Region {
  Place place = Place::kDevice;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string symbol{};                          // of a variable
  std::vector<std::string> before{};             // each chunk, as the kernel found it
  std::map<std::size_t, std::string> written{};  // the chunks that it changed, as it left them

  bool holds(std::uint64_t pointer) const { return pointer - address < bytes; }
  // The symbol, or the like of "device_7f3c40000000".
  std::string name() const;
};

// cudaAccessPolicyWindow.
struct AccessPolicy {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  double hit_ratio = 0;
  int hit = 0;  // 0 normal, 1 streaming, 2 persisting
  int miss = 0;
  std::uint64_t set_aside = 0;  // cudaLimitPersistingL2CacheSize
};

// A launch's index for each stream: that one, and so all before it there.
using LatestLaunches = std::map<std::uint64_t, std::uint64_t>;

// The bytes from each address on.
using Extents = std::map<std::uint64_t, std::uint64_t>;

// Adds those bytes, or takes back the extents that start among them.
void note_prefetch(Extents& prefetched, std::uint64_t address, std::uint64_t bytes, bool to_gpu);

struct Record {
  std::uint64_t index = 0;  // among all the program's launches, captured or not
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;
  std::uint32_t dynamic_shared = 0;
  bool cooperative = false;
  bool programmatic = false;     // it may start before the kernel before it ends
  std::optional<int> carve_out;  // the share of L1 that it prefers for shared memory, in percent
  std::optional<AccessPolicy> access_policy;
  int priority = 0;
  Extents prefetched;            // managed memory that the program sent to the GPU since the last launch of the capture
  std::vector<HostCopy> copied;  // each copy and fill since the launch before; only `smsim exec` notes them

  std::string gpu;
  std::uint64_t process = 0;
  std::uint64_t stream = 0;
  std::optional<LatestLaunches> after;  // what must have ended; where unknown, every earlier launch
  bool in_graph = false;
  std::vector<std::string> ranges;  // NVTX, outermost first

  std::string parameters;  // the bytes themselves
  std::string cubin;
  std::string memory;     // the list of regions
  std::string gpu_error;  // the kernel faulted, so what it wrote is not known
  std::string missing;    // why it has no code and memory
};

// The percentage that a cudaFuncCache stands for, as in cuda_occupancy.h.
std::optional<int> carve_out_of_cache(int preference);

// Whether an aligned word of `bytes` is an address in `region`.
bool points_into(std::string_view bytes, const Region& region);

}  // namespace smsim::capture
