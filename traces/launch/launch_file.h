#pragma once

#include <filesystem>

#include "traces/launch/launch.h"

namespace smsim {

// Reads a launch file (docs/launch-files.md) with its cubin, and fills its memory. Throws InputError.
Launch load_launch(const std::filesystem::path& path);

}  // namespace smsim
