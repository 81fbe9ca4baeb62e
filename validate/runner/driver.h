// NVIDIA's driver, loaded at run time so that smsim builds and runs without it. Names, numbers and layouts in this
// folder are those of cuda.h.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "validate/runner/measurements.h"
#include "validate/runner/untyped_call.h"

namespace smsim::validate {

using Handle = void*;
using DeviceAddress = std::uint64_t;

// A call that failed. After a kernel's fault every call does, until the process ends.
class DriverError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Works on the first GPU that CUDA_VISIBLE_DEVICES leaves.
class Driver {
 public:
  // Throws InputError where there is no driver or no GPU.
  Driver();

  template <class... Arguments>
  int status_of(const char* function, Arguments... arguments) const {
    return call_untyped(find(function), arguments...);
  }
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    check(function, status_of(function, arguments...));
  }
  // For a function whose first parameter receives its result.
  template <class Result = Handle, class... Arguments>
  Result get(const char* function, Arguments... arguments) const {
    Result result{};
    call(function, &result, arguments...);
    return result;
  }

  // Waits for all that has been launched.
  void finish(double most_seconds) const;

  // "NVIDIA H100 80GB HBM3, 580.178.04"
  std::string name() const;
  const Figures& device() const { return device_; }

 private:
  void* find(const char* function) const;
  void check(const char* function, int status) const;

  void* library_;
  Figures device_;
};

// Gives things back to the driver when it goes, last first.
class Resources {
 public:
  explicit Resources(const Driver& driver) : driver_(driver) {}
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;
  ~Resources();

  template <class Resource, class... More>
  Resource hold(Resource resource, const char* release, More... more) {
    releases_.emplace_back([=, this] { driver_.status_of(release, resource, more...); });
    return resource;
  }
  DeviceAddress allocate(std::size_t bytes) {
    return hold(driver_.get<DeviceAddress>("cuMemAlloc_v2", bytes), "cuMemFree_v2");
  }
  Handle load_module(const char* image) { return hold(driver_.get("cuModuleLoadData", image), "cuModuleUnload"); }

 private:
  const Driver& driver_;
  std::vector<std::function<void()>> releases_;
};

}  // namespace smsim::validate
