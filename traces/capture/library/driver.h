// The driver that loaded this library. Its functions are looked up when first called, so nothing links to it.
#pragma once

#include <cuda.h>

#include <stdexcept>
#include <string>

namespace smsim::capture {

// Something that spoils the capture of one launch, and of no other.
class Obstacle : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws InputError where the driver is too old to have it.
void* find_in_driver(const char* function);
std::string describe(CUresult status);
// Throws Obstacle.
void check(CUresult status, const char* function);

}  // namespace smsim::capture

#define SMSIM_QUOTE(name) #name
// cuda.h's macros add the version, as in cuMemcpyDtoH_v2, before the name is quoted.
#define SMSIM_FIND(function)                                                                                   \
  [] {                                                                                                         \
    static const auto kFound = reinterpret_cast<decltype(&(function))>(find_in_driver(SMSIM_QUOTE(function))); \
    return kFound;                                                                                             \
  }()
#define SMSIM_TRY(function, ...) SMSIM_FIND(function)(__VA_ARGS__)
#define SMSIM_CALL(function, ...) check(SMSIM_TRY(function, __VA_ARGS__), #function)
