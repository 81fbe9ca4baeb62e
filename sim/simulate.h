// From an input file to results: executes or replays each kernel and times it. Throws InputError and KernelFault.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/gpu_config.h"
#include "sim/kernel_result.h"
#include "sim/projection.h"
#include "traces/capture/choice.h"
#include "traces/capture/verdict.h"

namespace smsim {

class Inspector;

struct Job {
  std::filesystem::path input;        // a launch file, a capture or a trace
  std::optional<std::string> gpu;     // a name or a file; by default, the one for the code's architecture
  std::vector<std::string> settings;  // "key=value"
  std::optional<std::string> kernel;  // these three as in capture::Choice
  std::optional<std::string> range;
  std::optional<int> first;
  int threads = 1;
  bool cold = false;
  bool warm = false;  // each kernel is timed after a run of itself
  bool sample = false;
  int energy_interval = 0;
  bool tick_every_cycle = false;
  std::optional<std::filesystem::path> dump_buffers;
  std::optional<std::filesystem::path> cubin;  // the code of an Accel-Sim trace
  std::function<void(const std::string& kernel, double done)> progress;
  Inspector* inspector = nullptr;
  Projection* projection = nullptr;
  const std::atomic<bool>* interrupted = nullptr;

  capture::Choice choice() const { return {kernel, range, first}; }
};

struct Results {
  struct Entry {
    std::size_t index = 0;  // in launch order
    KernelResult kernel;
    // The rest is for a capture.
    std::string error{};   // where it failed, `kernel` has only its name and shape
    bool damaged = false;  // the error lies in the capture's files
    std::optional<capture::Check> check{};
    std::vector<std::string> ranges{};
    std::uint64_t stream = 0;
    std::vector<std::string> unmodelled{};
    double start_ns = 0;  // where kernels overlap as far as their order allows
    double end_ns = 0;

    std::string_view outcome() const {
      if (check) return check->verdict();
      return kernel.partial ? "partial" : kernel.sampled ? "sampled" : "failed";
    }
  };

  GpuConfig gpu;
  std::vector<std::string> settings;
  std::vector<Entry> kernels;
  std::optional<std::string> captured_on;  // the real GPU, where the input is a capture
  bool sampled = false;
  double host_seconds = 0;
  std::optional<Projection> projection;

  bool partial() const { return !kernels.empty() && kernels.back().kernel.partial; }
};

Results simulate(const Job& job);

// Executes the job's launch file or capture and saves its trace, with no timing. Returns the size of the file.
std::uint64_t save_trace(const Job& job, const std::filesystem::path& output);

}  // namespace smsim
