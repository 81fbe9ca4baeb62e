// A kernel launch, as a program asks the driver for it.
#pragma once

#include <span>

#include "traces/capture/library/driver.h"
#include "traces/capture/record.h"

namespace smsim::capture {

struct Call {
  // `shape` has the members gridDimX to sharedMemBytes, as all the driver's descriptions of a launch do.
  template <class Shape>
  Call(CUfunction handle_in, const Shape& shape) : handle(handle_in) {
    record.kernel = name();
    record.grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ};
    record.block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ};
    record.dynamic_shared = shape.sharedMemBytes;
  }

  void apply(CUlaunchAttributeID id, const CUlaunchAttributeValue& value);
  // Copies them from either of the two forms that a launch may give.
  void take_parameters(void** each, void** extra);
  // In the current context. The driver loads its code now, if it had put that off.
  CUfunction function() const;
  // Queues it on the default stream.
  void launch() const;

  CUfunction handle;  // or a CUkernel, which the driver takes in its place
  Record record;
  bool own_priority = false;  // it does not take its stream's

 private:
  bool is_function() const;
  std::string name() const;
  std::vector<std::pair<std::size_t, std::size_t>> slots() const;
};

}  // namespace smsim::capture
