// What NVIDIA's tools have answered, kept under the user's cache folder. A cache that fails costs only time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace smsim {

// 32 hexadecimal digits.
std::string content_hash(std::string_view bytes);

// Of the running program, for results that no other build may reuse.
const std::string& program_hash();

// `entry` is a relative path whose folder holds the version of its format. Nothing where it is missing or damaged.
std::optional<std::string> read_cache(const std::string& entry);
void write_cache(const std::string& entry, std::string_view bytes);

}  // namespace smsim
