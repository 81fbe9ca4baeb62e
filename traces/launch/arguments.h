// The `args` and [[tensor_map]] tables of a launch file.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "traces/launch/fill.h"
#include "traces/sass/attributes.h"

namespace smsim {

// What a real driver made of tables such as [[tensor_map]], by their kind and name.
using DriverObjects = std::map<std::pair<std::string, std::string>, std::string>;

// The kernel's parameter block. `buffers` have their addresses. `objects` stand in for smsim's own encoding.
std::vector<std::byte> pack_arguments(const toml::table& file, const std::vector<Buffer>& buffers,
                                      const std::vector<sass::ParameterSlot>& slots, const DriverObjects& objects = {});

// Warns of an integer given for a float, and the reverse, which sizes cannot show. Only a C++ symbol tells its types.
void check_argument_types(const toml::table& file, const std::string& symbol);

// The tables of [[`key`]], none if the file has no such key.
std::vector<const toml::table*> tables_of(const toml::table& file, const char* key);

}  // namespace smsim
