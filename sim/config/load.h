// GPU configurations (docs/configuration.md). Everything here throws InputError.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/gpu_config.h"

namespace smsim {

// A built-in GPU or a TOML file, then each "key=value" of `settings` in turn.
GpuConfig load_gpu(std::string_view name_or_file, std::span<const std::string> settings = {});
// The same as the text of a file that loads, with every value's meaning, unit, range and source.
std::string describe_gpu(std::string_view name_or_file, std::span<const std::string> settings = {});
// Differs where any parameter does.
std::string hash_of(GpuConfig config);

// Whether one "key=value" is right by itself, on whatever GPU.
void check_setting(const std::string& setting);

// Leaves out the bases, such as "base/h100", from which the calibrated ones were fitted.
std::vector<std::string> builtin_gpus();
bool is_builtin(std::string_view name);
// The built-in GPU that it is or extends, such as "h200" for a file that extends "base/h200". Empty if there is none.
std::string builtin_gpu_of(std::string_view name_or_file);
// The first built-in GPU whose own file names sm_`architecture`.
std::string default_gpu(int architecture);

}  // namespace smsim
