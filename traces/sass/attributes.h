// What the compiler says of a function in the cubin's .nv.info sections.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "traces/sass/cubin.h"
#include "traces/support/dim3.h"

namespace smsim::sass {

struct ParameterSlot {
  std::uint32_t offset = 0;  // from the first parameter
  std::uint32_t size = 0;
};

struct Attributes {
  std::uint32_t parameter_offset = 0;  // in constant bank 0
  std::vector<ParameterSlot> parameters;
  std::uint32_t registers = 0;
  std::uint32_t stack_bytes = 0;
  std::uint32_t barriers = 0;
  std::uint32_t static_shared = 0;  // without the driver's reserved part
  std::optional<Dim3> required_block;
  std::optional<Dim3> largest_block;  // only its count binds
  std::optional<Dim3> required_cluster;
  bool needs_cluster = false;
  bool grid_counts_clusters = false;  // __block_size__
};

// `function` is the index of a symbol at the start of a code section.
Attributes read_attributes(const Cubin& cubin, std::uint32_t function);

}  // namespace smsim::sass
