// Follows where a program's memory lies from launch to launch.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "models/memory/residence.h"
#include "traces/capture/folder.h"

namespace smsim {

class ResidenceTracker {
 public:
  // Managed memory is on the host where it is not as the last kernel left it, or was not zero before any ran, unless it
  // has been prefetched.
  Residence before(const capture::Record& launch, std::span<const capture::Region> regions);
  // Once `regions` say what it wrote.
  void after(const capture::Record& launch, std::span<const capture::Region> regions);
  // Both, for a capture's launches in order. Those that are passed over still count. Throws InputError.
  Residence next(const capture::Folder& folder, const capture::Record& launch,
                 std::span<const capture::Region> regions);

 private:
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> on_gpu_;  // hashes, by process and chunk's address
  std::optional<std::vector<capture::Record>> launches_;                   // read only for managed memory
  std::uint64_t next_index_ = 0;
};

}  // namespace smsim
