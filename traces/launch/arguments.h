// The `args` and [[tensor_map]] tables of a launch file.
#pragma once

#include <cstddef>
#include <vector>

#include "traces/launch/fill.h"
#include "traces/sass/attributes.h"

namespace smsim {

// The kernel's parameter block. `buffers` have their addresses.
std::vector<std::byte> pack_arguments(const toml::table& file, const std::vector<Buffer>& buffers,
                                      const std::vector<sass::ParameterSlot>& slots);

// The tables of [[`key`]], none if the file has no such key.
std::vector<const toml::table*> tables_of(const toml::table& file, const char* key);

}  // namespace smsim
