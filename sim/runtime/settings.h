// What `smsim exec` tells the runtime, through the program's environment.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

namespace smsim::runtime {

// Each is a flag's value as the user typed it, and checked. Those of --set are one to a line, as are the
// words of `command`, and the stamps of the reports that `earlier` runs left.
inline constexpr const char* kFlags[] = {"gpu",    "set",  "kernel",  "first",        "json",    "csv",
                                         "output", "cold", "threads", "check-bounds", "command", "earlier"};

inline std::string variable_of(std::string flag) {
  std::ranges::transform(flag, flag.begin(), [](char letter) { return letter == '-' ? '_' : letter - 'a' + 'A'; });
  return "SMSIM_EXEC_" + flag;
}

// Changes when the file is replaced.
inline std::string stamp_of(const std::filesystem::path& file) {
  std::error_code absent;
  return std::to_string(std::filesystem::last_write_time(file, absent).time_since_epoch().count());
}

inline std::optional<std::string> setting(const char* flag) {
  const char* value = std::getenv(variable_of(flag).c_str());
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace smsim::runtime
