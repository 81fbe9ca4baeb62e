#pragma once

#include <stdexcept>

namespace smsim {

// A file, flag or value that cannot be used. The message gives the place and the remedy. Exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The simulated kernel faulted, trapped or deadlocked. Exit status 1.
class KernelFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace smsim
