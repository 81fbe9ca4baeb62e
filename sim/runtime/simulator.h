// The simulated GPU as the runtime sees it: its sizes, and kernels run one after another.
#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "sim/runtime/module.h"
#include "sim/schedule.h"
#include "traces/capture/record.h"

namespace smsim {
class DeviceHeap;
}

namespace smsim::runtime {

struct Sizes {
  std::string name;
  int architecture = 0;
  int sm_count = 0;
  int sm_khz = 0;
  int dram_khz = 0;
  int bus_bits = 0;
  int l2_bytes = 0;
  int threads = 0;  // these are of one SM
  int blocks = 0;
  int registers = 0;
  int shared = 0;
  int reserved_shared = 0;  // of a block
  int f32_per_f64 = 0;
  double dram_bytes_per_ns = 0;
  double link_bytes_per_ns = 0;
  double launch_ns = 0;
};

class Simulator {
 public:
  // One launch. `launch` and `record` have its shape and parameters.
  struct Request {
    Launch& launch;
    capture::Record& record;
    Module& module;
    const std::vector<DeviceMemory::Buffer>& memory;
    DeviceHeap* heap;
    std::FILE* printed;
  };

  // From the settings. Throws InputError.
  Simulator();
  ~Simulator();

  const Sizes& sizes() const { return sizes_; }
  // Both are 0 where none fits.
  int blocks_per_sm(const Kernel& kernel) const;
  std::uint64_t blocks_at_once(const Kernel& kernel) const;

  // Numbers the launch, runs it, and returns how it goes alone. Throws InputError and KernelFault.
  Course run(const Request& request);
  void note_failure(const capture::Record& record, const std::string& message);
  void note_copy(std::uint64_t address, std::uint64_t bytes);
  void note_prefetch(std::uint64_t address, std::uint64_t bytes, bool to_gpu);
  // Writes the report, and finishes the capture.
  void finish();

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
  Sizes sizes_;
};

}  // namespace smsim::runtime
