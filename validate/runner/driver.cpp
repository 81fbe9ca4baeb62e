#include "validate/runner/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "traces/support/error.h"
#include "validate/runner/nvml.h"

namespace smsim::validate {
namespace {

constexpr int kNotReady = 600;
constexpr int kFirstDevice = 0;

// CUdevice_attribute.
constexpr std::array<std::pair<const char*, int>, 13> kAttributes{{
    {"max_sm_clock_khz", 13},
    {"sm_count", 16},
    {"ecc", 32},
    {"max_dram_clock_khz", 36},
    {"dram_bus_bits", 37},
    {"l2_bytes", 38},
    {"threads_per_sm", 39},
    {"compute_major", 75},
    {"compute_minor", 76},
    {"shared_bytes_per_sm", 81},
    {"registers_per_sm", 82},
    {"shared_bytes_per_block", 97},
    {"blocks_per_sm", 106},
}};

// Only NVML knows it. Empty without that.
std::string driver_release() {
  constexpr unsigned kRoom = 80;
  const Nvml nvml;
  std::array<char, kRoom> release{};
  if (nvml.status_of("nvmlInit_v2") == 0) nvml.status_of("nvmlSystemGetDriverVersion", release.data(), kRoom);
  return release.data();
}

}  // namespace

Driver::Driver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
  if (library_ == nullptr) {
    throw InputError(
        fmt::format("measuring needs an NVIDIA GPU and its driver ({}). Measure on a machine that has them; `smsim "
                    "calibrate --fit-only --measurements DIR` and `smsim validate` need neither",
                    dlerror()));
  }
  try {
    call("cuInit", 0U);
    call("cuCtxSetCurrent", get("cuDevicePrimaryCtxRetain", kFirstDevice));
    for (const auto& [name, attribute] : kAttributes)
      device_[name] = get<int>("cuDeviceGetAttribute", attribute, kFirstDevice);
    device_["dram_bytes"] = static_cast<double>(get<std::size_t>("cuDeviceTotalMem_v2", kFirstDevice));
    device_["cuda_version"] = get<int>("cuDriverGetVersion");
  } catch (const DriverError& error) {
    throw InputError(fmt::format("the NVIDIA driver gives no GPU to measure: {}", error.what()));
  }
}

void* Driver::find(const char* function) const {
  void* found = dlsym(library_, function);
  if (found == nullptr)
    throw DriverError(fmt::format("the driver has no {}; measuring needs one for CUDA 12 or later", function));
  return found;
}

void Driver::check(const char* function, int status) const {
  if (status == 0) return;
  const char* meaning = nullptr;
  status_of("cuGetErrorString", status, &meaning);
  throw DriverError(
      fmt::format("{} ({} returned {})", meaning != nullptr ? meaning : "an unknown error", function, status));
}

void Driver::finish(double most_seconds) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(most_seconds);
  while (status_of("cuStreamQuery", Handle{}) == kNotReady) {
    if (std::chrono::steady_clock::now() > deadline)
      throw DriverError(fmt::format("the kernel did not end in {} s", most_seconds));
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  call("cuCtxSynchronize");
}

std::string Driver::name() const {
  std::array<char, 256> name{};
  call("cuDeviceGetName", name.data(), static_cast<int>(name.size()), kFirstDevice);
  const std::string release = driver_release();
  const int cuda = static_cast<int>(device_.at("cuda_version"));
  return fmt::format("{}, {}", name.data(),
                     release.empty() ? fmt::format("CUDA {}.{}", cuda / 1000, cuda % 1000 / 10) : release);
}

Resources::~Resources() {
  // A failure ends the process, and freeing memory would wait for a kernel that hangs.
  if (std::uncaught_exceptions() > 0) return;
  for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
}

}  // namespace smsim::validate
