#pragma once

#include <fmt/core.h>

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "support/scratch.h"

namespace smsim::testing {

// Writes a launch file for a kernel of tests/kernels/module.cu. Its first line names the cubin; `rest` follows.
inline std::string module_launch(const Scratch& scratch, std::string_view rest, std::string_view cubin = "module") {
  return scratch.write("launch.toml",
                       fmt::format("cubin = '{}/tests/kernels/{}.cubin'\n{}", SMSIM_SOURCE_DIR, cubin, rest));
}

inline constexpr const char* kModuleCubins[] = {"module", "module_debug", "module_linked", "module_abi7"};
inline constexpr const char* kCallsLaunch = R"(kernel = "calls"
grid = [3]
block = [64]
args = [{ buffer = "out" }, { i32 = 10 }]
buffer = [{ name = "out", type = "i32", count = 64 }]
symbol = [{ name = "table", type = "i32", count = 2, fill = "iota", low = 100, step = 100 }]
)";

template <class T, class Bytes>
std::vector<T> elements(const Bytes& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace smsim::testing
